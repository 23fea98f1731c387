// What users do to queued jobs, and how jobs wait for one another.
#include "core/rig.h"

namespace sheaf::core {
namespace {

using enum Action;
using enum DependencyKind;
using testing::ElementsAre;
using testing::HasSubstr;
using Controlling = Scenario;
using Depending = Scenario;

TEST_F(Controlling, OnlyTheOwnerOrAnAdministratorMayAndOnlyWhatExists) {
  array(6);
  const Actor ann_elsewhere{.user = {"there", "ann", kAnn.user.uid}};
  for (const Action action : {cancel, hold, release, suspend, resume, requeue, update}) {
    EXPECT_EQ(act(action, "1", {}, kBob), "forbidden: job 1 belongs to ann");
    EXPECT_EQ(act(action, "1_1", {}, ann_elsewhere), "forbidden: job 1_1 belongs to ann");
    EXPECT_EQ(act(action, "1_7"), "not_found: there is no job 1_7");
    EXPECT_EQ(act(action, "99"), "not_found: there is no job 99");
  }
  act(hold, "1", {}, kRoot);
  act(hold, "1");
  EXPECT_EQ(act(release, "1_5"), "forbidden: an administrator has held job 1_5");
  act(suspend, "1", {}, kRoot);
  EXPECT_EQ(act(resume, "1"), "forbidden: an administrator has suspended job 1");
  EXPECT_EQ(act(requeue, "1"), "forbidden: an administrator has suspended job 1");
  EXPECT_EQ(act(cancel, "1"), "6");
}

TEST_F(Controlling, TheWrongStateIsRefusedByName) {
  end(submit());
  submit();
  submit({.hold = true});
  EXPECT_EQ(act(cancel, "1"), "conflict: cannot cancel job 1: it has completed");
  for (const Action action : {hold, release, suspend, resume, update}) {
    EXPECT_THAT(act(action, "1"), HasSubstr("job 1: it has completed"));
  }
  EXPECT_EQ(act(hold, "2"), "conflict: cannot hold job 2: it is running");
  EXPECT_EQ(act(suspend, "3"), "conflict: cannot suspend job 3: it is held");
  EXPECT_EQ(act(requeue, "3"), "conflict: cannot requeue job 3: it is held");
  EXPECT_EQ(act(requeue, "1", {.rerun = Rerun::failed}), "conflict: nothing in job 1 has failed");
  EXPECT_EQ(act(release, "2") + act(resume, "2") + act(hold, "3"), "000");
}

TEST_F(Controlling, ACancelledTaskKeepsItsCpuUntilTheNodeHasEndedIt) {
  array(6, {.retries = 3});
  const std::string next = submit();
  EXPECT_EQ(act(cancel, "1_1"), "1");
  EXPECT_THAT(sent, ElementsAre("steer 1 stop"));
  EXPECT_EQ(act(cancel, "1", {.states = {State::pending}}), "2");
  EXPECT_EQ(tasks("1") + tasks(next), "RRRRXXP");
  end("1_1", Reason::cancelled);
  EXPECT_EQ(tasks("1") + tasks(next), "XRRRXXR");
  act(cancel, "1", {}, kRoot);
  end("1_2");
  end("1_3", Reason::exit_code);
  end("1_4", Reason::node_fault);
  EXPECT_EQ(tasks("1"), "XCXXXX");
  EXPECT_EQ(why("1"), "5 of 6 tasks: cancelled by root");
  EXPECT_EQ(act(cancel, "1"), "0");
}

TEST_F(Controlling, AHoldAlsoCatchesTasksThatComeBack) {
  array(6, {.retries = 1});
  EXPECT_EQ(act(hold, "1"), "2");
  end("1_1", Reason::exit_code);
  EXPECT_EQ(tasks("1"), "HRRRHH");
  EXPECT_EQ(act(release, "1_6"), "1");
  EXPECT_EQ(tasks("1"), "HRRRHR");
  EXPECT_EQ(act(release, "1"), "2");
  EXPECT_EQ(tasks("1"), "PRRRPR");
}

TEST_F(Controlling, SuspensionStopsTheClockAndStartsNothingNew) {
  array(3, {.request = {.time = 1h}, .throttle = 2});
  const Instant start = site.now;
  EXPECT_EQ(act(suspend, "1"), "2");
  EXPECT_THAT(sent, ElementsAre("steer 1 suspend", "steer 2 suspend"));
  end("1_2");
  EXPECT_EQ(status("1_3"), "pending suspended");
  wait(10min);
  EXPECT_EQ(act(resume, "1"), "1");
  EXPECT_THAT(sent, ElementsAre("steer 1", "launch 3"));
  EXPECT_EQ(site.state.hosts.at(kNode).hold_of(AttemptId{1}).until, start + 70min);
}

TEST_F(Controlling, FailedTasksRunAgainWithMoreMemoryAndFreshRetries) {
  array(3, {.request = {.memory_mib = 100}, .retries = 1});
  end("1_1");
  for (int attempts = 0; attempts < 2; ++attempts) end("1_2", Reason::out_of_memory);
  act(cancel, "1_3");
  end("1_3", Reason::cancelled);
  EXPECT_THAT(act(requeue, "1", {.amendment = {.memory_mib = 2000}}), HasSubstr("never run"));
  EXPECT_EQ(act(requeue, "1", {.rerun = Rerun::failed, .amendment = {.memory_mib = 500}}), "1");
  EXPECT_EQ(attempt("1_2").granted.memory_mib, 500);
  EXPECT_EQ(attempt("1_2").task_number, JobId{3});
  end("1_2", Reason::exit_code);
  EXPECT_EQ(attempt("1_2").number, 4);
  end("1_2");
  EXPECT_EQ(status("1"), "cancelled cancelled");
  EXPECT_EQ(why("1"), "1 of 3 tasks: cancelled by ann");
  EXPECT_EQ(act(requeue, "1"), "1");
  EXPECT_EQ(act(requeue, "1", {.rerun = Rerun::all}), "3");
}

TEST_F(Controlling, AnArrayIsNotExplainedByAFailureThatWasMended) {
  array(2);
  end("1_1", Reason::time_limit);
  end("1_2", Reason::out_of_memory);
  act(requeue, "1_2");
  end("1_2");
  EXPECT_EQ(status("1"), "failed time_limit");
}

TEST_F(Controlling, ARunningJobIsRequeuedOnceItHasStopped) {
  submit({.requeue = false});
  EXPECT_EQ(act(requeue, "1"), "conflict: job 1 was submitted with --no-requeue");
  act(suspend, "1");
  EXPECT_EQ(act(requeue, "1", {.force = true}), "1");
  EXPECT_THAT(sent, ElementsAre("steer 1 stop"));
  end("1", Reason::cancelled);
  EXPECT_EQ(attempt("1").number, 2);
}

TEST_F(Controlling, AWaitingJobCanBeUpdated) {
  array(4, {.throttle = 1});
  EXPECT_EQ(act(update, "1"), "invalid: there is nothing to change");
  EXPECT_THAT(act(update, "1_2", {.amendment = {.gpus = 1}}), HasSubstr("share one request"));
  EXPECT_THAT(act(update, "1", {.amendment = {.gpus = 3}}), HasSubstr("never run"));
  EXPECT_THAT(act(update, "1", {.amendment = {.name = "b"}}), HasSubstr("keeps its name"));
  EXPECT_EQ(act(update, "1", {.amendment = {.gpus = 1, .throttle = 0}}), "3");
  EXPECT_EQ(tasks("1"), "RRRP");
  const std::string late = submit({.begin = site.now + 1h});
  act(update, late, {.amendment = {.time = 1s, .begin = site.now}});
  EXPECT_EQ(status(late), "running");
  EXPECT_EQ(next_alarm(site.state), std::nullopt);
}

TEST_F(Controlling, OnlyAnAdministratorExtendsWhatRuns) {
  submit({.request = {.time = 1h}});
  EXPECT_THAT(act(update, "1", {.amendment = {.gpus = 1}}), HasSubstr("only its time limit"));
  EXPECT_THAT(act(update, "1", {.amendment = {.time = 0s}}), HasSubstr("forbidden"));
  EXPECT_EQ(act(update, "1", {.amendment = {.time = 30min}}), "1");
  EXPECT_EQ(act(update, "1", {.amendment = {.extra_time = 1h}}, kRoot), "1");
  EXPECT_THAT(sent, ElementsAre("steer 1"));
  EXPECT_EQ(attempt("1").orders.time_limit, 90min);

  array(2, {.request = {.time = 1h}, .throttle = 1});
  EXPECT_EQ(act(update, "2", {.amendment = {.time = 2h}}), "1");
  EXPECT_EQ(attempt("2_1").orders.time_limit, 1h);
  act(update, "2", {.amendment = {.extra_time = 5min}}, kRoot);
  EXPECT_EQ(attempt("2_1").orders.time_limit, 65min);
}

TEST_F(Controlling, AnAdministratorsWordOnOneTaskOutranksTheOwners) {
  array(6);
  act(suspend, "1_1", {}, kRoot);
  act(hold, "1_5", {}, kRoot);
  act(hold, "1_6");
  for (const auto& [action, ref] : {std::pair(resume, "1_1"),
                                    {resume, "1"},
                                    {requeue, "1_1"},
                                    {release, "1_5"},
                                    {release, "1"}}) {
    EXPECT_THAT(act(action, ref), HasSubstr("forbidden: an administrator has"));
  }
  EXPECT_EQ(act(release, "1_6"), "1");
  EXPECT_EQ(act(release, "1_5", {}, kRoot), "1");
  act(hold, "1_5");
  EXPECT_EQ(act(release, "1_5"), "1");
}

TEST_F(Depending, ARequeuedJobWaitsForItsRequeuedParent) {
  submit();
  submit(waiting(afterok, {"1"}));
  end("1");
  end("2", Reason::exit_code);
  act(requeue, "1");
  act(requeue, "2");
  EXPECT_EQ(status("2"), "pending dependency");
  end("1", Reason::exit_code);
  EXPECT_EQ(status("2"), "cancelled dependency");
  act(requeue, "2", {.force = true});
  EXPECT_EQ(status("2"), "running");
}

TEST_F(Depending, EachKindAgainstEachEndNowAndFromHistory) {
  // The children's states, for after, afterok, afternotok and afterany.
  const std::vector<std::pair<std::optional<Reason>, std::string>> cases{
      {{}, "RRXR"}, {Reason::exit_code, "RXRR"}, {Reason::cancelled, "RXRR"}};
  for (const auto& [reason, expected] : cases) {
    for (const bool from_history : {false, true}) {
      const std::string parent = submit();
      if (reason == Reason::cancelled) act(cancel, parent);
      if (from_history) end(parent, reason);
      const std::array children{
          submit(waiting(after, {parent})), submit(waiting(afterok, {parent})),
          submit(waiting(afternotok, {parent})), submit(waiting(afterany, {parent}))};
      const auto states = [&] {
        std::string letters;
        for (const std::string& child : children) letters += tasks(child);
        return letters;
      };
      if (!from_history) {
        EXPECT_EQ(states(), "RPPP");
        end(parent, reason);
      }
      EXPECT_EQ(states(), expected);
      for (const std::string& child : children) {
        if (tasks(child) == "R") end(child);
      }
    }
  }
}

TEST_F(Depending, WhatCannotBeWaitedForIsRefused) {
  submit();
  array(2);
  EXPECT_EQ(submit(waiting(afterok, {"1", "9"})),
            "invalid: cannot wait for afterok:9: there is no such job");
  EXPECT_THAT(submit(waiting(afterok, {"1_0"})), HasSubstr("no such task"));
  EXPECT_THAT(submit(waiting(afterok, {"2_3"})), HasSubstr("no such task"));
  EXPECT_THAT(submit(waiting(aftercorr, {"2"})), HasSubstr("two whole arrays"));
  EXPECT_THAT(array(2, waiting(aftercorr, {"1"})), HasSubstr("two whole arrays"));
}

TEST_F(Depending, AfterFreesAJobInThePassThatStartsItsParent) {
  submit({.hold = true});
  submit(waiting(after, {"1"}));
  submit(waiting(after, {"2"}));
  act(release, "1");
  EXPECT_THAT(sent, ElementsAre("launch 1", "launch 2", "launch 3"));
}

TEST_F(Depending, OnAWholeArrayOrOneOfItsTasks) {
  array(2);
  const std::string on_all = submit(waiting(afterok, {"1"}));
  const std::string on_one = submit(waiting(afterok, {"1_2"}));
  end("1_2");
  EXPECT_EQ(tasks(on_all) + tasks(on_one), "PR");
  end("1_1");
  EXPECT_EQ(status(on_all), "running");
}

TEST_F(Depending, AFailureEndsAWholeChainWhichCanBeRequeuedInOrder) {
  std::string last = submit();
  for (int link = 0; link < 20; ++link) last = submit(waiting(afterok, {last}));
  end("1", Reason::exit_code);
  EXPECT_EQ(why("2"), "job 1 failed, so afterok:1 can never be met");
  EXPECT_EQ(status(last), "cancelled dependency");
  act(requeue, "2");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("cancelled again")));
  act(requeue, "1");
  act(requeue, "2");
  EXPECT_EQ(status("2"), "pending dependency");
  end("1");
  EXPECT_EQ(status("2"), "running");
}

TEST_F(Depending, OneOfSeveralIsEnough) {
  for (int parent = 0; parent < 3; ++parent) submit();
  for (const char* second : {"2", "3"}) {
    Terms terms = waiting(afterok, {"1", second});
    terms.any_dependency = true;
    submit(terms);
  }
  end("1", Reason::exit_code);
  EXPECT_EQ(tasks("4") + tasks("5"), "PP");
  end("2");
  end("3", Reason::exit_code);
  EXPECT_EQ(tasks("4") + tasks("5"), "RX");
}

TEST_F(Depending, AftercorrGoesTaskByTask) {
  array(3);
  const std::string child = array(4, waiting(aftercorr, {"1"}));
  end("1_2");
  end("1_3", Reason::exit_code);
  EXPECT_EQ(tasks(child), "PRXP");
  EXPECT_EQ(status(child + "_1"), "pending dependency");
  act(requeue, "1_3");
  act(requeue, child + "_3");
  end("1_3");
  EXPECT_EQ(tasks(child), "PRRP");
  end("1_1");
  EXPECT_EQ(tasks(child), "RRRR");
}

TEST_F(Depending, AftercorrWaitsAgainForACounterpartThatIsRerun) {
  array(2, {.request = {.cpus_per_rank = 2}});
  Terms terms = waiting(aftercorr, {"1"});
  terms.begin = site.now + 1h;
  const std::string child = array(2, terms);
  end("1_1");
  act(hold, child + "_2");
  apply(NodeLeft{kNode});
  act(requeue, "1_1");
  wait(1h);
  EXPECT_EQ(status(child + "_1"), "pending dependency");
}

TEST_F(Depending, ASingletonWaitsForItsUsersElderNamesakes) {
  const Terms alone = waiting(singleton, {"0"});
  submit();
  EXPECT_EQ(status(submit(alone, kBob)), "running");
  for (int job = 3; job <= 6; ++job) submit(alone);
  act(cancel, "3");
  EXPECT_EQ(why("4"), "waiting for job 1 (running), which has the same name, to end");
  act(update, "5", {.amendment = {.name = "other"}});
  EXPECT_EQ(tasks("4") + tasks("5") + tasks("6"), "PRP");
  end("1", Reason::exit_code);
  EXPECT_EQ(tasks("4") + tasks("6"), "RP");

  submit({.name = "third", .hold = true});
  submit({.name = "third", .dependencies = alone.dependencies});
  act(update, "7", {.amendment = {.name = "fourth"}});
  EXPECT_EQ(status("8"), "running");
}

}  // namespace
}  // namespace sheaf::core
