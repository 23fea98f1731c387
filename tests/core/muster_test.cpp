// Jobs with several nodes: starting on all or none, and nodes that fail what passes elsewhere.
#include "core/explain.h"
#include "core/rig.h"

namespace sheaf::core {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

constexpr NodeId kSecond{2};
constexpr NodeId kThird{3};
constexpr AttemptId kFirstAttempt{1};

class Muster : public Scenario {
 protected:
  Muster() {
    for (const NodeId node : {kSecond, kThird}) come(node);
  }

  void come(NodeId node, std::vector<AttemptId> held = {}) {
    join(node, node_spec(node), {.domain = "site"}, std::move(held));
  }
  void wide(bool requeue = true) {
    submit({.request = {.nodes = 3, .ranks = 3}, .requeue = requeue});
  }
  void muster(NodeId node) { apply(AttemptMustered{node, {kFirstAttempt, {{.node = "any"}}}}); }
  void begin() {
    for (const NodeId node : {kNode, kSecond, kThird}) muster(node);
    apply(AttemptBegan{kNode, kFirstAttempt});
  }
  void report(NodeId node, Outcome outcome) {
    apply(AttemptEnded{node, {kFirstAttempt, std::move(outcome)}});
  }
};

TEST_F(Muster, TheProgramBeginsOnlyWhenEveryNodeIsReady) {
  wide();
  EXPECT_THAT(sent, ElementsAre("launch 1", "summon 1", "summon 1"));
  muster(kNode);
  muster(kThird);
  muster(NodeId{9});
  EXPECT_THAT(sent, Not(Contains("go 1")));
  EXPECT_THAT(remark_on(site.state, attempt("1")).value_or(""),
              HasSubstr("it begins when n2 has made ready too"));
  muster(kSecond);
  EXPECT_THAT(sent, ElementsAre("go 1"));
}

TEST_F(Muster, ALaunchThatANodeHasMissedIsRepeatedButNotOnceTheProgramHasBegun) {
  wide();
  come(kSecond);
  EXPECT_THAT(sent, Contains("summon 1"));
  begin();
  come(kSecond);
  EXPECT_THAT(sent, Not(Contains("summon 1")));
  come(kThird, {kFirstAttempt});
  EXPECT_THAT(sent, Not(Contains("steer 1 stop")));
}

TEST_F(Muster, ANodeThatHandsItBackFreesTheOthersAndCostsNoAttempt) {
  wide();
  apply(HealthChanged{kThird, {.fault = "its disk is full"}});
  report(kThird, {.reason = Reason::node_fault, .message = "its disk is full"});
  EXPECT_THAT(sent, IsSupersetOf({"steer 1 stop", "dismiss 1", "stored 1"}));
  site.crash();
  hello({kFirstAttempt});
  end("1", Reason::cancelled);
  EXPECT_EQ(site.stored(JobId{1}).record.attempts, 0);
  EXPECT_THAT(status("1"), HasSubstr("pending"));
}

TEST_F(Muster, ANodeThatIsDownBeforeTheProgramBeginsIsNotWaitedForLong) {
  wide(false);
  apply(NodeLeft{kSecond});
  wait(9s);
  EXPECT_THAT(sent, Not(Contains("steer 1 stop")));
  wait(1s);
  end("1", Reason::cancelled);
  EXPECT_EQ(status("1"), "failed lost");
  EXPECT_EQ(why("1"), "node n2 went down before the job began");
}

TEST_F(Muster, AnAgentThatIsDownAfterwardsEndsNothing) {
  wide();
  begin();
  apply(NodeLeft{kSecond});
  wait(1h);
  report(kThird, {});
  end("1");
  EXPECT_EQ(status("1"), "completed");
}

TEST_F(Muster, AFirstNodeThatTheOthersHaveLostIsGivenUpWithinSeconds) {
  wide(false);
  begin();
  apply(NodeLeft{kNode});
  wait(1h);
  EXPECT_EQ(status("1"), "running");
  report(kSecond, {.reason = Reason::lost, .message = "lost touch with node n1", .culprit = "n1"});
  wait(kTieSilence);
  EXPECT_EQ(status("1"), "failed lost");
  EXPECT_EQ(why("1"), "lost touch with node n1");
}

class Suspicion : public Muster {
 protected:
  // Gives the node of its second attempt.
  std::string fail_once(std::optional<Reason> second = {}) {
    const std::string job = submit({.retries = 1});
    EXPECT_EQ(attempt(job).lead, kNode);
    end(job, Reason::exit_code);
    const std::string node = attempt(job).nodes.at(0);
    end(job, second);
    return node;
  }
  [[nodiscard]] std::string evidence() const {
    return site.state.hosts.at(kNode).drained.value_or("");
  }
};

TEST_F(Suspicion, ThreeTasksThatFailThereAndPassElsewhereDrainANode) {
  for (int job = 0; job < 2; ++job) EXPECT_EQ(fail_once(), "n2");
  EXPECT_EQ(evidence(), "");
  fail_once();
  EXPECT_THAT(evidence(), HasSubstr("but passed on n2; job 3"));
}

TEST_F(Suspicion, AUsersOwnMistakeOrASuccessInBetweenDrainsNothing) {
  for (int job = 0; job < 5; ++job) fail_once(Reason::exit_code);
  for (int job = 0; job < 5; ++job) end(submit(), Reason::exit_code);
  for (int round = 0; round < 3; ++round) {
    fail_once();
    fail_once();
    end(submit());
  }
  EXPECT_EQ(evidence(), "");
}

}  // namespace
}  // namespace sheaf::core
