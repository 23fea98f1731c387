#include "agent/gauges.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ctime>

#include "agent/survey.h"
#include "base/posix.h"
#include "formats/calendar.h"

namespace sheaf::agent {
namespace {

// The kernel works out the load no more often than this.
constexpr Seconds kInterval{5};

bool differ(double told, double present, double least) {
  return std::abs(present - told) >= std::max(least, told / 20);
}

}  // namespace

bool differ_materially(const Readings& told, const Readings& present) {
  return differ(told.load, present.load, 0.05) ||
         differ(static_cast<double>(told.free_disk_mib), static_cast<double>(present.free_disk_mib),
                1) ||
         told.utc_offset != present.utc_offset;
}

void Gauges::hear(const link::ToAgent& message) {
  const auto* order = std::get_if<link::WatchReadings>(&message);
  if (order == nullptr && !std::holds_alternative<link::Welcome>(message)) return;
  tell(look());
  order != nullptr && order->on ? watch() : next_look_.cancel();
}

Readings readings_of(const std::string& scratch) {
  double load = 0;
  getloadavg(&load, 1);
  return {.load = std::round(load * 100) / 100,
          .free_disk_mib = free_mib(scratch),
          .utc_offset = Seconds(local_fields(wall_clock()).tm_gmtoff)};
}

void Gauges::tell(const Readings& readings) {
  told_ = readings;
  report_({readings});
}

void Gauges::watch() {
  next_look_.after(kInterval, [this] {
    if (const Readings present = look(); differ_materially(told_, present)) tell(present);
    watch();
  });
}

}  // namespace sheaf::agent
