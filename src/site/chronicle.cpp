#include "site/chronicle.h"

#include <algorithm>
#include <ranges>

#include "base/posix.h"
#include "broker/survey.h"

namespace sheaf::site {
namespace {

using namespace std::chrono_literals;

constexpr int kRestForWork = 100;
// A crash loses the open samples, so these bound what it can lose.
constexpr Duration kLivelySample = 1min;
constexpr Duration kQuietSample = 10min;
constexpr Duration kBetweenThinnings = 1h;

bool is_blank(const Sample& sample) { return sample.available + sample.waiting == Duration{}; }

}  // namespace

void Chronicle::stirred() {
  const Clock::time_point now = Clock::now();
  if (now >= rested_) return look();
  if (!soon_.is_set())
    soon_.after(std::max<Duration>(std::chrono::ceil<Duration>(rested_ - now), 10ms),
                [this] { look(); });
}

std::vector<Sample> Chronicle::open_samples() {
  count_time();
  std::vector<Sample> all;
  for (const auto& [key, sample] : open_) {
    if (is_blank(sample)) continue;
    all.push_back({opened_.value_or(counted_), counted_, key.first, key.second, sample.available,
                   sample.busy, sample.waiting});
  }
  return all;
}

void Chronicle::count_time() {
  const Instant now = wall_clock();
  const Duration passed = now - counted_;
  // The clock has been set, or the machine has slept. What is open moves along with the present.
  const bool has_jumped = passed < Duration{} || passed > 2 * kQuietSample;
  counted_ = now;
  if (opened_ && has_jumped) *opened_ += passed;
  if (!opened_ || has_jumped || passed == Duration{}) return;
  for (const PoolLoad& pool : pools_) {
    Sample& sample = open_[{pool.name, pool.owner}];
    sample.available += pool.cpus * passed;
    sample.busy += pool.busy_cpus * passed;
  }
  open_[{}].waiting += waiting_ * passed;
}

void Chronicle::look() {
  const Clock::time_point began = Clock::now();
  count_time();
  const core::SiteState& state = driver_.state();
  pools_ = broker::pools_of(state.hosts, counted_, true);
  waiting_ = 0;
  for (const auto& [profile, shape] : state.backlog.shapes()) waiting_ += shape.tasks;
  // A sample is spread evenly over its time, which must not include the wait for the first node.
  if (!opened_ || std::ranges::all_of(open_ | std::views::values, is_blank)) opened_ = counted_;
  const bool is_lively = !state.attempts.empty();
  if (!closing_.is_set() || (is_lively && !is_lively_)) {
    is_lively_ = is_lively;
    closing_.after(
        std::max<Duration>(*opened_ + (is_lively ? kLivelySample : kQuietSample) - counted_, {}),
        [this] { close(); });
  }
  rested_ = began + kRestForWork * (Clock::now() - began);
}

void Chronicle::close() {
  // Each commit that fails costs the site its links, so this one can wait.
  if (!driver_.writable()) return closing_.after(kQuietSample, [this] { close(); });
  for (Sample& sample : open_samples()) driver_.record(std::move(sample));
  if (abs(counted_ - thinned_) >= kBetweenThinnings) driver_.record(Thinning{thinned_ = counted_});
  open_.clear();
  opened_ = counted_;
  look();
}

}  // namespace sheaf::site
