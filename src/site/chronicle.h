// chronicle.h: adds up, over time, what each pool has to give and how much of that is in use.
//
// It looks whenever something may have changed, so an idle site wakes only to close its samples.
#pragma once

#include <chrono>
#include <map>

#include "model/accounting.h"
#include "site/driver.h"

namespace sheaf::site {

class Chronicle {
 public:
  Chronicle(net::Loop& loop, Driver& driver) : driver_(driver), soon_(loop), closing_(loop) {}

  // Spends about a hundredth of the loop's time, however often it is called.
  void stirred();
  // Up to this moment, and not yet in the store.
  [[nodiscard]] std::vector<Sample> open_samples();

 private:
  using Clock = std::chrono::steady_clock;

  void count_time();
  void look();
  void close();

  Driver& driver_;
  std::vector<PoolLoad> pools_;
  std::int64_t waiting_ = 0;
  std::map<std::pair<std::string, std::string>, Sample> open_;
  std::optional<Instant> opened_;
  Instant counted_{};
  Instant thinned_{};
  Clock::time_point rested_;
  bool is_lively_ = false;
  net::Timer soon_;
  net::Timer closing_;
};

}  // namespace sheaf::site
