// habits.h: predicts how long a user's job will run, from that user's recent jobs.
//
// It is a weighted mean of the last few, in which the latest and the most alike count most. A job
// of the same kind that is still running raises it to what that one has taken so far.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>

#include "model/records.h"

namespace sheaf::sched {

// What prediction tells jobs apart by. `took_s` is left at zero.
[[nodiscard]] Run kind_of(const Request& request, std::uint32_t name);
// Digits among other text do not count, so "fold-17" is like "fold-18". It is stored, so it must
// stay the same.
[[nodiscard]] std::uint32_t hash_of_name(std::string_view name);

struct Prediction {
  Duration time{};        // Never more than the job's limit.
  bool informed = false;  // By jobs with the same limit. Otherwise it is little more than a guess.
};

// How long such a job is expected to run. With nothing to go by, it uses all of its limit.
[[nodiscard]] Duration length_of(const Prediction& prediction, const Request& request);

class Habits {
 public:
  void learn(const Run& run);
  void begin(const Run& kind, AttemptId attempt, Instant since);
  void end(const Run& kind, AttemptId attempt, Instant since);

  // From ended jobs alone. It stays the same for as long as lessons() does.
  [[nodiscard]] Prediction predict(const Run& kind) const;
  // Of the latest job with this name.
  [[nodiscard]] std::int64_t results_bytes(std::uint32_t name) const;
  [[nodiscard]] std::uint64_t lessons() const { return lessons_; }

  // The start of the oldest running job with this limit and size.
  [[nodiscard]] std::optional<Instant> running_since(const Run& kind) const;

 private:
  std::deque<Run> runs_;  // The latest first.
  std::uint64_t lessons_ = 1;
  std::set<std::tuple<std::int64_t, int, Instant, AttemptId>> running_;
};

}  // namespace sheaf::sched
