// series.h: the site's load over a period, in equal steps, from samples of any length.
#pragma once

#include <vector>

#include "model/report.h"

namespace sheaf::reports {

class Series {
 public:
  // Needs from < until and points > 0.
  Series(Instant from, Instant until, std::int64_t points);

  void add(const Sample& sample);
  [[nodiscard]] std::vector<SeriesPoint> points() const;

 private:
  Instant until_;
  Duration step_;
  std::vector<SeriesPoint> points_;
};

}  // namespace sheaf::reports
