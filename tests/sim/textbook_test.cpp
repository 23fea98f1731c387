// The core's fcfs, easy and conservative against the plainest renderings of the textbook
// algorithms.
#include <gtest/gtest.h>

#include <list>

#include "sim/workloads.h"

namespace sheaf::sim {
namespace {

constexpr int kCpus = 16;

class Textbook {
 public:
  Textbook(const Trace& trace, Discipline discipline) : trace_(trace), discipline_(discipline) {}

  std::vector<Instant> starts() {
    std::vector<Instant> starts(trace_.jobs.size());
    std::size_t next = 0;
    for (Instant now = kEpoch; next < starts.size() || !waiting_.empty(); now += 10min) {
      const auto ended = std::erase_if(booked_, [&](const auto& entry) {
        const auto& [job, start] = entry;
        return start < now && start + trace_.jobs[job].run_time <= now;
      });
      const std::size_t arrived_before = next;
      while (next < starts.size() && trace_.jobs[next].submit_time <= now)
        waiting_.push_back(next++);
      const auto is_due = [&](const auto& entry) { return entry.second == now; };
      if (ended == 0 && next == arrived_before && std::ranges::none_of(booked_, is_due)) continue;
      for (const std::size_t job : pass(now)) starts[job] = now;
    }
    return starts;
  }

 private:
  [[nodiscard]] const Request& request(std::size_t job) const {
    return trace_.kinds[trace_.jobs[job].kind].terms.request;
  }
  [[nodiscard]] Seconds limit(std::size_t job) const { return request(job).time.value_or(0s); }

  [[nodiscard]] Instant earliest(std::size_t job, Instant now) const {
    Instant start = now;
    for (Instant time = start; time < start + limit(job); time += 10min) {
      int used = request(job).ranks;
      for (const auto& [other, from] : booked_) {
        if (from <= time && time < from + limit(other)) used += request(other).ranks;
      }
      if (used > kCpus) start = time + 10min;
    }
    return start;
  }

  std::vector<std::size_t> pass(Instant now) {
    std::vector<std::size_t> started;
    std::optional<std::size_t> first_blocked;
    for (const std::size_t job : waiting_) {
      booked_.erase(job);
      const Instant start = earliest(job, now);
      if (start == now) started.push_back(job);
      if (start == now || discipline_ == Discipline::conservative || !first_blocked)
        booked_[job] = start;
      if (start > now && !first_blocked) first_blocked = job;
      if (first_blocked && discipline_ == Discipline::fcfs) break;
    }
    if (first_blocked && discipline_ != Discipline::conservative) booked_.erase(*first_blocked);
    for (const std::size_t job : started) waiting_.remove(job);
    return started;
  }

  const Trace& trace_;
  Discipline discipline_;
  std::list<std::size_t> waiting_;
  std::map<std::size_t, Instant> booked_;  // Running jobs too.
};

TEST(Textbook, EachDisciplineGivesItsScheduleJobForJob) {
  int all_differ = 0;
  for (unsigned seed = 1; seed <= 15; ++seed) {
    Dice dice(seed);
    const Trace trace = plain_trace(dice, 120, kCpus);
    std::set<std::vector<Instant>> schedules;
    for (const Discipline discipline :
         {Discipline::fcfs, Discipline::easy, Discipline::conservative}) {
      const auto starts =
          starts_of(replay(trace, Machine::of_cpus(kCpus), {.discipline = discipline}));
      EXPECT_EQ(starts, Textbook(trace, discipline).starts())
          << "seed " << seed << ", discipline " << +raw(discipline);
      schedules.insert(starts);
    }
    all_differ += schedules.size() == 3 ? 1 : 0;
  }
  EXPECT_GE(all_differ, 10);
}

}  // namespace
}  // namespace sheaf::sim
