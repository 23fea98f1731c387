// pass_clock.h: times the scheduling passes of a replay.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "sim/report.h"

namespace sheaf::cli {

class PassClock {
 public:
  void operator()(const std::function<void()>& pass) {
    const auto began = std::chrono::steady_clock::now();
    pass();
    took_ms_.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began)
            .count());
  }

  [[nodiscard]] std::optional<sim::PassTimes> times() {
    if (took_ms_.empty()) return std::nullopt;
    std::ranges::sort(took_ms_);
    const auto at = [this](std::size_t percent) {
      return took_ms_[(took_ms_.size() * percent + 99) / 100 - 1];
    };
    return sim::PassTimes{std::ssize(took_ms_), at(50), at(99), at(100)};
  }

 private:
  std::vector<double> took_ms_;
};

}  // namespace sheaf::cli
