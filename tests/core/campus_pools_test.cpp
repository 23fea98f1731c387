// The campus's pools: who goes where, and how each owner gets its nodes back.
#include "core/campus.h"

namespace sheaf::core {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Pools = Campus;

Terms with_memory(std::int64_t gib, Terms terms) {
  terms.request.memory_mib = gib * kKiB;
  return terms;
}

TEST_F(Pools, AGroupFillsItsOwnPoolThenOverflowsInItsQueuesOrder) {
  for (const char* pool : {"physics", "biology", "default", "chemistry"}) add_nodes(pool);
  std::vector<std::string> nodes(4);
  for (std::string& node : nodes) node = nodes_of(ask("ana", job_of(4)));
  EXPECT_THAT(nodes, ElementsAre("chemistry1", "default1", "biology1", "physics1"));
}

TEST_F(Pools, ASubgroupOwnsWhatItsParentOwns) {
  for (const char* pool : {"default", "physics"}) add_nodes(pool);
  EXPECT_EQ(nodes_of(ask("tom", job_of(1))), "physics1");
  EXPECT_EQ(nodes_of(ask("kim", job_of(1), {"experiment"})), "physics1");
}

TEST_F(Pools, LongGuestsTryThePoolsInAnotherOrder) {
  for (const char* pool : {"biology", "chemistry"}) add_nodes(pool);
  EXPECT_EQ(nodes_of(ask("ida", job_of(1, 1h))), "biology1");
  EXPECT_EQ(nodes_of(ask("ida", job_of(1, 48h))), "chemistry1");
}

TEST_F(Pools, AnOwnerChoosesItsGuests) {
  add_nodes("engineering");
  const std::string chemist = ask("ana", job_of(1));
  EXPECT_EQ(why(chemist), "no node is open to jobs of group chemistry");
  EXPECT_EQ(status(ask("eva", job_of(1))), "running");
}

TEST_F(Pools, BiologyGetsTheNextFreeSlotHoweverMuchItHasHad) {
  add_nodes("biology");
  const std::string earlier = ask("bea", job_of(4));
  pass(1h);
  end(earlier);
  const std::string guests = ask("ana", tasks_of(50));
  const std::string newcomer = ask("ida", job_of(1));
  pass(10min);
  const std::string own = ask("bea", job_of(2));
  EXPECT_EQ(tasks(guests).substr(0, 5), "RRRRP");

  end(guests + "_1");
  EXPECT_EQ(why(newcomer),
            "what is free on node biology1 is being kept for job " + own + ", which goes first");
  end(guests + "_2");
  EXPECT_EQ(status(own), "running");
  end(guests + "_3");
  EXPECT_EQ(status(newcomer), "running");
}

TEST_F(Pools, ChemistrySuspendsTheYoungestGuestsAndTheyGoOnBeforeNewOnes) {
  add_nodes("chemistry");
  const std::string guests = ask("bea", tasks_of(6));
  ask("ana", job_of(2));
  EXPECT_THAT(sent, ElementsAre("steer 3 suspend", "steer 4 suspend", "launch 5"));
  EXPECT_EQ(tasks(guests), "RRSSPP");

  site.crash();
  EXPECT_EQ(act(Action::resume, guests, {}, kRoot), "0");
  EXPECT_THAT(warnings, testing::Contains(HasSubstr("only when its CPUs are free")));
}

TEST_F(Pools, ASuspendedGuestGetsTheFirstCpusThatComeFree) {
  add_nodes("chemistry");
  const std::string guests = ask("bea", tasks_of(6));
  const std::string own = ask("ana", job_of(2));
  pass(20min);
  end(guests + "_1");
  EXPECT_EQ(tasks(guests), "CRRSPP");
  end(own);
  EXPECT_EQ(tasks(guests), "CRRRRP");
  EXPECT_EQ(attempt(guests + "_4").suspended_for, 20min);
  EXPECT_EQ(attempt(guests + "_4").number, 1);
}

TEST_F(Pools, AGuestThatItsUserSuspendsStaysSoWhenItsCpusComeBack) {
  add_nodes("chemistry");
  const std::string guest = ask("bea", job_of(4));
  act(Action::suspend, guest, {}, kRoot);
  pass(13h);
  const std::string own = ask("ana", job_of(4));
  pass(1min);
  end(own);
  EXPECT_EQ(status(guest), "suspended");
  act(Action::resume, guest, {}, kRoot);
  EXPECT_EQ(status(guest), "running");
}

TEST_F(Pools, SuspensionFreesNoMemorySoForThatAGuestIsRequeued) {
  add_nodes("chemistry");
  const std::string large = ask("bea", with_memory(12, job_of(1)));
  const std::string small = ask("bea", with_memory(1, job_of(3)));
  const std::string own = ask("ana", with_memory(8, job_of(4)));
  EXPECT_EQ(status(own), "pending preempting");
  pass(1min);
  EXPECT_THAT(sent, ElementsAre("steer 1 stop"));
  stop(large);
  EXPECT_EQ(status(own), "running");
  EXPECT_EQ(status(small), "suspended");
}

TEST_F(Pools, AGuestSuspendedForTooLongRunsElsewhere) {
  add_nodes("chemistry");
  const std::string guest = ask("bea", job_of(4));
  ask("ana", job_of(4, 24h));
  add_nodes("default");
  pass(12h - 1s);
  EXPECT_EQ(status(guest), "suspended");
  pass(1s);
  stop(guest);
  EXPECT_EQ(nodes_of(guest), "default1");
}

TEST_F(Pools, PhysicsRequeuesAsManyGuestsAsItNeedsAfterTheirGrace) {
  add_nodes("physics", 2);
  const std::string guests = ask("bea", tasks_of(8));
  pass(30min);
  const std::string own = ask("eva", tasks_of(3, job_of(2)));
  EXPECT_THAT(why(own), HasSubstr("are making room for it, and have 5 min of grace left"));
  pass(5min - 1s);
  EXPECT_THAT(sent, testing::IsEmpty());
  pass(1s);
  EXPECT_EQ(sent.size(), 6U);
  for (const char* task : {"_1", "_2", "_3", "_4", "_5", "_6", "_7", "_8"}) {
    if (attempt(guests + task).orders.stop) stop(guests + task);
  }
  EXPECT_EQ(tasks(own), "RRR");
  EXPECT_EQ(std::ranges::count(tasks(guests), 'R'), 2);
  EXPECT_EQ(std::ranges::count(tasks(guests), 'P'), 6);
}

TEST_F(Pools, LostWorkIsNotChargedAndUsesNoRetry) {
  add_nodes("physics");
  const std::string guest = ask("bea", job_of(4, 10h));
  pass(2h);
  EXPECT_DOUBLE_EQ(cpu_hours_of("bea"), 8);
  const std::string own = ask("eva", job_of(4));
  pass(5min);
  stop(guest);
  EXPECT_EQ(cpu_hours_of("bea"), 0);
  EXPECT_EQ(cpu_hours_of("biology"), 0);
  end(own);
  EXPECT_EQ(attempt(guest).number, 2);
  EXPECT_EQ(attempt(guest).ready_time, site.stored(task_ref(guest).job).record.submit_time);
}

TEST_F(Pools, AGuestIsSparedIfTheOwnerFindsRoomOrItFinishesFirst) {
  add_nodes("physics");
  const std::string guest = ask("bea", job_of(4));
  const std::string own = ask("eva", job_of(4));
  pass(4min);
  add_nodes("default");
  EXPECT_EQ(nodes_of(own), "default1");
  pass(10min);
  EXPECT_FALSE(attempt(guest).orders.stop);

  ask("eva", job_of(4));
  pass(5min);
  ASSERT_TRUE(attempt(guest).orders.stop);
  end(guest);
  EXPECT_EQ(status(guest), "completed");
}

TEST_F(Pools, AnOwnerNeverDisturbsItsOwnOrMoreGuestsThanWouldHelp) {
  add_nodes("physics");
  const std::string colleague = ask("tom", job_of(2));
  const std::string guest = ask("bea", job_of(2, 10h));
  const std::string own = ask("eva", job_of(4));
  pass(30min);
  EXPECT_EQ(status(own), "pending resources");
  EXPECT_FALSE(attempt(guest).orders.stop);
  end(colleague);
  EXPECT_EQ(status(own), "pending preempting");
}

TEST_F(Pools, AJobThatMustNotRunTwiceIsNoGuestWhereGuestsAreRequeued) {
  add_nodes("physics");
  Terms once = job_of(4);
  once.requeue = false;
  const std::string job = ask("bea", once);
  EXPECT_THAT(explain(job).suggestions,
              ElementsAre("without --no-requeue it could be a guest in pool physics"));
  add_nodes("chemistry");
  EXPECT_EQ(status(ask("bea", with_memory(1, once))), "pending no_node");
  ask("ana", tasks_of(2, job_of(4, 24h)));
  pass(20h);
  EXPECT_EQ(status(job), "suspended");
  EXPECT_FALSE(attempt(job).orders.stop);
}

TEST_F(Pools, InformaticsTakesBackACardAndLeavesTheOtherGuest) {
  add_nodes("gpu", 1, {.gpus = {{"0", "A100"}, {"1", "T4"}}});
  const std::string on_a100 = ask("ana", {.request = {.gpus = 1}});
  const std::string on_t4 = ask("bea", {.request = {.gpus = 1}});
  const std::string own = ask("ida", {.request = {.gpus = 1, .gpu_type = "a100"}});
  pass(2min);
  EXPECT_FALSE(attempt(on_t4).orders.stop);
  stop(on_a100);
  EXPECT_THAT(attempt(own).gpu_ids, ElementsAre("0"));
}

Terms on_nodes(int nodes, int ranks, Seconds time = 1h) {
  return {.request = {.nodes = nodes, .ranks = ranks, .time = time}};
}

TEST_F(Pools, AJobWithSeveralNodesStaysInOnePoolOnNodesOfAlikeSpeed) {
  add_nodes("default", 1, {.speed = 1000});
  for (const int speed : {1000, 500, 950}) add_nodes("biology", 1, {.speed = speed});
  const std::string first = ask("ida", on_nodes(2, 7));
  EXPECT_EQ(nodes_of(first), "biology1,biology3");
  EXPECT_EQ(attempt(first).granted.cpus, 4);
  EXPECT_EQ(attempt(first).further.at(0).granted.cpus, 3);
  EXPECT_EQ(why(ask("ida", on_nodes(2, 4))),
            "waiting for 2 nodes of one pool to have room at once");
  EXPECT_THAT(ask("ida", on_nodes(4, 4)), HasSubstr("no pool has more than 3 that would do"));
}

TEST_F(Pools, UnlikeNodesWillDoWhereNoPoolHasEnoughAlike) {
  for (const int speed : {1000, 200, 500}) add_nodes("default", 1, {.speed = speed});
  EXPECT_EQ(nodes_of(ask("ida", on_nodes(2, 2))), "default1,default3");
}

TEST_F(Pools, RanksSpreadOverAsFewNodesAsHoldThem) {
  add_nodes("default", 4);
  Terms terms = with_memory(10, on_nodes(1, 10));
  terms.spread = Spread::memory_per_rank;
  const std::string job = ask("ida", terms);
  EXPECT_EQ(nodes_of(job), "default1,default2,default3");
  EXPECT_EQ(attempt(job).granted.memory_mib, 4 * kKiB);
}

TEST_F(Pools, RemovingOneOfAJobsNodesRequeuesIt) {
  add_nodes("default", 3);
  const std::string job = ask("ida", on_nodes(2, 8));
  apply(ControlNode{kRoot, NodeAction::remove, "default2", {.force = true}});
  stop(job);
  EXPECT_EQ(nodes_of(job), "default1,default3");
}

TEST_F(Pools, AJobWhoseFirstNodeIsGivenUpFreesItsOthers) {
  add_nodes("default", 3);
  const std::string job = ask("ida", on_nodes(2, 8));
  apply(NodeLeft{attempt(job).lead});
  pass(61min);
  EXPECT_EQ(nodes_of(job), "default2,default3");
}

TEST_F(Pools, NobodyWaitsForAGuestWhoseFirstNodeCannotBeTold) {
  add_nodes("physics", 3);
  const std::string other = ask("bea", job_of(4));
  pass(10min);
  const std::string wide = ask("bea", on_nodes(2, 8));
  apply(AttemptBegan{attempt(wide).lead, attempt(wide).id});
  apply(NodeLeft{attempt(wide).lead});
  const std::string own = ask("eva", job_of(4));
  pass(5min);
  stop(other);
  EXPECT_EQ(nodes_of(own), "physics1");
}

TEST_F(Pools, NodesWhosePreferencesCrossStartBothJobs) {
  add_nodes("default", 1, {.rank = "RequestCpus == 2"});
  add_nodes("default", 1, {.rank = "RequestCpus == 1"});
  std::vector<std::string> jobs;
  for (const int cpus : {1, 2}) {
    Terms terms = job_of(cpus);
    terms.request.rank = "Name == \"default" + std::to_string(cpus) + "\"";
    terms.begin = site.now + 1min;
    jobs.push_back(ask("ida", terms));
  }
  pass(1min);
  EXPECT_EQ(status(jobs[0]) + " " + status(jobs[1]), "running running");
}

TEST_F(Pools, AWideJobCollectsNodesWhileShortJobsBackfill) {
  add_nodes("default", 2);
  const std::string narrow = ask("ana", tasks_of(8, job_of(1, 10h)));
  const std::string wide = ask("ida", on_nodes(2, 8));
  const std::string lengthy = ask("ana", job_of(1, 20h));
  for (const char* task : {"_1", "_2", "_3", "_4", "_5", "_6", "_7"}) end(narrow + task);
  EXPECT_EQ(status(lengthy), "pending priority");
  const std::string brief = ask("ana", job_of(1, 1h));
  EXPECT_EQ(status(brief), "running");
  end(brief);
  end(narrow + "_8");
  EXPECT_EQ(status(wide), "running");
}

TEST_F(Pools, AJobThatHasCollectedItsCpusIsNotPassedAtTheLastMoment) {
  add_nodes("default");
  const std::string blocker = ask("ana", job_of(3, 1h));
  const std::string wide = ask("ana", job_of(4, 24h));
  pass(30min);
  const std::string shorter = ask("ana", job_of(4, 1h));
  pass(30min);
  end(blocker);
  EXPECT_EQ(status(wide) + " " + status(shorter), "running pending resources");
}

TEST_F(Pools, AReservationTimesOutAndComesBackForLonger) {
  add_nodes("default");
  const std::string endless = ask("ana", job_of(1, 14 * 24h));
  const std::string wide = ask("ida", job_of(4));
  pass(3h);
  const std::string other = ask("ana", job_of(1, 14 * 24h));
  pass(45h - 1s);
  EXPECT_EQ(status(other), "pending priority");
  pass(1s);
  EXPECT_EQ(status(other), "running");
  EXPECT_THAT(explain(wide).details,
              testing::Contains("room was kept for it for too long, and is kept again in 12 h"));

  pass(12h);
  const std::string third = ask("ana", job_of(1, 14 * 24h));
  pass(95h);
  EXPECT_EQ(status(third), "pending priority");
  end(endless);
  end(other);
  EXPECT_EQ(status(wide), "running");
}

}  // namespace
}  // namespace sheaf::core
