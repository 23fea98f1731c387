// A job's way from submission to its end, and what the site makes of a node's reports.
#include "core/outcomes.h"
#include "core/rig.h"

namespace sheaf::core {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Lifecycle = Scenario;
using Reconciling = Scenario;

TEST_F(Lifecycle, AJobRunsEndsAndLeavesMemoryWithItsStory) {
  EXPECT_EQ(submit(), "1");
  EXPECT_THAT(sent, ElementsAre("launch 1"));
  wait(5s);
  end("1");
  EXPECT_THAT(sent, ElementsAre("stored 1"));
  EXPECT_EQ(status("1"), "completed");
  EXPECT_EQ(site.stored(JobId{1}).record.end_time, site.now);
  EXPECT_TRUE(site.state.jobs.empty());
  std::string story;
  for (const Event& event : site.disk.read([](auto& it) { return it.events({JobId{1}}); })) {
    story += event.kind + ' ';
  }
  EXPECT_EQ(story, "submitted started completed ");
}

TEST_F(Lifecycle, ARefusalOrADryRunUsesNoId) {
  EXPECT_EQ(submit({.request = {.cpus_per_rank = 5}}),
            "invalid: the job could never run: it asks for 5 CPUs, but node n1 has 4");
  EXPECT_EQ(apply(Submit{kAnn, std::make_shared<Submission>(Submission{.dry_run = true})}), "0");
  EXPECT_EQ(submit({.queue = "gpu", .account = "lab"}), "1");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("'gpu'"), HasSubstr("'lab'")));
}

TEST_F(Lifecycle, AnArrayKeepsToItsThrottleAndIsExplainedByItsFailure) {
  array(4, {.throttle = 2});
  EXPECT_EQ(tasks("1"), "RRPP");
  EXPECT_EQ(status("1_3"), "pending throttle");
  EXPECT_EQ(attempt("1_2").task_number, JobId{3});
  end("1_2", Reason::out_of_memory);
  EXPECT_EQ(tasks("1"), "RFRP");
  act(Action::cancel, "1_4");
  end("1_1");
  EXPECT_EQ(status("1"), "running");
  end("1_3");
  EXPECT_EQ(status("1"), "failed out_of_memory");
  EXPECT_EQ(why("1"), "1 of 4 tasks failed");
  EXPECT_EQ(submit(), "5");
}

TEST_F(Lifecycle, ATaskHasNoRecordUntilItStarts) {
  array(8);
  EXPECT_EQ(site.stored(JobId{1}).tasks.size(), 4U);
  act(Action::cancel, "1");
  EXPECT_EQ(site.stored(JobId{1}).ranges.size(), 1U);
}

TEST_F(Lifecycle, ABeginTimeIsKeptToTheMillisecond) {
  submit({.begin = site.now + 1h});
  EXPECT_EQ(why("1"), "waiting for its begin time, 1 h from now");
  EXPECT_EQ(next_alarm(site.state), site.now + 1h);
  wait(1h - 1ms);
  EXPECT_EQ(status("1"), "pending begin_time");
  wait(1ms);
  EXPECT_EQ(status("1"), "running");
  act(Action::cancel, submit({.begin = site.now + 1h}));
  EXPECT_EQ(next_alarm(site.state), std::nullopt);
}

TEST_F(Lifecycle, OnlyTheJobsOwnFailuresUseItsRetries) {
  submit({.retries = 1});
  for (const Reason reason : {Reason::node_fault, Reason::gpu_busy}) end("1", reason);
  EXPECT_EQ(attempt("1").number, 1);
  end("1", Reason::lost);
  end("1", Reason::exit_code);
  EXPECT_EQ(attempt("1").number, 3);
  end("1", Reason::time_limit);
  EXPECT_EQ(status("1"), "failed time_limit");
  EXPECT_EQ(site.disk.read([](auto& it) { return it.attempts(JobId{1}, 0); }).size(), 3U);
}

TEST_F(Lifecycle, LossesComeToAnEnd) {
  submit({.retries = 9});
  for (int loss = 0; loss < kMaxLosses; ++loss) end("1", Reason::lost);
  EXPECT_EQ(status("1"), "failed lost");
  end(submit({.retries = 9, .requeue = false}), Reason::lost);
  EXPECT_EQ(status("2"), "failed lost");
}

TEST_F(Lifecycle, EveryWaitHasItsReason) {
  submit({.request = {.cpus_per_rank = 3, .time = 1h}});
  EXPECT_EQ(why(submit({.request = {.cpus_per_rank = 4}})),
            "waiting for 4 CPUs; node n1 has 1 CPU free");
  EXPECT_EQ(why(submit()), "what is free on node n1 is being kept for job 2, which came first");
  EXPECT_EQ(why(submit({.hold = true})), "held until `sheaf release 4`");
  EXPECT_EQ(why(submit(waiting(DependencyKind::afterok, {"1", "2"}))),
            "waiting for job 1 (running) to complete, and 1 more");
  apply(HealthChanged{kNode, {.fault = "disk full"}});
  EXPECT_EQ(why("3"), "node n1 is drained: disk full");
  apply(NodeLeft{kNode});
  EXPECT_EQ(status("3"), "pending node_down");
  apply(NodeJoined{
      kNode,
      {.spec = {.name = "n1", .cpus = 3, .access = {.accounts = true}}, .attempts = {AttemptId{1}}},
      kLocal});
  EXPECT_EQ(why("2"), "it asks for 4 CPUs, but node n1 has 3");
}

TEST_F(Lifecycle, WindingDownStopsWhatRunsAndKeepsWhatWaits) {
  submit({.request = {.exclusive = true}});
  submit();
  EXPECT_THAT(apply(WindDown{kAnn}), HasSubstr("forbidden"));
  EXPECT_EQ(apply(WindDown{kRoot}), "1");
  end("1", Reason::cancelled);
  EXPECT_EQ(status("2"), "pending site_stopping");
}

TEST_F(Reconciling, AnOutcomeCountsOnceAndOnlyFromItsNode) {
  submit({.retries = 1});
  const link::Ended report{AttemptId{1}, {.reason = Reason::exit_code, .message = "exit 1"}};
  apply(AttemptEnded{NodeId{2}, report});
  EXPECT_EQ(attempt("1").number, 1);
  apply(AttemptEnded{kNode, report});
  apply(AttemptEnded{kNode, report});
  EXPECT_THAT(sent, ElementsAre("stored 1"));
  EXPECT_EQ(attempt("1").number, 2);
}

TEST_F(Reconciling, ANodesClockIsBelievedWithinReason) {
  const Instant start = site.now;
  for (int job = 0; job < 3; ++job) submit();
  wait(2h);
  std::uint64_t id = 0;
  for (const auto& [told, believed] : {std::pair(-5h, 0h), {1h, 1h}, {5h, 2h}}) {
    apply(AttemptEnded{kNode, {AttemptId{++id}, {.end_time = start + told}}});
    EXPECT_EQ(site.stored(JobId{id}).record.end_time, start + believed);
  }
}

TEST_F(Reconciling, AHelloGetsWhatIsStillOwed) {
  submit();
  submit();
  site.crash();
  act(Action::suspend, "1");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("node n1 is down")));
  wait(1min);
  hello({AttemptId{1}, AttemptId{9}});
  EXPECT_THAT(sent, ElementsAre("welcome", "steer 1 suspend", "launch 2", "steer 9 stop"));
  EXPECT_EQ(attempt("2").start_time, site.now);
}

TEST_F(Reconciling, ARestartedNodeHasLostWhatItDoesNotList) {
  submit();
  submit({.requeue = false});
  hello({}, "second");
  EXPECT_THAT(sent, ElementsAre("welcome", "launch 3"));
  EXPECT_EQ(attempt("1").number, 2);
  EXPECT_EQ(why("2"), "node n1 restarted while it ran");
}

TEST_F(Reconciling, ARepeatedLaunchCarriesTheLatestOrders) {
  submit();
  apply(NodeLeft{kNode});
  act(Action::cancel, "1");
  site.apply(NodeJoined{kNode, {.spec = node_spec(kNode), .incarnation = "first"}, kLocal});
  site.seal();
  EXPECT_TRUE(std::get<AttemptRecord>(site.land().messages.at(1).body).orders.stop);
}

TEST_F(Reconciling, ASuspensionBeforeTheLaunchArrivedAddsNoTime) {
  submit({.request = {.time = 1h}});
  apply(NodeLeft{kNode});
  act(Action::suspend, "1");
  wait(5h);
  hello();
  act(Action::resume, "1");
  EXPECT_EQ(site.state.hosts.at(kNode).hold_of(AttemptId{1}).until, site.now + 1h);
}

TEST_F(Reconciling, AnAbandonedAttemptKeepsItsCpusAndItsResultIsRefused) {
  submit({.request = {.exclusive = true}});
  apply(NodeLeft{kNode});
  act(Action::requeue, "1", {.force = true});
  EXPECT_THAT(warnings, IsEmpty());
  hello({AttemptId{1}});
  EXPECT_THAT(sent, ElementsAre("welcome", "steer 1 stop"));
  EXPECT_EQ(status("1"), "pending resources");
  apply(AttemptEnded{kNode, {AttemptId{1}, {.exit_code = 0}}});
  EXPECT_EQ(attempt("1").number, 2);
}

TEST_F(Reconciling, ADamagedJobIsStoppedAndItsDependantsAreSettled) {
  submit();
  submit(waiting(DependencyKind::afterok, {"1"}));
  submit(waiting(DependencyKind::afterany, {"1"}));
  site.disk.tamper("UPDATE jobs SET record = 'rot' WHERE id = 1");
  site.reload();
  hello({AttemptId{1}});
  EXPECT_THAT(sent, ElementsAre("welcome", "steer 1 stop", "launch 2"));
  EXPECT_EQ(status("1"), "failed damaged_record");
  EXPECT_EQ(status("2"), "cancelled dependency");
  EXPECT_EQ(act(Action::requeue, "1"), "conflict: job 1 has a damaged record");
}

}  // namespace
}  // namespace sheaf::core
