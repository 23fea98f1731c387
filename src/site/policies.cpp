#include "site/policies.h"

#include "base/log.h"
#include "base/posix.h"
#include "core/allocation_views.h"
#include "core/policy_views.h"
#include "formats/config.h"
#include "site/audit.h"

namespace sheaf::site {

std::vector<Route> Policies::routes() {
  return {{"GET", "/v1/queues", {Role::user}, std::bind_front(&Policies::queues, this)},
          {"GET", "/v1/shares", {Role::user}, std::bind_front(&Policies::shares, this)},
          {"GET", "/v1/allocations", {Role::user}, std::bind_front(&Policies::allocations, this)},
          {"POST",
           "/v1/policy/reload",
           {Role::administrator},
           std::bind_front(&Policies::reload, this)}};
}

Result<void> Policies::queues(const Call& call) const {
  call.answer<std::vector<QueueView>>(core::queue_views(driver_.state(), call.actor, wall_clock()));
  return {};
}

Result<void> Policies::shares(const Call& call) const {
  call.answer<SharesView>(core::shares_view(driver_.state(), wall_clock()));
  return {};
}

Result<void> Policies::allocations(const Call& call) const {
  call.answer<std::vector<AllocationView>>(core::allocation_views(driver_.state(), call.actor));
  return {};
}

Result<void> Policies::reload(const Call& call) {
  Policy policy = SHEAF_TRY(recall_options(home_)).settings.policy;
  if (policy == driver_.state().policy()) return shares(call);
  call.audit("policy.change", digest_of(policy), differences(driver_.state().policy(), policy));
  driver_.set_policy(std::move(policy));
  log::info("{} has set a new policy", call.actor.user.name);
  driver_.when_stored([this, call](const Result<void>& stored) {
    call.answer(stored.map([&] { return core::shares_view(driver_.state(), wall_clock()); }));
  });
  return {};
}

}  // namespace sheaf::site
