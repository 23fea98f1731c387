// provision.h: what an attempt is given, by whom, and at what price; and what pools have to give.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>

namespace sheaf {

// Over all of its nodes.
struct Provision {
  std::string pool;
  std::string owner;    // The pool's group, or the person who has lent the node. Empty for nobody.
  bool is_own = false;  // The job's user is that owner, or belongs to it.
  int cpus = 0;
  std::int64_t gpu_permille = 0;
  double price = 0;  // Of an hour of all that.
  bool operator==(const Provision&) const = default;
};
BOOST_DESCRIBE_STRUCT(Provision, (), (pool, owner, is_own, cpus, gpu_permille, price))

struct PoolLoad {
  std::string name;
  std::string owner;
  std::int64_t nodes = 0;
  std::int64_t nodes_up = 0;
  std::int64_t cpus = 0;  // That jobs have or could have, and not those of an engine's own users.
  std::int64_t busy_cpus = 0;
};
BOOST_DESCRIBE_STRUCT(PoolLoad, (), (name, owner, nodes, nodes_up, cpus, busy_cpus))

}  // namespace sheaf
