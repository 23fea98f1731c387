// matching.h: what every job needs of a node, whatever expressions either has.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sched/host.h"
#include "sched/profile.h"

namespace sheaf::sched {

enum class Need : std::uint8_t {
  site,       // The job may run at this site at all.
  domain,     // An in-place job's files are there.
  account,    // The node runs jobs under its user's account.
  isolation,  // A portable job can do no harm there, or the owner does not mind.
  network,
  pool,
  queue,    // Its queue uses the node's pool.
  lending,  // The pool's owner lends it to the job.
  software,
  container,
  cache,
  // A request that no node meets in these ways is taken for a mistake, and refused.
  name,
  cpus,
  memory,
  gpus,
  tmp,
};

inline constexpr std::array kNeeds{Need::site,     Need::domain,    Need::account, Need::isolation,
                                   Need::network,  Need::pool,      Need::queue,   Need::lending,
                                   Need::software, Need::container, Need::cache,   Need::name,
                                   Need::cpus,     Need::memory,    Need::gpus,    Need::tmp};

[[nodiscard]] constexpr bool is_essential(Need need) { return need >= Need::name; }

// A sandbox has no network unless the node's owner allows it.
[[nodiscard]] inline bool talks_between_nodes(const Request& request) {
  return request.portable && request.nodes > 1;
}

// mpirun gives the other nodes its own path to the job's directory.
[[nodiscard]] inline bool needs_own_root(const Request& request) {
  return talks_between_nodes(request) && find_named(request.attributes, "UsesMpirun") != nullptr;
}

[[nodiscard]] inline bool needs_criu(const Request& request) {
  return request.checkpoint && request.checkpoint->transparent;
}

// Every node meets a need that the job does not have.
[[nodiscard]] bool has_need(const Profile& job, Need need);
[[nodiscard]] bool meets(const Host& node, Need need, const Profile& job);
[[nodiscard]] bool meets_all(const Host& node, const Profile& job);

// A job's standing on a node. It ignores the reservations of jobs with less, and may preempt them.
enum class Clout : std::uint8_t { guest, ordinary, owner, deadline };

// Never `deadline`, which comes from a queue.
[[nodiscard]] Clout clout_in(const Pool& pool, const std::vector<std::string>& lineage);

[[nodiscard]] bool is_owned_by(const NodeRecord& node, const User& user);
[[nodiscard]] bool has_software(const NodeSpec& node, std::string_view name);
[[nodiscard]] bool suits(const Gpu& gpu, const Request& request);
// The part of a card that suits it which the request would take.
[[nodiscard]] int permille_of(const Gpu& gpu, const Request& request, const NodeSpec& node);

// What the request would take from the node, and the most that it could get there.
[[nodiscard]] inline Resources demand(const Request& request, const NodeSpec& node) {
  return {.cpus = request.exclusive ? node.cpus : request.cpus_per_node(),
          .memory_mib = request.all_memory ? node.memory_mib : request.memory_mib.value_or(0),
          .gpus = request.gpus,
          .tmp_mib = request.tmp_mib.value_or(0)};
}
[[nodiscard]] Resources supply(const Request& request, const NodeSpec& node);

}  // namespace sheaf::sched
