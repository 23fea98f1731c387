// throttle.h: lets each key have a burst of tries, and then one at a steady pace.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "base/time.h"

namespace sheaf::site {

class Throttle {
 public:
  using Moment = std::chrono::steady_clock::time_point;

  Throttle(int burst, Duration pace) : burst_(burst), pace_(pace) {}

  // Uses up a try, or says how long it is until there is one.
  [[nodiscard]] std::optional<Duration> take(const std::string& key, Moment now);
  // For a try that has turned out well.
  void give_back(const std::string& key);

 private:
  int burst_;
  Duration pace_;
  std::map<std::string, Moment> whole_at_;  // When each has its whole burst again.
  std::size_t prune_at_ = 0;
};

}  // namespace sheaf::site
