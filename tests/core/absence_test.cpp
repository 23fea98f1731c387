// Staging, nodes that stay down, and what administrators do to nodes.
#include "core/node_views.h"
#include "core/rig.h"

namespace sheaf::core {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr NodeId kOther{2};
constexpr AttemptId kFirst{1};

Terms portable(std::optional<Seconds> time = {}) {
  return {.request = {.time = time, .portable = true}};
}

class Staging : public Scenario {
 protected:
  void began(const std::string& ref) { apply(AttemptBegan{kNode, attempt(ref).id}); }
  [[nodiscard]] std::optional<Instant> expected_end() const {
    const Instant until = site.state.hosts.at(kNode).hold_of(kFirst).until;
    return until < sched::kNoEnd ? std::optional(until) : std::nullopt;
  }
};

TEST_F(Staging, TheTimeLimitCountsFromTheFirstWordThatTheProgramBegan) {
  submit(portable(1h));
  EXPECT_EQ(status("1"), "staging");
  wait(10min);
  apply(AttemptBegan{kOther, kFirst});
  EXPECT_EQ(status("1"), "staging");
  began("1");
  EXPECT_EQ(status("1"), "running");
  wait(10min);
  began("1");
  EXPECT_EQ(expected_end(), site.now + 50min);
}

TEST_F(Staging, TasksCountAgainstTheThrottleAndObeyEveryCommand) {
  Terms terms = portable();
  terms.throttle = 3;
  array(4, terms);
  EXPECT_EQ(status("1"), "staging");
  began("1_1");
  EXPECT_EQ(tasks("1"), "RTTP");
  EXPECT_EQ(act(Action::suspend, "1"), "3");
  began("1_2");
  EXPECT_EQ(tasks("1"), "SSSP");
  EXPECT_EQ(act(Action::resume, "1"), "3");
  EXPECT_EQ(tasks("1"), "RRTP");
  EXPECT_EQ(act(Action::cancel, "1", {.states = {State::staging}}), "1");
  EXPECT_THAT(sent, ElementsAre("steer 3 stop"));
  end("1_3", Reason::cancelled);
  EXPECT_EQ(tasks("1"), "RRXT");
  EXPECT_EQ(apply(WindDown{kRoot}), "3");
}

class Absence : public Scenario {
 protected:
  void leave() { apply(NodeLeft{kNode}); }
  void report(AttemptId attempt) {
    apply(
        AttemptEnded{kNode, {attempt, {.exit_code = 0, .end_time = site.now, .results = "tree"}}});
  }
  Outcome outcome_of_first() {
    const auto attempts =
        site.disk.read([](store::Reader& reader) { return reader.attempts(JobId{1}, 0); });
    return attempts.at(0).outcome.value_or(Outcome{});
  }
};

TEST_F(Absence, APortableJobMovesOnAndTheLateResultIsRefused) {
  submit(portable());
  join(kOther, node_spec(kOther));
  leave();
  EXPECT_EQ(next_alarm(site.state), site.now + 60s);
  wait(59s);
  EXPECT_EQ(attempt("1").lead, kNode);
  wait(1s);
  EXPECT_EQ(attempt("1").lead, kOther);
  EXPECT_EQ(next_alarm(site.state), std::nullopt);
  EXPECT_EQ(site.stored(JobId{1}).tasks.at(0).retries_used, 0);
  EXPECT_FALSE(site.state.accepts_result(kNode, kFirst));

  hello({kFirst});
  EXPECT_THAT(sent, Contains("steer 1 stop"));
  report(kFirst);
  EXPECT_EQ(status("1"), "staging");
  EXPECT_EQ(outcome_of_first().reason, Reason::lost);
  EXPECT_THAT(outcome_of_first().results, IsEmpty());
}

TEST_F(Absence, AnAttemptThatReturnsBeforeASuccessorIsKept) {
  submit(portable());
  apply(AttemptBegan{kNode, kFirst});
  leave();
  wait(1h);
  EXPECT_EQ(status("1"), "pending node_down");
  site.crash();
  EXPECT_TRUE(site.state.accepts_result(kNode, kFirst));
  EXPECT_FALSE(site.state.accepts_result(kOther, kFirst));
  hello({kFirst});
  EXPECT_THAT(sent, ElementsAre("welcome", "steer 1"));
  EXPECT_EQ(status("1"), "running");
  report(kFirst);
  EXPECT_EQ(status("1"), "completed");
  EXPECT_EQ(outcome_of_first().results, "tree");
}

TEST_F(Absence, AJobCancelledMeanwhileStaysCancelled) {
  submit(portable());
  leave();
  wait(1h);
  act(Action::cancel, "1");
  hello({kFirst});
  EXPECT_THAT(sent, ElementsAre("welcome", "steer 1 stop"));
  report(kFirst);
  EXPECT_EQ(status("1"), "cancelled cancelled");
}

TEST_F(Absence, SilenceCountsOnlyWhileTheSiteIsUp) {
  submit(portable());
  leave();
  wait(59s);
  site.now += 1h;
  site.reload();
  wait(59s);
  EXPECT_EQ(status("1"), "staging");
  wait(1s);
  EXPECT_EQ(status("1"), "pending node_down");
}

TEST_F(Absence, SomeJobsWaitForTheirNodeHoweverLong) {
  submit();
  submit({.request = {.time = 1min, .portable = true}, .requeue = false});
  act(Action::suspend, submit(portable()));
  leave();
  EXPECT_EQ(next_alarm(site.state), std::nullopt);
  wait(1000h);
  EXPECT_EQ(tasks("1") + tasks("2") + tasks("3"), "RTS");
}

TEST_F(Absence, AnInPlaceJobRunsAgainOnlyPastEveryLimitThatItsNodeMayHold) {
  submit({.request = {.time = 1h}});
  leave();
  act(Action::update, "1", {.amendment = {.time = 1min}});
  wait(1h);
  EXPECT_EQ(status("1"), "running");
  wait(60s);
  EXPECT_EQ(status("1"), "pending node_down");
}

TEST_F(Absence, ACancellationOfAPortableJobWaitsOnlyForTheTimeOut) {
  submit({.request = {.portable = true}, .requeue = false});
  leave();
  act(Action::cancel, "1");
  EXPECT_EQ(status("1"), "staging");
  wait(60s);
  EXPECT_EQ(status("1"), "cancelled cancelled");
}

class NodeControl : public Scenario {
 protected:
  std::string tell(NodeAction action, const std::string& name, const NodeOptions& options = {},
                   const Actor& actor = kRoot) {
    return apply(ControlNode{actor, action, name, options});
  }
};

TEST_F(NodeControl, ADrainedNodeFinishesItsJobsAndStaysDrained) {
  submit();
  EXPECT_EQ(tell(NodeAction::drain, "n1", {}, kAnn),
            "forbidden: only an administrator can drain a node");
  EXPECT_EQ(tell(NodeAction::drain, "N1", {.reason = "new disks"}), "1");
  submit();
  end("1");
  site.crash();
  hello({}, "second");
  EXPECT_EQ(status("1"), "completed");
  EXPECT_EQ(why("2"), "node n1 is drained by root: new disks");
  tell(NodeAction::resume, "n1");
  EXPECT_EQ(status("2"), "running");
}

TEST_F(NodeControl, TheEnrolmentNamesANodeAndAMoveOutlastsIt) {
  const Enrolment enrolment{.name = "lab1", .pool = "lab"};
  join(kOther, node_spec(kOther), enrolment);
  submit({.request = {.pools = {"physics"}, .portable = true}});
  EXPECT_EQ(tell(NodeAction::move, "n2", {.pool = "physics"}), "not_found: there is no node 'n2'");
  EXPECT_EQ(tell(NodeAction::move, "lab1", {.pool = "a b"}),
            "invalid: 'a b' cannot be the name of a pool");
  tell(NodeAction::move, "lab1", {.pool = "physics"});
  EXPECT_THAT(attempt("1").nodes, ElementsAre("lab1"));
  site.crash();
  join(kOther, node_spec(kOther), enrolment, {kFirst});
  EXPECT_EQ(node_views(site.state, {}).at(1).pool, "physics");
}

TEST_F(NodeControl, RemovalTakesForceWhileJobsRunAndThenLosesThem) {
  join(kOther, node_spec(kOther));
  const Request request{.rank = R"(Name == "n2")", .portable = true};
  submit({.request = request});
  submit({.request = request, .requeue = false});
  EXPECT_EQ(tell(NodeAction::remove, "n1"), "conflict: node n1 is the site's own machine");
  EXPECT_EQ(tell(NodeAction::remove, "n2"), "conflict: node n2 has 2 tasks");
  EXPECT_EQ(tell(NodeAction::remove, "n2", {.force = true}), "2");
  EXPECT_THAT(sent, ElementsAre("steer 1 stop", "steer 2 stop", "launch 3"));
  EXPECT_EQ(status("2"), "failed lost");
  EXPECT_EQ(why("2"), "node n2 was removed by root");
  apply(NodeLeft{kOther});
  site.crash();
  EXPECT_EQ(node_views(site.state, {}).size(), 1U);
}

}  // namespace
}  // namespace sheaf::core
