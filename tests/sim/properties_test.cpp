// What holds under any policy and any workload. The checks count from the attempts' own records,
// and trust none of the scheduler's books.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>

#include "sched/hours.h"
#include "sim/workloads.h"

namespace sheaf::sim {
namespace {

using core::SiteState;

constexpr unsigned kUsualSeeds = 40;

unsigned seeds() {
  const char* const more = std::getenv("SHEAF_SEEDS");
  return more != nullptr ? static_cast<unsigned>(std::stoul(more)) : kUsualSeeds;
}

std::vector<Allotment> parts_of(const AttemptRecord& attempt) {
  std::vector<Allotment> parts = attempt.further;
  parts.push_back({attempt.lead, attempt.granted, attempt.gpu_ids});
  return parts;
}

void expect_within_capacity(const SiteState& state) {
  std::map<NodeId, Resources> used;
  std::map<NodeId, int> disk_jobs;
  std::map<std::pair<NodeId, std::string>, int> cards;
  for (const auto& [id, attempt] : state.attempts) {
    for (auto& [node, granted, gpus] : parts_of(attempt)) {
      used[node] =
          used[node] + Resources{attempt.yielded_to ? 0 : granted.cpus, granted.memory_mib};
      for (const std::string& gpu : gpus)
        EXPECT_LE((cards[{node, gpu}] += attempt.gpu_permille), kWholeGpu);
      EXPECT_EQ(std::ssize(gpus), attempt.request.gpus);
      EXPECT_LE(disk_jobs[node] += attempt.queue == "disk" ? 1 : 0, 1);
      EXPECT_EQ(state.hosts.at(node).enrolment.pool, state.hosts.at(attempt.lead).enrolment.pool);
    }
  }
  for (const auto& [node, sum] : used)
    EXPECT_TRUE(state.hosts.at(node).spec.capacity().covers(sum));
}

using Filter = std::function<bool(const std::string& user, const std::string& queue)>;

void expect_within(const Caps& caps, const SiteState& state, const Filter& counts) {
  std::int64_t running = 0;
  std::int64_t submitted = 0;
  std::int64_t permille = 0;
  Resources sum;
  for (const auto& [id, job] : state.jobs.open_all())
    submitted += counts(job.record.user.name, job.terms.queue) ? 1 : 0;
  for (const auto& [id, attempt] : state.attempts) {
    if (!counts(state.jobs.at(attempt.job).record.user.name, attempt.queue)) continue;
    ++running;
    for (const Allotment& part : parts_of(attempt)) {
      sum = sum + part.granted;
      permille += std::int64_t{part.granted.gpus} * attempt.gpu_permille;
    }
  }
  EXPECT_LE(running, caps.running.value_or(running));
  EXPECT_LE(submitted, caps.submitted.value_or(submitted));
  EXPECT_LE(sum.cpus, caps.cpus.value_or(sum.cpus));
  EXPECT_LE(sum.memory_mib, caps.memory_mib.value_or(sum.memory_mib));
  EXPECT_LE(permille, kWholeGpu * caps.gpus.value_or(permille));
}

void expect_within_limits(const SiteState& state, const Policy& policy) {
  const auto check = [&](const Caps& caps, std::string_view users, std::string_view queue = {}) {
    expect_within(caps, state, [&](const std::string& user, const std::string& its_queue) {
      return users.find(user) != std::string_view::npos && (queue.empty() || queue == its_queue);
    });
  };
  for (const char* user : {"0", "1", "2", "3", "4", "5"}) {
    check(policy.user_limits, user);
    check(policy.queues[1].user_limits, user, "disk");
  }
  check(policy.groups[0].limits, "01");
  check(policy.groups[1].limits, "23");
  check(policy.groups[2].limits, "3");
  for (const char* user : {"2", "3"}) check(policy.groups[1].user_limits, user);
  check(policy.queues[0].limits, "012345", "main");
  for (const char* group : {"01", "2", "3", "45"})
    check(policy.queues[0].group_limits, group, "main");
  std::int64_t licences = 0;
  for (const auto& [id, attempt] : state.attempts) {
    for (const NamedCount& licence : attempt.request.licences) licences += licence.count;
  }
  EXPECT_LE(licences, 3);
}

void expect_only_rightful_preemption(const SiteState& state, const Policy& policy) {
  for (const auto& [id, attempt] : state.attempts) {
    const bool disturbed = attempt.yielded_to || attempt.orders.stop;
    EXPECT_FALSE(disturbed && attempt.queue == "deadline");
    EXPECT_FALSE(attempt.orders.stop && !state.jobs.at(attempt.job).terms.requeue);
    if (attempt.queue != "night") continue;
    EXPECT_EQ(sched::first_start(policy.queues[2].hours, attempt.request.time, attempt.start_time),
              attempt.start_time);
  }
}

TEST(Properties, CapacityAndLimitsAlwaysHoldAndEveryJobThatCanRunDoes) {
  std::size_t played = 0;
  int preemptions = 0;
  for (unsigned seed = 1; seed <= seeds() && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    const Campus campus = random_campus(dice, 150);
    std::vector<std::string> left;
    const Replay result =
        replay(campus.trace, campus.machine, campus.policy,
               [&](const SiteState& state, Instant /*now*/, std::size_t /*done*/) {
                 if (HasFailure()) return;
                 expect_within_capacity(state);
                 expect_within_limits(state, campus.policy);
                 expect_only_rightful_preemption(state, campus.policy);
                 left.clear();
                 for (const auto& [profile, shape] : state.backlog.shapes()) {
                   // On every node that it could use, it would be over a limit.
                   const bool hopeless =
                       shape.verdict.reason == Reason::no_node ||
                       (shape.verdict.reason == Reason::limit && profile.request.exclusive);
                   if (!hopeless) left.push_back(profile.user);
                 }
                 if (!state.attempts.empty()) left.emplace_back("an attempt");
               });
    EXPECT_THAT(left, testing::IsEmpty());
    played += result.played.size();
    for (const Played& job : result.played) preemptions += job.preemptions;
  }
  EXPECT_GT(played, 100 * seeds());
  // A few campuses have most of them.
  EXPECT_GT(preemptions, seeds() < kUsualSeeds ? 0 : 3 * seeds());
}

// Others keep the machine overloaded with small jobs that the policy prefers in every way.
TEST(Properties, NoJobStarvesWhileOthersKeepComing) {
  constexpr Duration kStream = 40 * 24h;
  for (unsigned seed = 1; seed <= seeds() / 2 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    Policy policy{.discipline = dice.one_in(3) ? Discipline::easy : Discipline::balanced,
                  .fair_share = dice.one_in(2),
                  .reservation_timeout = 1h * (1 + dice.below(24)),
                  .queues = {{.name = "low"}, {.name = "high", .priority = dice.below(2)}},
                  .licences = {{"matlab", 4}}};
    if (dice.one_in(2)) policy.queues[0].limits.cpus = policy.queues[1].limits.cpus = 8;
    const auto job = [](Instant time, std::string user, const char* queue, int cpus, Seconds length,
                        int licences) {
      PastJob made{.submit_time = time,
                   .run_time = length,
                   .user = std::move(user),
                   .terms = {.queue = queue, .request = {.ranks = cpus, .time = length}}};
      if (licences > 0) made.terms.request.licences = {{"matlab", licences}};
      return made;
    };
    Trace trace;
    trace.add(job(kEpoch, "heavy", "low", 8, 48h, 0));
    trace.add(job(kEpoch + 50h, "heavy", "low", 1 + dice.below(8), 20h, dice.below(5)));
    for (Instant time = kEpoch; time < kEpoch + kStream; time += 1h) {
      trace.add(job(time, std::to_string(dice.below(50)), "high", 1 + dice.below(2),
                    1h * (1 + dice.below(12)), dice.below(2)));
    }
    const std::vector<Instant> starts = starts_of(replay(trace, Machine::of_cpus(8), policy));
    ASSERT_EQ(starts.size(), trace.jobs.size());
    EXPECT_LT(starts[1], kEpoch + kStream / 4);
  }
}

TEST(Properties, NothingDependsOnARunTimeUntilTheJobEnds) {
  for (unsigned seed = 1; seed <= seeds() / 2; ++seed) {
    Dice dice(seed);
    Trace trace = plain_trace(dice, 200, 16);
    const Machine machine = Machine::of_cpus(16);
    const std::vector<Instant> before = starts_of(replay(trace, machine, {}));
    const Instant cut = before[100];
    for (std::size_t job = 0; job < before.size(); ++job) {
      Trace::Job& changed = trace.jobs[job];
      if (before[job] + changed.run_time <= cut) continue;
      changed.run_time = trace.kinds[changed.kind].terms.request.time.value_or(0s);
    }
    const std::vector<Instant> after = starts_of(replay(trace, machine, {}));
    EXPECT_NE(before, after);
    for (std::size_t job = 0; job < before.size(); ++job) {
      EXPECT_EQ(std::min(before[job], cut + 1s), std::min(after[job], cut + 1s))
          << seed << ": " << job;
    }
  }
}

TEST(Properties, ANewcomerGetsTheNextSlotBehindAHundredThousandTasks) {
  for (const Seconds length : {Seconds{10min}, Seconds{48h}}) {
    Trace trace;
    const Instant late = kEpoch + 30 * 24h + 1min;
    for (int task = 0; task < 100'000; ++task) {
      trace.add({.submit_time = kEpoch,
                 .run_time = length,
                 .user = "heavy",
                 .terms = {.request = {.time = length}}});
    }
    trace.add(
        {.submit_time = late, .run_time = 72h, .user = "new", .terms = {.request = {.time = 72h}}});
    EXPECT_EQ(starts_of(replay(trace, Machine::of_cpus(2), {})).back(), late - 1min + length);
  }
}

}  // namespace
}  // namespace sheaf::sim
