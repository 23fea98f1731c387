#include "sched/profile.h"

#include <fmt/core.h>

#include <algorithm>

namespace sheaf::sched {

std::size_t Profile::pool_order(std::string_view pool) const {
  const auto is_it = [&](const std::string& name) { return same_name(name, pool); };
  return static_cast<std::size_t>(std::ranges::find_if(queue_pools, is_it) - queue_pools.begin());
}

Profile profile_of(const Policy& policy, const User& user, const Terms& terms) {
  Profile profile{.request = terms.request,
                  .user = user.name,
                  .uid = user.uid,
                  .groups = terms.groups,
                  .requeue = terms.requeue,
                  .lineage = lineage_of(policy, user.name, terms.groups, terms.account),
                  .queue = terms.queue,
                  .peer = terms.peer,
                  .slot = terms.slot,
                  .project = terms.peer.empty() ? terms.project : ""};
  const Queue* queue = find_named(policy.queues, terms.queue);
  if (queue == nullptr) return profile;
  // A slot has its nodes already.
  if (!terms.slot) profile.queue_pools = queue->pools;
  Request& request = profile.request;
  for (const std::string& name : queue->software) {
    if (!lists(request.software, name)) request.software.push_back(name);
  }
  if (!queue->requirements.empty()) {
    request.requirements =
        request.requirements.empty()
            ? queue->requirements
            : fmt::format("({}\n) && ({}\n)", queue->requirements, request.requirements);
  }
  return profile;
}

}  // namespace sheaf::sched
