// forecasts.h: works out expected starts off the loop, and only when somebody asks.
#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "sched/forecast.h"
#include "site/driver.h"

namespace sheaf::site {

class Forecasts {
 public:
  using Then = std::function<void(const sched::Forecast&)>;

  Forecasts(const Driver& driver, net::Worker& worker) : driver_(driver), worker_(worker) {}

  // Calls back on the loop. A forecast that was slow to make is used again for a while, even if
  // jobs have come and gone since.
  void ask(Then then);

 private:
  using Clock = std::chrono::steady_clock;

  const Driver& driver_;
  net::Worker& worker_;
  sched::Forecast latest_;
  std::uint64_t revision_ = 0;  // The driver's, when it was made.
  Clock::time_point made_;
  Clock::duration cost_{};
  bool is_making_ = false;
  std::vector<Then> waiting_;
};

}  // namespace sheaf::site
