// pulse.h: how much of its CPUs one attempt uses, and whether it is being kept from them. Pure.
#pragma once

#include <optional>

#include "exec/protocol.h"

namespace sheaf::agent {

class Pulse {
 public:
  // `run_time` leaves out suspensions, so they count for nothing.
  void note(const keeper::Tenancy& tenancy, Duration run_time, const keeper::Vitals& vitals);

  [[nodiscard]] double cpus_used() const { return cpus_used_; }
  // In per cent: what it got, if it has had less than it asked for. A job that is merely idle does
  // not wait for a CPU, and so is never starved.
  [[nodiscard]] std::optional<int> starved_at() const { return starved_at_; }

 private:
  Duration run_time_{};
  keeper::Vitals vitals_;
  double cpus_used_ = 0;
  // Since it last had enough.
  Duration hungry_for_{};
  Duration had_{};
  std::optional<int> starved_at_;
};

}  // namespace sheaf::agent
