#include "site/forecasts.h"

#include <memory>

#include "base/posix.h"

namespace sheaf::site {
namespace {

using namespace std::chrono_literals;

constexpr auto kCheap = 10ms;
constexpr int kRestForWork = 20;

}  // namespace

void Forecasts::ask(Then then) {
  const Clock::time_point began = Clock::now();
  const bool unchanged = revision_ == driver_.revision() && began < made_ + 1s;
  if (unchanged || (cost_ > kCheap && began < made_ + kRestForWork * cost_)) return then(latest_);
  // A costly one is made for the next caller, and this one has the last.
  cost_ > kCheap ? then(latest_) : waiting_.push_back(std::move(then));
  if (std::exchange(is_making_, true)) return;

  const core::SiteState& state = driver_.state();
  worker_.run(
      [board = std::make_shared<sched::Board>(sched::copy_for_forecast(state)),
       last_attempt = state.counters.attempt, copying = Clock::now() - began] {
        const Clock::time_point start = Clock::now();
        sched::Forecast starts = sched::forecast(std::move(*board), last_attempt, wall_clock());
        return std::pair(std::move(starts), copying + (Clock::now() - start));
      },
      [this, revision = driver_.revision()](auto result) {
        std::tie(latest_, cost_) = std::move(result);
        revision_ = revision;
        is_making_ = false;
        made_ = Clock::now();
        for (const Then& each : std::exchange(waiting_, {})) each(latest_);
      });
}

}  // namespace sheaf::site
