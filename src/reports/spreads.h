// spreads.h: the distributions of a report: of waits, lengths, memory and the errors of estimates.
#pragma once

#include <vector>

#include "model/report.h"

namespace sheaf::reports {

class Spreads {
 public:
  Spreads();

  void add_start(const Use& use);
  void add_end(const Use& use);
  void fill_in(Report& report);

 private:
  std::vector<Band> waits_;
  std::vector<Band> lengths_;
  MemoryUse memory_;
  std::vector<double> misses_s_;
  double lateness_s_ = 0;
};

}  // namespace sheaf::reports
