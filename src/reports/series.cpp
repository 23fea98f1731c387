#include "reports/series.h"

#include <algorithm>
#include <cmath>

#include "reports/question.h"

namespace sheaf::reports {

Series::Series(Instant from, Instant until, std::int64_t points)
    : until_(until), step_((until - from + Duration{points - 1}) / points) {
  for (Instant time = from; time < until; time += step_) points_.push_back({time});
}

void Series::add(const Sample& sample) {
  const std::int64_t first =
      std::max<std::int64_t>((sample.from - points_.front().time) / step_, 0);
  for (std::int64_t at = first; at < std::ssize(points_) && points_[at].time < sample.until; ++at) {
    SeriesPoint& point = points_[at];
    const Instant end = std::min(point.time + step_, until_);
    const double weight = part_within(sample.from, sample.until, point.time, end) /
                          static_cast<double>((end - point.time).count());
    point.cpus += weight * static_cast<double>(sample.available.count());
    point.busy_cpus += weight * static_cast<double>(sample.busy.count());
    point.waiting += weight * static_cast<double>(sample.waiting.count());
  }
}

// Rounded, since a sum of parts can otherwise come to a trace more CPUs than there are.
std::vector<SeriesPoint> Series::points() const {
  constexpr double kMillionths = 1e6;
  std::vector<SeriesPoint> rounded = points_;
  for (SeriesPoint& point : rounded) {
    for (double* mean : {&point.cpus, &point.busy_cpus, &point.waiting}) {
      *mean = std::round(*mean * kMillionths) / kMillionths;
    }
  }
  return rounded;
}

}  // namespace sheaf::reports
