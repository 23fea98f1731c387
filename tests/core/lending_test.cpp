// Nodes that their owners lend, and tasks that resume from checkpoints.
#include "core/rig.h"

namespace sheaf::core {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr NodeId kSecond{2};

Terms lasting(std::optional<Seconds> time, bool checkpoints = false) {
  Terms terms{.request = {.time = time, .portable = true}};
  if (checkpoints) terms.request.checkpoint.emplace();
  return terms;
}

class Lent : public Scenario {
 protected:
  Lent() { offer({}); }
  void offer(Lending lending, NodeId node = kNode) {
    lending.is_lent = true;
    apply(OfferingChanged{node, {std::move(lending)}});
  }
  void begin(const std::string& ref) { apply(AttemptBegan{attempt(ref).lead, attempt(ref).id}); }
  [[nodiscard]] Resumption resumption() const {
    return site.state.jobs.at(JobId{1}).task_records.at(0).resumption;
  }

  const Instant t0 = site.now;
};

TEST_F(Lent, OnlyWhatFitsItsHoursOrCanCheckpointIsPlaced) {
  offer({.spells = {{t0, t0 + 10h}, {t0 + 24h, t0 + 84h}}});
  for (const Terms& terms :
       {lasting(10h), lasting(20h), lasting(99h, true), lasting(99h), lasting({})})
    submit(terms);
  EXPECT_EQ(status("1") + status("3"), "stagingstaging");
  EXPECT_EQ(status("2"), "pending owner");
  EXPECT_EQ(why("2"), "node n1 is next lent for long enough 1 d from now");
  EXPECT_THAT(why("4"), HasSubstr("needs a shorter --time or --checkpoint"));
  EXPECT_THAT(why("5"), HasSubstr("needs --time or --checkpoint"));
  EXPECT_EQ(next_alarm(site.state), t0 + 24h);
  wait(24h);
  EXPECT_EQ(status("2"), "staging");
}

TEST_F(Lent, FrozenTimeIsNotCountedAndEvictionUsesUpNothing) {
  submit(lasting(1h));
  begin("1");
  apply(AttemptFrozen{kNode, {attempt("1").id, "the owner is there"}});
  EXPECT_THAT(status("1"), HasSubstr("suspended"));
  wait(10min);
  act(Action::resume, "1");
  EXPECT_THAT(status("1"), HasSubstr("suspended")) << "its user cannot overrule the owner";
  apply(AttemptFrozen{kNode, {attempt("1").id}});
  EXPECT_EQ(site.state.hosts.at(kNode).hold_of(attempt("1").id).until, t0 + 70min);
  for (int times = 0; times < 10; ++times) end("1", Reason::evicted);
  EXPECT_EQ(attempt("1").number, 11);
  offer({.closed = "its owner has it"});
  end("1", Reason::owner);
  EXPECT_EQ(why("1"), "node n1 takes no jobs now: its owner has it");
  EXPECT_EQ(site.stored(JobId{1}).record.attempts, 10);
}

TEST_F(Lent, AJobThatMayNotRunAgainFailsWhenItIsEvicted) {
  Terms terms = lasting(1h);
  terms.requeue = false;
  terms.retries = 1;
  submit(terms);
  end("1", Reason::evicted);
  EXPECT_EQ(status("1"), "failed evicted");
}

TEST_F(Lent, LongJobsGoToTheSteadyMachineAndShortOnesToTheFastOne) {
  NodeSpec fast = node_spec(kSecond);
  fast.speed = 1'000'000;
  join(kSecond, fast);
  for (int visits = 0; visits < 20; ++visits) {
    offer({}, kSecond);
    wait(3h);
    offer({.closed = "its owner has it"}, kSecond);
  }
  offer({}, kSecond);
  submit(lasting(10h));
  submit(lasting(1min));
  EXPECT_EQ(attempt("1").lead, kNode);
  EXPECT_EQ(attempt("2").lead, kSecond);
}

TEST_F(Lent, AsManyAreWokenAsTheWaitingJobsCanUseAndOnlyInTheirHours) {
  set_policy({.pools = {{.name = "default", .wake = "wakeonlan"}}});
  for (const NodeId node : {kSecond, NodeId{3}}) join(node, node_spec(node));
  for (const NodeId node : {kNode, kSecond, NodeId{3}}) {
    offer({.closed = "it is going to sleep", .is_asleep = true, .spells = {{t0 + 1h, t0 + 9h}}},
          node);
    apply(NodeLeft{node});
  }
  array(5, lasting(1h));
  EXPECT_THAT(sent, IsEmpty());
  EXPECT_EQ(next_alarm(site.state), t0 + 1h);
  wait(1h);
  EXPECT_THAT(sent, ElementsAre("wake n1", "wake n2"));
  wait(1min);
  EXPECT_THAT(sent, IsEmpty());
  wait(2min);
  EXPECT_THAT(sent, ElementsAre("wake n1", "wake n2", "wake n3")) << "the first two may be broken";
}

TEST_F(Lent, TheLatestCheckpointOfTheCurrentAttemptIsWhatTheNextStartsFrom) {
  submit(lasting(9h, true));
  const AttemptId first = attempt("1").id;
  apply(Checkpointed{first, "later", 2h});
  apply(Checkpointed{first, "earlier", 1h});
  act(Action::requeue, "1");
  EXPECT_THAT(sent, Contains("steer 1 stop save"));
  end("1", Reason::cancelled);
  EXPECT_EQ(attempt("1").resumption, (Resumption{"later", 2h}));

  apply(Checkpointed{first, "stale", 3h});
  apply(Checkpointed{attempt("1").id, "next", 1h});
  site.crash();
  site.reload();
  EXPECT_EQ(resumption(), (Resumption{"next", 3h}));
  hello({attempt("1").id});
  act(Action::cancel, "1");
  EXPECT_THAT(sent, Contains("steer 2 stop"));
}

}  // namespace
}  // namespace sheaf::core
