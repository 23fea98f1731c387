#include "sched/habits.h"

#include <algorithm>
#include <cmath>

namespace sheaf::sched {
namespace {

// How much a job counts that differs in each way from the one to be predicted.
constexpr double kOtherLimit = 0.05;
constexpr double kOtherSize = 0.2;
constexpr double kOtherName = 0.4;
// How much of the weight of older jobs a later one takes, if it is alike in every way.
constexpr double kForgetting = 0.5;

// With no history, a job is taken to use a quarter of its limit, or an hour if it has none.
constexpr double kGuessWeight = 0.01;
constexpr double kUsualPart = 0.25;
constexpr double kUsualSeconds = 3600;

// The mean is of fourth roots. Run times span many orders of magnitude, so one long job would swamp
// a plain mean, and one that crashed at once a geometric one.
constexpr double kShortest = 10;
double root_of(double seconds) { return std::sqrt(std::sqrt(seconds + kShortest)); }
double seconds_from(double root) { return root * root * root * root - kShortest; }

// Half way between taking as long as it did, and using the same part of its limit.
double under_limit(const Run& run, double limit) {
  const double clipped = limit > 0 ? std::min(run.took_s, limit) : run.took_s;
  if (limit == 0 || run.limit_s == 0) return clipped;
  return std::sqrt(clipped * run.took_s * limit / static_cast<double>(run.limit_s));
}

}  // namespace

Run kind_of(const Request& request, std::uint32_t name) {
  return {
      .limit_s = request.time.value_or(Seconds{}).count(), .cpus = request.cpus(), .name = name};
}

std::uint32_t hash_of_name(std::string_view name) {
  std::uint32_t hash = 2'166'136'261;  // FNV-1a
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const bool is_number = std::ranges::all_of(name, is_digit);
  for (const char c : name) {
    if (is_number || !is_digit(c)) hash = (hash ^ static_cast<unsigned char>(c)) * 16'777'619;
  }
  return hash;
}

Duration length_of(const Prediction& prediction, const Request& request) {
  return prediction.informed || !request.time ? prediction.time : *request.time;
}

void Habits::learn(const Run& run) {
  runs_.push_front(run);
  if (runs_.size() > kRunsRemembered) runs_.pop_back();
  ++lessons_;
}

void Habits::begin(const Run& kind, AttemptId attempt, Instant since) {
  running_.emplace(kind.limit_s, kind.cpus, since, attempt);
}

void Habits::end(const Run& kind, AttemptId attempt, Instant since) {
  running_.erase({kind.limit_s, kind.cpus, since, attempt});
}

Prediction Habits::predict(const Run& kind) const {
  const auto limit = static_cast<double>(kind.limit_s);
  Prediction prediction;
  double weights = kGuessWeight;
  double sum = kGuessWeight * root_of(limit > 0 ? kUsualPart * limit : kUsualSeconds);
  double freshness = 1;
  for (const Run& run : runs_) {
    const bool same_limit = run.limit_s == kind.limit_s;
    const double likeness = (same_limit ? 1 : kOtherLimit) *
                            (run.cpus == kind.cpus ? 1 : kOtherSize) *
                            (run.name == kind.name ? 1 : kOtherName);
    weights += freshness * likeness;
    sum += freshness * likeness * root_of(same_limit ? run.took_s : under_limit(run, limit));
    freshness *= 1 - kForgetting * likeness;
    prediction.informed = prediction.informed || same_limit;
  }
  const double seconds = std::max(1.0, seconds_from(sum / weights));
  prediction.time = Duration{std::llround(1000 * (limit > 0 ? std::min(seconds, limit) : seconds))};
  return prediction;
}

std::int64_t Habits::results_bytes(std::uint32_t name) const {
  const auto latest = std::ranges::find(runs_, name, &Run::name);
  return latest == runs_.end() ? 0 : latest->results_bytes;
}

std::optional<Instant> Habits::running_since(const Run& kind) const {
  const auto oldest = running_.lower_bound({kind.limit_s, kind.cpus, Instant::min(), {}});
  if (oldest == running_.end()) return std::nullopt;
  const auto& [limit_s, cpus, since, attempt] = *oldest;
  if (limit_s != kind.limit_s || cpus != kind.cpus) return std::nullopt;
  return since;
}

}  // namespace sheaf::sched
