// metrics.h: the site's figures in the text format of Prometheus.
//
// No label holds what a user has typed, so no user can make the number of series grow.
#pragma once

#include <array>
#include <map>

#include "base/posix.h"
#include "model/report.h"
#include "site/driver.h"
#include "site/post.h"

namespace sheaf::site {

class Metrics {
 public:
  Metrics(const Driver& driver, const Post& post) : driver_(driver), post_(post) {}

  void count(const UseRecord& use);
  [[nodiscard]] std::string text(const std::vector<SiteWeather>& sites) const;

 private:
  static constexpr std::array kWaitBounds{1.0,    10.0,    120.0,   600.0,
                                          3600.0, 10800.0, 28800.0, 86400.0};

  const Driver& driver_;
  const Post& post_;
  Instant began_ = wall_clock();
  std::map<Ending, std::int64_t> endings_{{Ending::completed, 0},
                                          {Ending::failed, 0},
                                          {Ending::cancelled, 0},
                                          {Ending::interrupted, 0}};
  double allocated_s_ = 0;
  double used_s_ = 0;
  double lost_s_ = 0;
  std::array<std::int64_t, kWaitBounds.size() + 1> waits_{};
  double waited_s_ = 0;
};

}  // namespace sheaf::site
