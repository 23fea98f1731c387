// hours.h: CPU time as reports and messages give it.
#pragma once

#include <fmt/core.h>

#include <string>

#include "base/time.h"

namespace sheaf {

[[nodiscard]] constexpr double in_hours(Duration time) {
  return std::chrono::duration<double, std::ratio<3600>>(time).count();
}

// "1250", "12.5", "0.00333"
[[nodiscard]] inline std::string amount_in_words(double amount) {
  if (amount >= 100 || amount <= -100) return fmt::format("{:.0f}", amount);
  return amount > -1e-4 && amount < 1e-4 ? "0" : fmt::format("{:.3g}", amount);
}

[[nodiscard]] inline std::string cpu_hours_in_words(Duration cpu_time) {
  const std::string amount = amount_in_words(in_hours(cpu_time));
  return amount + (amount == "1" ? " CPU hour" : " CPU hours");
}

}  // namespace sheaf
