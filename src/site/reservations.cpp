#include "site/reservations.h"

#include "base/enum.h"
#include "base/posix.h"
#include "base/text.h"
#include "core/reservation_views.h"

namespace sheaf::site {

std::vector<Route> Reservations::routes() {
  return {
      {"POST", "/v1/reservations", {Role::user}, [this](const Call& it) { return ask(it); }},
      {"GET", "/v1/reservations", {Role::user}, [this](const Call& it) { return list(it); }},
      {"GET", "/v1/reservations/{name}", {Role::user}, [this](const Call& it) { return show(it); }},
      {"POST",
       "/v1/reservations/{name}/accept",
       {Role::user},
       [this](const Call& it) { return control(it, true); }},
      {"POST", "/v1/reservations/{name}/cancel", {Role::user}, [this](const Call& it) {
         return control(it, false);
       }}};
}

Result<void> Reservations::ask(const Call& call) {
  const auto request =
      std::make_shared<const ReservationRequest>(SHEAF_TRY(call.body<ReservationRequest>()));
  // An idle site's news of its engines may be a minute old.
  engines_.refresh([this, call, request] {
    const auto begun = negotiate(call, core::Reserve{call.actor, request});
    if (!begun) return call.refuse(begun.error());
    if (request->kind != ReservationKind::personal)
      call.audit("reservation.ask", waiting_.back().first, std::string(name_of(request->kind)));
  });
  return {};
}

Result<void> Reservations::control(const Call& call, bool accept) {
  const auto before = core::reservation_view(driver_.state(), call.actor, call.word, wall_clock());
  SHEAF_TRY(negotiate(call, core::ControlReservation{call.actor, call.word, accept,
                                                     call.parameter("site").value_or("")}));
  if (before && (before->user != call.actor.user.name || before->kind != ReservationKind::personal))
    call.audit(accept ? "reservation.accept" : "reservation.cancel", before->id,
               "of " + before->user);
  return {};
}

Result<void> Reservations::negotiate(const Call& call, const core::Input& input) {
  waiting_.emplace_back(SHEAF_TRY(driver_.apply(input)).reservation, call);
  return {};
}

net::Task Reservations::prepare(core::Message& message) {
  auto* negotiated = std::get_if<core::Negotiated>(&message.body);
  if (negotiated == nullptr) return {};
  return [this, view = std::move(negotiated->view)] {
    waiting_.remove_if([&](const auto& it) {
      if (it.first == view.id) it.second.template answer<ReservationView>(view);
      return it.first == view.id;
    });
  };
}

void Reservations::give_up() {
  for (const auto& [id, call] : std::exchange(waiting_, {})) {
    call.refuse({ErrorCode::storage, "the site cannot write to its store",
                 "nothing was changed; try again when its disk has room"});
  }
}

Result<std::vector<ReservationRecord>> Reservations::ended(ReservationId last, std::int64_t most) {
  return archive_.read([&](store::Reader& reader) -> Result<std::vector<ReservationRecord>> {
    return reader.ended_reservations(last, most);
  });
}

Result<void> Reservations::list(const Call& call) {
  const Instant now = wall_clock();
  std::vector<ReservationView> views;
  if (call.parameter("all") == "true") {
    const auto records = SHEAF_TRY(ended(driver_.state().counters.reservation, kPageSize));
    for (auto it = records.rbegin(); it != records.rend(); ++it)
      views.push_back(core::view_of(*it, now));
  }
  for (ReservationView& view : core::reservation_views(driver_.state(), now))
    views.push_back(std::move(view));
  call.answer<std::vector<ReservationView>>(std::move(views));
  return {};
}

Result<void> Reservations::show(const Call& call) {
  const Instant now = wall_clock();
  auto view = core::reservation_view(driver_.state(), call.actor, call.word, now);
  const ReservationId id{parse_integer<std::uint32_t>(call.word).value_or(0)};
  if (!view) {
    for (const ReservationRecord& record : SHEAF_TRY(ended(id, 1))) {
      if (record.id == id) view = core::view_of(record, now);
    }
  }
  call.answer(view);
  return {};
}

}  // namespace sheaf::site
