// Sets of tasks, the limits on a submission, and amendments.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "model/index_set.h"
#include "model/limits.h"
#include "model/peer_link.h"
#include "model/submission.h"
#include "model/workflow.h"

namespace sheaf {
namespace {

using namespace std::chrono_literals;

constexpr TaskIndex kSpread = 60;

// An IndexSet beside the plain set that it should equal.
struct Twins {
  IndexSet set;
  std::set<TaskIndex> model;

  void insert(const Twins& other) {
    set.insert(other.set);
    model.insert(other.model.begin(), other.model.end());
  }
  void erase(const Twins& other) {
    set.erase(other.set);
    for (const TaskIndex index : other.model) model.erase(index);
  }
  void intersect(const Twins& other) {
    set = set.intersection(other.set);
    std::erase_if(model, [&](TaskIndex index) { return !other.model.contains(index); });
  }

  [[nodiscard]] bool agree(TaskIndex base) const {
    std::vector<TaskIndex> visited;
    set.for_each([&](TaskIndex index) { visited.push_back(index); });
    for (TaskIndex index = base; index <= base + kSpread; ++index) {
      if (set.contains(index) != model.contains(index)) return false;
    }
    return std::ranges::equal(visited, model) && set.size() == std::ssize(model) &&
           (model.empty() || (set.front() == *model.begin() && set.back() == *model.rbegin()));
  }
};

TaskIndex below(TaskIndex end) { return *rc::gen::resize(100, rc::gen::inRange(0U, end)); }

// The result of a few operations on sets that were made in the same way.
Twins any_set(TaskIndex base, int depth) {
  const TaskIndex first = base + below(kSpread);
  const TaskIndex last = first + below(base + kSpread - first + 1);
  const TaskIndex step = 1 + below(5);
  Twins twins{.set = IndexSet(first, last, step)};
  for (TaskIndex index = first; index <= last; index += step) twins.model.insert(index);
  for (TaskIndex left = depth == 0 ? 0 : below(6); left > 0; --left) {
    const TaskIndex choice = below(7);
    const TaskIndex index = base + below(kSpread);
    if (choice < 3) twins.insert(any_set(base, depth - 1));
    if (choice == 3) twins.erase(any_set(base, depth - 1));
    if (choice == 4) twins.intersect(any_set(base, depth - 1));
    if (choice == 5) twins.set.insert(*twins.model.insert(index).first);
    if (choice == 6) {
      twins.set.erase(index);
      twins.model.erase(index);
    }
    RC_ASSERT(twins.agree(base));
  }
  return twins;
}

TEST(IndexSet, BehavesAsAPlainSetAtBothEndsOfItsRange) {
  for (const TaskIndex base : {TaskIndex{0}, kMaxTaskIndex - kSpread}) {
    EXPECT_TRUE(rc::check([base] {
      const Twins one = any_set(base, 3);
      const Twins other = any_set(base, 2);
      RC_ASSERT((one.set == other.set) == (one.model == other.model));

      const Twins reread{IndexSet::parse(one.set.text()).value(), one.model};
      RC_ASSERT(reread.agree(base));
      IndexSet rebuilt;
      for (const TaskIndex index : one.model) rebuilt.insert(index);
      const bool equal_however_built = rebuilt == one.set;
      RC_ASSERT(equal_however_built);
    }));
  }
}

std::string parsed(std::string_view text) {
  const auto set = IndexSet::parse(text);
  return set ? set->text() : set.error().message;
}

TEST(IndexSet, IsReadAndWrittenAsRuns) {
  EXPECT_EQ(parsed("9, 1-3,2-5"), "1-5,9");
  EXPECT_EQ(parsed("0-95:10"), "0-90:10");
  EXPECT_EQ(IndexSet::parse("1-9:2,2-10:2"), IndexSet(1, 10));
  EXPECT_EQ(parsed("0-5999997:3,1-5999998:3"),
            "the range '1-5999998:3' has a step, and runs across an earlier one");
  EXPECT_EQ(parsed("1,3,5,7"), "1-7:2");
  EXPECT_EQ(parsed("5-1"), "the range '5-1' runs backwards");
  EXPECT_EQ(parsed("1-5:0"), "the range '1-5:0' has a step of 0");
  EXPECT_EQ(parsed("2000000001"), "task index 2000000001 is over the limit of 2000000000");
  EXPECT_EQ(parsed("0-4000000"), "the array has more than the limit of 4000000 tasks");
  for (const char* text : {"a", "1-", "-1", "1,,2", "1-2-3", "5:2", "1-5:2:3", "1.5"}) {
    EXPECT_TRUE(parsed(text).ends_with("is not a range of task indices")) << text;
  }

  IndexSet waiting(1, 4'000'000);
  IndexSet done;
  for (TaskIndex task = 1000; task > 0; --task) done.insert(task);
  waiting.erase(done);
  EXPECT_EQ(done.text() + " " + waiting.text(), "1-1000 1001-4000000");
}

TEST(TaskRef, NamesAJobOrATask) {
  EXPECT_EQ(TaskRef::parse(" 12 "), TaskRef{JobId{12}});
  EXPECT_EQ(TaskRef::parse("12_0"), (TaskRef{JobId{12}, 0}));
  EXPECT_EQ((TaskRef{JobId{12}, 0}).text(), "12_0");
  for (const char* text : {"", "x", "-1", "12_", "_3", "12_3_4", "9223372036854775808"}) {
    EXPECT_FALSE(TaskRef::parse(text)) << text;
  }
}

Submission plain() {
  return {.terms = {.name = "job"},
          .program = {.arguments = {"true"}, .directory = "/", .output = "out"}};
}

void sweep(Submission& job, TaskIndex tasks) {
  job.program.columns = {"a"};
  job.rows = {{"1"}, {"2"}};
  job.terms.array = IndexSet(1, tasks);
}

// The field that is at fault after this change to a sound submission.
#define FAULT(...)                                      \
  [] {                                                  \
    Submission job = plain();                           \
    __VA_ARGS__;                                        \
    const auto checked = check(job);                    \
    return checked ? "nothing" : checked.error().field; \
  }()

TEST(Check, TakesWhatIsAtALimitAndNamesWhatIsOverIt) {
  EXPECT_EQ(FAULT(job.script.resize(kMaxScriptBytes)), "nothing");
  EXPECT_EQ(FAULT(job.script.resize(kMaxScriptBytes + 1)), "script");
  EXPECT_EQ(FAULT(job.terms.name.assign(kMaxNameBytes, 'x')), "nothing");
  EXPECT_EQ(FAULT(job.terms.name.assign(kMaxNameBytes + 1, 'x')), "name");
  EXPECT_EQ(FAULT(job.environment.assign(8, std::string(kMaxWordBytes, 'x'))), "nothing");
  EXPECT_EQ(FAULT(job.environment.assign(9, std::string(kMaxWordBytes, 'x'))), "environment");
  EXPECT_EQ(FAULT(job.program.arguments.emplace_back(kMaxWordBytes + 1, 'x')), "command");
  EXPECT_EQ(FAULT(job.terms.retries = kMaxRetries), "nothing");
  EXPECT_EQ(FAULT(job.terms.retries = kMaxRetries + 1), "retries");
  EXPECT_EQ(FAULT(job.terms.request.time = kMaxTime), "nothing");
  EXPECT_EQ(FAULT(job.terms.request.time = kMaxTime + 1s), "time");
  EXPECT_EQ(FAULT(job.terms.request.tmp_mib = kMaxMib + 1), "tmp");
  EXPECT_EQ(FAULT(job.terms.request.ranks = job.terms.request.cpus_per_rank = 65536), "cpus");
  EXPECT_EQ(FAULT(job.terms.dependencies.resize(kMaxDependencies + 1)), "dependency");
}

TEST(Check, BoundsWhatPatternsBecome) {
  const auto fault = [](std::size_t times) {
    Submission job = plain();
    sweep(job, 2);
    job.rows[1][0].assign(64 * kKiB, 'x');
    job.program.arguments.assign(times, "{a}");
    return check(job) ? "nothing" : check(job).error().field;
  };
  EXPECT_EQ(fault(8), "nothing");
  EXPECT_EQ(fault(9), "each");
  EXPECT_EQ(FAULT(job.program.output.assign(4097, 'x')), "output");
  EXPECT_EQ(
      FAULT(sweep(job, 2); job.program.columns.resize(1001); job.rows.assign(2, SweepRow(1001))),
      "each");
}

TEST(Check, AWorkflowsStepsShareOneLimitOnTheirPaths) {
  Submission job = plain();
  sweep(job, 1);
  job.rows.assign(4, {std::string(100 * kKiB, 'x')});
  job.terms.request.portable = true;
  job.program.luggage = Luggage{.returns = std::vector<Return>(100, {"{a}", "r"})};
  Workflow workflow{.name = "flow", .directory = "/"};
  for (const char* name : {"a", "b"}) {
    job.terms.step = Step{name};
    workflow.steps.push_back(job);
    EXPECT_EQ(ordered(workflow).has_value(), workflow.steps.size() == 1);
  }
}

TEST(Check, RefusesWhatMakesNoSense) {
  EXPECT_EQ(FAULT(job.terms.name = ""), "name");
  EXPECT_EQ(FAULT(job.terms.request.nodes = 0), "nodes");
  EXPECT_EQ(FAULT(job.terms.request.gpus = -1), "gpus");
  EXPECT_EQ(FAULT(job.terms.request.memory_mib = 0), "memory");
  EXPECT_EQ(FAULT(job.terms.array = IndexSet()), "array");
  EXPECT_EQ(FAULT(job.terms.throttle = 2), "array");
  EXPECT_EQ(FAULT(job.program.arguments = {}), "command");
  EXPECT_EQ(FAULT(job.program.arguments[0] += '\0'), "command");
  EXPECT_EQ(FAULT(job.program.directory = "here"), "directory");
  EXPECT_EQ(FAULT(job.program.signal = WarningSignal{.number = 0}), "signal");
  EXPECT_EQ(FAULT(sweep(job, 2)), "nothing");
  EXPECT_EQ(FAULT(sweep(job, 3)), "array");
  EXPECT_EQ(FAULT(sweep(job, 2); job.rows[1].emplace_back()), "each");
}

TEST(Amended, ChangesOnlyWhatIsNamed) {
  const Terms before{.name = "a",
                     .request = {.cpus_per_rank = 2, .memory_mib = 100, .tmp_mib = 5, .time = 1h},
                     .array = IndexSet(1, 9),
                     .retries = 2};
  const auto after = [&](const Amendment& amendment) {
    const auto terms = amended(before, amendment);
    return terms ? to_json(*terms) : terms.error().field;
  };
  Terms expected = before;
  EXPECT_EQ(after({}), to_json(expected));
  expected.request.time = 150min;
  expected.throttle = 3;
  EXPECT_EQ(after({.time = 2h, .extra_time = 30min, .throttle = 3}), to_json(expected));

  expected = before;
  expected.request = {.cpus_per_rank = 2, .all_memory = true};
  EXPECT_EQ(after({.memory_mib = 0, .tmp_mib = 0, .time = 0s}), to_json(expected));
  EXPECT_FALSE(amended(expected, {.memory_mib = 64}).value().request.all_memory);

  EXPECT_EQ(after({.cpus_per_rank = 0}), "cpus");
  EXPECT_EQ(after({.time = 0s, .extra_time = 1h}), "time");
  EXPECT_EQ(after({.extra_time = Seconds::max()}), "time");
  EXPECT_EQ(after({.extra_time = -1min}), "time");
}

TEST(PeerMessage, AnEndThatCannotBeReadStillEndsItsAttempt) {
  const auto report = std::get<peer::Report>(
      peer::message_in(
          R"({"type":"report","ticket":7,"outcome":{"reason":"solar_flare","message":"zap"}})")
          .value());
  EXPECT_EQ(report.ticket, AttemptId{7});
  EXPECT_EQ(report.outcome.value_or(Outcome{}).reason, Reason::lost);
  EXPECT_TRUE(report.outcome.value_or(Outcome{}).message.ends_with(": zap"));
  EXPECT_FALSE(peer::message_in(R"({"type":"report","ticket":7,"state":"hibernating"})"));
  EXPECT_FALSE(peer::message_in(R"({"type":"rumour","ticket":7,"outcome":{}})"));
}

}  // namespace
}  // namespace sheaf
