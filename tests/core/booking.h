// booking.h: what the tests of reservations ask for.
#pragma once

#include "core/rig.h"

namespace sheaf::core {

inline Terms sized(int cpus, std::optional<Seconds> time, std::string reservation = {}) {
  return {.name = "job",
          .request = {.cpus_per_rank = cpus, .time = time},
          .reservation = std::move(reservation)};
}

inline ReservationRequest wish(int cpus, Seconds length, std::optional<Instant> start = {}) {
  ReservationRequest request{.parts = {{sized(cpus, length)}}};
  if (start) request.starts = {*start};
  return request;
}

inline Reserve by(const Actor& actor, ReservationRequest request) {
  return {actor, std::make_shared<ReservationRequest>(std::move(request))};
}

// A site with one node of 4 CPUs.
class Booking : public Scenario {
 protected:
  // Gives the id, or else why not.
  std::string reserve(ReservationRequest request, const Actor& actor = kAnn) {
    negotiated = {};
    const std::string said = apply(by(actor, std::move(request)));
    return negotiated.id.empty() ? said : negotiated.message.value_or(negotiated.id);
  }
  std::string cancel(const std::string& name, const Actor& actor = kAnn) {
    return apply(ControlReservation{actor, name});
  }
  void limit(const ReservationPolicy& limits) { set_policy({.reservations = limits}); }
  // Passes through every moment at which the site has asked to be woken.
  void run_to(Duration time) {
    for (int wakes = 0;; ++wakes) {
      ASSERT_LT(wakes, 200) << "it never rests";
      const Instant next = std::min(next_alarm(site.state).value_or(t0 + time), t0 + time);
      wait(std::max(next, site.now) - site.now);
      if (site.now == t0 + time) return;
    }
  }
  void restart() {
    std::vector<AttemptId> held;
    held.reserve(site.state.attempts.size());
    for (const auto& [id, running] : site.state.attempts) held.push_back(id);
    site.crash();
    site.reload();
    hello(held);
  }

  const Instant t0 = site.now;
};

}  // namespace sheaf::core
