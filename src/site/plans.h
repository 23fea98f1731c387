// plans.h: the route that asks every site what it would offer a job, and queues nothing.
#pragma once

#include <map>

#include "site/driver.h"
#include "site/route.h"

namespace sheaf::site {

class Plans {
 public:
  explicit Plans(Driver& driver) : driver_(driver) {}

  [[nodiscard]] Route route();
  // As Agents::prepare, or empty if the message answers no plan.
  [[nodiscard]] net::Task prepare(core::Message& message);
  // The core has been reloaded, and has forgotten them.
  void give_up();

 private:
  [[nodiscard]] Result<void> ask(const Call& call);

  Driver& driver_;
  std::uint64_t asked_ = 0;
  std::map<std::uint64_t, Call> waiting_;
};

}  // namespace sheaf::site
