// parallel.h: how the nodes of one attempt, and the parts of a co-allocation, find each other.
//
// Every node gets a Launch, makes ready, and reports a Contact. When the site has them all it gives
// the first node the roster, and only then does the program start. From there on the keepers are
// tied to each other directly, so a parallel job outlives daemons as any other does.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"

namespace sheaf {

// After this, keepers that cannot reach each other end the attempt.
inline constexpr Seconds kTieSilence{6};

// Which part of a simultaneous reservation a job is.
struct Company {
  std::uint64_t id = 0;  // At their home site, that of the first of the jobs that go together.
  int part = 0;          // From 0.
  int parts = 1;

  bool operator==(const Company&) const = default;
};
BOOST_DESCRIBE_STRUCT(Company, (), (id, part, parts))

// One node's place in an attempt.
struct Seat {
  std::string name;
  int node = 0;  // The first runs the script.
  int nodes = 1;
  int ranks = 1;  // Over all nodes.
  int cpus_per_rank = 1;
  int part = 0;
  int parts = 1;
  bool no_kill = false;  // The attempt outlives a rank that crashes.

  [[nodiscard]] bool musters() const { return nodes > 1 || parts > 1; }
  // As Request::ranks_on.
  [[nodiscard]] int ranks_here() const { return ranks / nodes + (node < ranks % nodes ? 1 : 0); }
};
BOOST_DESCRIBE_STRUCT(Seat, (), (name, node, nodes, ranks, cpus_per_rank, part, parts, no_kill))

// How to reach a keeper. Whoever has the key can start processes in its attempt, so none is stored.
struct Contact {
  std::string node;
  int part = 0;
  int ranks = 1;
  std::vector<std::string> addresses;  // Numeric. None if the attempt may not use the network.
  std::uint16_t port = 0;
  std::string key;
  std::string machine;  // The same for nodes that share a kernel.
  bool pinned = false;  // The attempt has cores of its own there.

  bool operator==(const Contact&) const = default;
};
BOOST_DESCRIBE_STRUCT(Contact, (), (node, part, ranks, addresses, port, key, machine, pinned))

// By part, and then in the order of each attempt's nodes.
using Roster = std::vector<Contact>;

}  // namespace sheaf
