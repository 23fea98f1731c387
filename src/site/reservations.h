// reservations.h: the routes under /v1/reservations. One that changes a reservation answers when
// the talks are over, and what they have led to is on disk.
#pragma once

#include <list>

#include "site/driver.h"
#include "site/engines.h"
#include "site/route.h"

namespace sheaf::site {

class Reservations {
 public:
  Reservations(Driver& driver, store::Archive& archive, Engines& engines)
      : driver_(driver), archive_(archive), engines_(engines) {}

  [[nodiscard]] std::vector<Route> routes();
  // As Agents::prepare, or empty if the message is about no reservation.
  [[nodiscard]] net::Task prepare(core::Message& message);
  // The core has been reloaded, and has forgotten its talks.
  void give_up();

 private:
  [[nodiscard]] Result<void> ask(const Call& call);
  [[nodiscard]] Result<void> control(const Call& call, bool accept);
  [[nodiscard]] Result<void> negotiate(const Call& call, const core::Input& input);
  [[nodiscard]] Result<void> list(const Call& call);
  [[nodiscard]] Result<void> show(const Call& call);
  // The latest first.
  [[nodiscard]] Result<std::vector<ReservationRecord>> ended(ReservationId last, std::int64_t most);

  Driver& driver_;
  store::Archive& archive_;
  Engines& engines_;
  std::list<std::pair<std::string, Call>> waiting_;
};

}  // namespace sheaf::site
