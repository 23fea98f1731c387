// roster.h: what a keeper makes of a roster: one address and one name for each node. Pure.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/parallel.h"

namespace sheaf::keeper {

// Refuses what could not stand in a host file, and leaves each contact at most one address: the
// one that is nearest to another node's. Every node comes to the same choice.
[[nodiscard]] Result<Roster> settled(Roster roster);

// Of a settled contact. One that has none is on this machine.
[[nodiscard]] std::string address_of(const Contact& contact);

// An attempt as its own processes know it.
struct Layout {
  Roster roster;  // Settled. It has keys only in a sandbox, which nothing else can read.
  int self = 0;   // This node's place in it.
  int cpus_per_rank = 1;
  std::vector<int> cores;     // Neighbours are adjacent. None if they are not the attempt's own.
  bool has_topology = false;  // The kit has hwloc's view of those.
  std::string tmp;
  std::string host;  // The machine's own name.

  [[nodiscard]] const Contact& own() const { return roster.at(static_cast<std::size_t>(self)); }
  // The places of the nodes of this part, or of all.
  [[nodiscard]] std::vector<int> places(bool all_parts = false) const;
  // A name for the place that no other has, and that no launcher takes for this machine's.
  [[nodiscard]] std::string alias(int place) const;
  // By its alias, its name or its address.
  [[nodiscard]] std::optional<int> place_of(std::string_view name) const;
};
BOOST_DESCRIBE_STRUCT(Layout, (), (roster, self, cpus_per_rank, cores, has_topology, tmp, host))

}  // namespace sheaf::keeper
