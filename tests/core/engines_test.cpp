// What the core gives to engines and their pilots, and what it makes of their news.
#include "core/rig.h"
#include "sched/forecast.h"

namespace sheaf::core {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

Terms needing(int cpus, Seconds time = 1min) {
  return {.request = {.cpus_per_rank = cpus, .time = time}};
}

class Engines : public Scenario {
 protected:
  void front(PilotTerms pilots = {}, int max_queued = 100) {
    apply(SetEngines{{EngineTerms{{"big"}, EngineKind::slurm, max_queued, pilots}}});
    big = site.state.engine_named("big");
    poll();
  }
  void poll(Duration busy_for = {}) {
    apply(EnginePolled{big, engine_report(site.now + busy_for)});
  }
  void fill_agent(Seconds time = 10h) { submit(needing(4, time)); }
  void queued(const std::string& ref, std::optional<Instant> start = {}) {
    apply(EngineQueued{big, attempt(ref).id, {"77", "Priority", start}});
  }
  void started(const std::string& ref) {
    apply(EngineStarted{big, attempt(ref).id, "77", {"c2"}, site.now});
  }
  [[nodiscard]] std::vector<NodeRecord> pilots() const {
    std::vector<NodeRecord> all;
    for (const auto& [id, host] : site.state.hosts) {
      if (host.pilot) all.push_back(host);
    }
    return all;
  }
  void dial(const NodeRecord& pilot, Seconds time_left) {
    apply(NodeJoined{pilot.id,
                     {.spec = pilot.spec, .incarnation = "first", .time_left = time_left},
                     pilot.enrolment});
  }

  NodeId big{};
};

TEST_F(Engines, AJobGoesWhereItStartsFirst) {
  front();
  fill_agent(10min);
  EXPECT_EQ(attempt("1").lead, kNode);
  submit(needing(1));
  poll(1h);
  EXPECT_EQ(status("2"), "pending resources");
  EXPECT_THAT(explain("2").details, Contains(StartsWith("engine big would start it in about 1 h")));
  poll(1min);
  EXPECT_EQ(attempt("2").lead, big);
}

// An agent that scores 10, and engines `slow` and `fast` that score 10 and 40.
class Speeds : public Engines {
 protected:
  void front_both(int max_queued = 100) {
    NodeSpec spec = node_spec(kNode);
    spec.benchmarks = {{"hpl", 10}};
    join(kNode, spec, kLocal);
    apply(SetEngines{{EngineTerms{{"slow"}, EngineKind::slurm, max_queued},
                      EngineTerms{{"fast"}, EngineKind::htcondor, max_queued}}});
    slow = site.state.engine_named("slow");
    fast = site.state.engine_named("fast");
    poll_both({});
  }
  void poll_both(Duration fast_is_busy_for) {
    for (const NodeId engine : {slow, fast}) {
      auto report = std::make_shared<EngineReport>(
          *engine_report(site.now + (engine == fast ? fast_is_busy_for : Duration{})));
      for (EngineNode& node : report->nodes) {
        node.spec.benchmarks = {{"hpl", engine == fast ? 40.0 : 10.0}};
      }
      apply(EnginePolled{engine, report});
    }
  }
  static Terms eight_hours_at_10() {
    Terms terms = needing(1, 8h);
    terms.request.benchmark = {"hpl", 10, 8h};
    return terms;
  }

  NodeId slow{};
  NodeId fast{};
};

TEST_F(Speeds, AFastEngineBeatsAnIdleAgentAndTheLimitScales) {
  front_both();
  submit(eight_hours_at_10());
  EXPECT_EQ(why("1"), "waiting for news of engine fast");
  poll_both(5h);
  EXPECT_EQ(attempt("1").lead, fast);
  EXPECT_EQ(attempt("1").request.time, 2h);
}

TEST_F(Speeds, AnIdleAgentWinsWhenTheWaitIsLongerThanWhatIsSaved) {
  front_both();
  submit(eight_hours_at_10());
  poll_both(7h);
  EXPECT_EQ(attempt("1").lead, kNode);
  EXPECT_EQ(attempt("1").request.time, 8h);
}

TEST_F(Speeds, AnIdleAgentWinsWhenTheFastEngineDoesNotAnswer) {
  front_both();
  submit(eight_hours_at_10());
  wait(3s);
  EXPECT_EQ(attempt("1").lead, kNode);
}

TEST_F(Speeds, AJobWithNoBenchmarkTakesAnIdleAgentAtOnce) {
  front_both();
  submit(needing(1, 8h));
  EXPECT_EQ(attempt("1").lead, kNode);
}

TEST_F(Speeds, EnginesAreComparedByWhenTheyWouldFinish) {
  front_both();
  fill_agent(100h);
  submit(eight_hours_at_10());
  poll_both(5h);
  EXPECT_EQ(attempt("2").lead, fast);
  poll_both(7h);
  submit(eight_hours_at_10());
  EXPECT_EQ(attempt("3").lead, slow);
}

TEST_F(Speeds, AnAgentGetsTheTasksThatTheFastEngineCannotTake) {
  front_both(2);
  array(3, eight_hours_at_10());
  poll_both({});
  wait(1s);
  EXPECT_EQ(attempt("1_2").lead, fast);
  EXPECT_EQ(attempt("1_3").lead, kNode);
}

TEST_F(Speeds, AJobLeavesAFastEngineOnlyToFinishSooner) {
  front_both();
  submit(eight_hours_at_10());
  poll_both(1h);
  apply(EngineQueued{fast, attempt("1").id, {"77", "Priority", site.now + 5h}});
  wait(1min);
  EXPECT_FALSE(site.state.engines.at(fast).lodgers.at(attempt("1").id).recalled);
  apply(EngineQueued{fast, attempt("1").id, {"77", "Priority", site.now + 7h}});
  wait(1s);
  EXPECT_THAT(sent, Contains("recall 1"));
  end("1", Reason::withdrawn);
  EXPECT_EQ(attempt("1").lead, kNode);
}

TEST_F(Engines, ATaskIsPendingUntilItsKeeperHasIt) {
  front();
  fill_agent();
  submit(needing(1));
  poll();
  queued("2");
  EXPECT_EQ(status("2"), "pending engine");
  EXPECT_EQ(why("2"), "queued in engine big as its job 77: Priority");
  site.now += 1h;
  started("2");
  EXPECT_EQ(status("2"), "running");
  EXPECT_EQ(attempt("2").start_time, site.now);
  end("2");
  const JobRecord record = site.stored(JobId{2}).record;
  EXPECT_EQ(record.engine, "big");
  EXPECT_EQ(record.nodes, std::vector<std::string>{"c2"});
}

TEST_F(Engines, NoMoreThanTheCapWaitInAnEngine) {
  front({}, 3);
  fill_agent();
  array(1000, needing(1));
  poll();
  EXPECT_EQ(site.state.engines.at(big).lodgers.size(), 3U);
  started("2_1");
  EXPECT_EQ(site.state.engines.at(big).lodgers.size(), 3U);
  EXPECT_EQ(tasks("2").substr(0, 3), "RPP");
}

TEST_F(Engines, AWithdrawalUsesNoAttempt) {
  front();
  fill_agent();
  submit(needing(1));
  poll();
  queued("2", site.now + 1h);
  end("1");
  EXPECT_THAT(sent, Not(Contains("recall 2"))) << "it has only just been submitted";
  wait(6s);
  EXPECT_THAT(sent, Contains("recall 2"));
  end("2", Reason::withdrawn);
  EXPECT_EQ(attempt("2").lead, kNode);
  EXPECT_EQ(attempt("2").number, 1);
}

TEST_F(Engines, AJobThatStartsWhileItIsBeingWithdrawnCarriesOn) {
  front();
  fill_agent();
  submit(needing(1));
  poll();
  queued("2", site.now + 1h);
  end("1");
  wait(6s);
  started("2");
  EXPECT_EQ(status("2"), "running");
  end("2");
  EXPECT_EQ(status("2"), "completed");
}

TEST_F(Engines, AJobThatIsForgottenAgainAndAgainFails) {
  front();
  fill_agent();
  submit(needing(1));
  poll();
  for (int time = 0; time < 5; ++time) {
    EXPECT_EQ(status("2"), "pending engine");
    end("2", Reason::forgotten);
  }
  EXPECT_EQ(status("2"), "failed engine");
}

TEST_F(Engines, AnEngineThatIsDownGetsNothing) {
  front();
  fill_agent();
  submit(needing(1));
  apply(EnginePolled{big, fail(ErrorCode::unreachable, "no controller")});
  EXPECT_THAT(explain("2").details, Contains("engine big takes no jobs: no controller"));
  poll();
  EXPECT_EQ(attempt("2").lead, big);
}

TEST_F(Engines, AgentsThatCannotRunAJobTogetherDoNotKeepItFromAnEngine) {
  front();
  join(NodeId{2}, node_spec(NodeId{2}), {.pool = "other", .domain = "site"});
  submit({.request = {.nodes = 2, .ranks = 2, .time = 1min}});
  poll(1h);
  queued("1", site.now + 1h);
  wait(1min);
  EXPECT_THAT(sent, Not(Contains("recall 1")));
}

TEST_F(Engines, ALongBacklogOverflowsUnderEveryDiscipline) {
  set_policy({.discipline = Discipline::fcfs});
  front();
  fill_agent(10min);
  array(1000, needing(1, 1h));
  poll(15min);
  EXPECT_EQ(attempt("2_1").lead, big);
}

TEST_F(Engines, AnExclusiveJobCountsAWholeNodeAgainstItsLimit) {
  set_policy({.user_limits = {.cpus = 6}});
  front();
  fill_agent();
  submit({.request = {.time = 1min, .exclusive = true}});
  poll();
  EXPECT_THAT(site.state.engines.at(big).lodgers, testing::IsEmpty());
}

TEST_F(Engines, WaitingInAnEngineIsNoUsage) {
  front();
  fill_agent();
  submit(needing(4), kBob);
  poll();
  const sched::Party& party = site.state.party(site.state.tenants().at(attempt("2").id).party);
  EXPECT_EQ(site.state.shares().path_to(party.account, site.now + 9h).back().usage_cpu_hours, 0);
}

TEST_F(Engines, AForecastCanBeMadeWhileAJobIsBeingCancelled) {
  front({}, 1);
  fill_agent();
  submit(needing(1));
  submit(needing(2));
  poll();
  act(Action::cancel, site.state.jobs.at(JobId{2}).queued.empty() ? "3" : "2");
  const auto starts =
      sched::forecast(sched::copy_for_forecast(site.state), site.state.counters.attempt, site.now);
  EXPECT_EQ(starts.size(), 1U);
}

TEST_F(Engines, WindingDownWithdrawsWhatWaitsAndCancelsNoneOfIt) {
  front();
  fill_agent();
  submit(needing(1));
  poll();
  apply(WindDown{kRoot});
  EXPECT_THAT(sent, Contains("recall 2"));
  end("2", Reason::withdrawn);
  EXPECT_EQ(status("2"), "pending site_stopping");
}

TEST_F(Engines, DrainingAnEngineSendsItsPilotsAway) {
  front({.most = 1});
  fill_agent();
  array(16, needing(4));
  poll();
  dial(pilots().at(0), 1h);
  apply(ControlNode{kRoot, NodeAction::drain, "big"});
  end("2_1");
  EXPECT_EQ(tasks("2").substr(0, 2), "CP");
  EXPECT_THAT(sent, Contains(HasSubstr(" stop")));
  EXPECT_THAT(apply(ControlNode{kRoot, NodeAction::move, "c1", {.pool = "other"}}),
              HasSubstr("always in pool big"));
}

TEST_F(Engines, PilotsFollowDemandWithinTheirLimit) {
  front({.most = 3});
  fill_agent();
  array(20, needing(1));
  poll();
  EXPECT_EQ(pilots().size(), 2U);
  EXPECT_THAT(site.state.engines.at(big).lodgers, testing::IsEmpty());
  const std::string large = array(1000, needing(1));
  EXPECT_EQ(pilots().size(), 3U);

  act(Action::cancel, "2");
  act(Action::cancel, large);
  for (const NodeRecord& pilot : pilots()) EXPECT_TRUE(pilot.pilot && pilot.pilot->leaving);
}

TEST_F(Engines, APilotKeepsToTheLimitOfTheFirstOfSeveralPartitions) {
  apply(SetEngines{{EngineTerms{{"big", "short,long"}, EngineKind::slurm, 100, {.most = 1}}}});
  EngineReport report = *engine_report(site.now);
  report.partitions.push_back({.name = "short", .max_time = 20min, .freed = {{site.now, 8}}});
  for (EngineNode& node : report.nodes) node.partitions = {"short"};
  fill_agent();
  array(16, needing(1));
  apply(EnginePolled{site.state.engine_named("big"), std::make_shared<EngineReport>(report)});
  EXPECT_EQ(pilots().at(0).pilot.value_or(Pilot{}).request.time, 20min);
}

TEST_F(Engines, APilotRunsWhatFitsItsTimeAndLeavesWhenIdle) {
  front({.most = 1});
  fill_agent();
  array(16, needing(1, 10min));
  poll();
  const NodeRecord pilot = pilots().at(0);
  dial(pilot, 15min);
  EXPECT_EQ(tasks("2"), "RRRRPPPPPPPPPPPP");
  site.now += 6min;
  for (const char* task : {"2_1", "2_2", "2_3", "2_4"}) end(task);
  EXPECT_THAT(site.state.hosts.at(pilot.id).holds(), testing::IsEmpty());
  EXPECT_EQ(attempt("2_5").lead, big);
  wait(31s);
  EXPECT_THAT(sent, Contains(HasSubstr(" stop")));
}

TEST_F(Engines, AJobForSeveralNodesIsRefusedIfOnlyHtcondorHasSoMany) {
  front();
  EngineReport report = *engine_report(site.now);
  for (EngineNode& node : report.nodes) node.spec.containment = "htcondor";
  apply(EnginePolled{big, std::make_shared<EngineReport>(report)});
  EXPECT_THAT(submit({.request = {.nodes = 2, .ranks = 2}}), HasSubstr("could never run"));
}

TEST_F(Engines, APilotTakesNobodyElsesTasks) {
  front({.most = 1});
  fill_agent();
  array(16, needing(1));
  poll();
  dial(pilots().at(0), 1h);
  act(Action::cancel, "2", {.states = {State::pending}});
  end("2_1");
  const std::string his = submit(needing(1), kBob);
  poll();
  EXPECT_EQ(attempt(his).lead, big);
  EXPECT_EQ(attempt(submit(needing(1))).lead, pilots().at(0).id);
}

}  // namespace
}  // namespace sheaf::core
