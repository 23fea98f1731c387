#include "agent/pulse.h"

#include <algorithm>
#include <utility>

namespace sheaf::agent {

void Pulse::note(const keeper::Tenancy& tenancy, Duration run_time, const keeper::Vitals& vitals) {
  constexpr Duration kShortestSample{500};
  const Duration time = run_time - run_time_;
  if (time >= Duration{} && time < kShortestSample) return;
  run_time_ = run_time;
  const keeper::Vitals before = std::exchange(vitals_, vitals);
  const Duration had = vitals.cpu_time - before.cpu_time;
  // Another step, or another run of its program, counts from nothing.
  if (time < Duration{} || had < Duration{}) return;
  cpus_used_ = std::chrono::duration<double>(had) / time;
  if (!tenancy.min_cpu_share) return;

  const auto& [percent, over] = *tenancy.min_cpu_share;
  const Duration all = time * std::max(tenancy.cpus, 1);
  Duration waited = std::max(vitals.waited - before.waited, Duration{});
  // The kernel adds a wait only once it is over, and an idle task's can take seconds.
  if (before.is_runnable && vitals.is_runnable) waited = std::max(waited, time - had);
  const Duration wanted = std::min(all, had + waited);
  const bool is_hungry = 100 * had < percent * wanted && 2 * wanted >= time;
  hungry_for_ = is_hungry ? hungry_for_ + time : Duration{};
  had_ = is_hungry ? had_ + had : Duration{};
  if (hungry_for_ >= over)
    starved_at_ = static_cast<int>(100 * had_ / (hungry_for_ * std::max(tenancy.cpus, 1)));
}

}  // namespace sheaf::agent
