#include "reports/spreads.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/size.h"
#include "model/hours.h"

namespace sheaf::reports {
namespace {

using namespace std::chrono_literals;

// Each band holds what is under its bound and in no earlier one. The last has no bound.
constexpr std::array<Duration, 4> kWaits{2min, 1h, 3h, 8h};
constexpr std::array<Duration, 6> kLengths{1min, 10min, 1h, 8h, 24h, 168h};
constexpr std::array kPartsUsed{0.1, 0.25, 0.5, 0.75};

std::vector<Band> bands_called(std::initializer_list<const char*> labels) {
  std::vector<Band> bands;
  for (const char* label : labels) bands.push_back({label});
  return bands;
}

template <class Bounds, class Value>
void count(std::vector<Band>& bands, const Bounds& bounds, Value value, int cpus, Duration time) {
  Band& band = bands[std::ranges::upper_bound(bounds, value) - bounds.begin()];
  ++band.jobs;
  band.parallel_jobs += cpus > 1 ? 1 : 0;
  band.cpu_hours += cpus * in_hours(time);
}

double quantile(std::vector<double>& values, double part) {
  const auto nth =
      values.begin() + std::lround(std::ceil(part * static_cast<double>(values.size()))) - 1;
  std::ranges::nth_element(values, nth);
  return *nth;
}

}  // namespace

Spreads::Spreads()
    : waits_(bands_called({"under 2 min", "under 1 h", "under 3 h", "under 8 h", "longer"})),
      lengths_(bands_called({"under 1 min", "under 10 min", "under 1 h", "under 8 h", "under 1 day",
                             "under 1 week", "longer"})),
      memory_{.bands = bands_called({"under 10%", "under 25%", "under 50%", "under 75%", "more"})} {
}

void Spreads::add_start(const Use& use) {
  if (use.wait) count(waits_, kWaits, *use.wait, use.cpus, use.run);
  if (!use.lateness) return;
  const double seconds = in_seconds(*use.lateness);
  lateness_s_ += seconds;
  misses_s_.push_back(std::abs(seconds));
}

void Spreads::add_end(const Use& use) {
  if (!use.length) return;
  count(lengths_, kLengths, *use.length, use.cpus, *use.length);
  if (use.memory_mib == 0) return;
  const double asked_gib = static_cast<double>(use.memory_mib) / kKiB;
  const double used_gib = static_cast<double>(use.peak_memory_kib) / kMiB;
  memory_.requested_gib_hours += asked_gib * in_hours(*use.length);
  memory_.used_gib_hours += used_gib * in_hours(*use.length);
  count(memory_.bands, kPartsUsed, used_gib / asked_gib, use.cpus, *use.length);
}

void Spreads::fill_in(Report& report) {
  report.waits = waits_;
  report.lengths = lengths_;
  report.memory = memory_;
  for (const Band& band : lengths_) report.parallel_jobs += band.parallel_jobs;
  if (misses_s_.empty()) return;
  report.estimates = {std::ssize(misses_s_), lateness_s_ / static_cast<double>(misses_s_.size()),
                      quantile(misses_s_, 0.5), quantile(misses_s_, 0.9)};
}

}  // namespace sheaf::reports
