#include "site/plans.h"

#include <algorithm>

#include "base/size.h"
#include "files/check.h"

namespace sheaf::site {

Route Plans::route() {
  return {"POST", "/v1/plan", {Role::user}, std::bind_front(&Plans::ask, this)};
}

Result<void> Plans::ask(const Call& call) {
  core::Plan plan{++asked_, call.actor, SHEAF_TRY(call.body<PlanRequest>())};
  Terms& terms = plan.request.terms;
  SHEAF_TRY(check(terms));
  terms.groups = call.actor.groups;
  terms.peer.clear();
  terms.request.inputs_mib =
      to_mib(std::clamp<std::int64_t>(plan.request.cargo.bytes, 0, files::kLargestFile));
  SHEAF_TRY(driver_.apply(plan));
  waiting_.emplace(plan.number, call);
  return {};
}

net::Task Plans::prepare(core::Message& message) {
  auto* planned = std::get_if<core::Planned>(&message.body);
  if (planned == nullptr) return {};
  return [this, planned = std::move(*planned)] {
    if (const auto call = waiting_.extract(planned.number))
      call.mapped().answer<std::vector<OfferView>>(planned.offers);
  };
}

void Plans::give_up() {
  for (const auto& [number, call] : std::exchange(waiting_, {})) {
    call.refuse({ErrorCode::storage, "the site cannot write to its store",
                 "try again when its disk has room"});
  }
}

}  // namespace sheaf::site
