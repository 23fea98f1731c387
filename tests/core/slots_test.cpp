// An accepted reservation is binding: what that means for its own jobs, and for the others.
#include <random>

#include "core/booking.h"
#include "core/node_views.h"
#include "sched/forecast.h"

namespace sheaf::core {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Slots = Booking;

class Disciplines : public Booking, public testing::WithParamInterface<Discipline> {};
INSTANTIATE_TEST_SUITE_P(Slots, Disciplines,
                         testing::Values(Discipline::fcfs, Discipline::easy,
                                         Discipline::conservative, Discipline::balanced));

TEST_P(Disciplines, OnlyWhatEndsInTimeOrFitsBesideItStarts) {
  set_policy({.discipline = GetParam()});
  // A history of short runs, which must not be trusted here.
  for (int run = 0; run < 12; ++run) end(submit(sized(2, 2h), kBob));
  const std::string id = reserve(wish(3, 1h, t0 + 1h));
  const std::string beside = submit(sized(1, 10h), kBob);
  const std::string in_time = submit(sized(1, 1h), kBob);
  const std::string too_long = submit(sized(2, 2h), kBob);
  const std::string own = submit(sized(3, 1h, id));
  EXPECT_EQ(status(beside) + status(in_time), "runningrunning");
  EXPECT_EQ(status(too_long), "pending reservation");
  EXPECT_EQ(why(too_long),
            "the room on node n1 is kept for reservation 1, which begins 1 h from now");
  const sched::Forecast starts =
      sched::forecast(sched::copy_for_forecast(site.state), site.state.counters.attempt, site.now);
  EXPECT_EQ(starts.at(task_ref(own).job), t0 + 1h);
  EXPECT_EQ(starts.at(task_ref(too_long).job), t0 + 2h);

  restart();
  run_to(1h);
  end(in_time, Reason::time_limit);
  EXPECT_EQ(attempt(own).start_time, t0 + 1h);
  EXPECT_FALSE(attempt(beside).orders.stop);
  end(own);
  EXPECT_EQ(status(too_long), "pending reservation");
  cancel(id);
  EXPECT_EQ(status(too_long), "running");
}

// Every job takes all of its limit, and ignores a first request to stop.
TEST_P(Disciplines, WhateverElseComesEachReservedJobStartsOnTime) {
  set_policy({.discipline = GetParam(), .reservations = {.max_count = 100}});
  join(NodeId{2}, node_spec(NodeId{2}), {.domain = "site"});
  std::mt19937 random(raw(GetParam()));
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  std::map<std::string, Instant> promised;
  int cleared = 0;
  for (Instant arrival = t0; site.now < t0 + 8h || !site.state.slots().empty();) {
    if (site.now >= arrival && site.now < t0 + 8h) {
      arrival += 1min * up_to(20);
      const int cpus = up_to(4);
      Terms terms = sized(cpus, 10min * up_to(6));
      if (up_to(4) == 1) terms.request.gpus = up_to(2);
      if (up_to(4) == 1) terms.request.memory_mib = 200 * up_to(5);
      if (up_to(3) > 1) {
        if (up_to(4) == 1) terms.request.time.reset();
        submit(terms, kBob);
      } else {
        terms.reservation = reserve({.parts = {{terms}}, .begin = site.now + 1min * up_to(90)});
        const Instant start = negotiated.start_time.value_or(Instant{});
        promised[submit(terms)] = start;
      }
    }
    Instant next = next_alarm(site.state).value_or(site.now + 1h);
    if (arrival > site.now) next = std::min(next, arrival);
    for (const auto& [id, running] : std::map(site.state.attempts)) {
      const Instant limit = running.start_time + running.request.time.value_or(3h);
      const std::string job = TaskRef{running.job}.text();
      if (limit > site.now && !running.orders.kill) {
        next = std::min(next, limit);
        continue;
      }
      cleared += running.orders.kill ? 1 : 0;
      if (const auto promise = promised.extract(job)) {
        EXPECT_GE(running.start_time, promise.mapped());
        EXPECT_LE(running.start_time, promise.mapped() + 2s) << job;
      }
      // A reserved job is stopped at its reservation's end, which is its limit too.
      EXPECT_TRUE(!running.orders.stop || !running.request.time || site.now >= limit)
          << job << " was stopped within its limit";
      end(job, running.orders.kill ? std::optional(Reason::cancelled) : std::nullopt);
      next = site.now;
    }
    wait(std::max(next, site.now) - site.now);
  }
  EXPECT_LE(promised.size(), site.state.attempts.size());
  EXPECT_GT(site.state.counters.reservation, ReservationId{5}) << cleared;
}

TEST_F(Slots, JobsWithNoLimitAreRequeuedButNoMoreThanNeedBe) {
  const std::string oldest = submit(sized(2, std::nullopt), kBob);
  const std::string id = reserve(wish(1, 1h, t0 + 1h));
  const std::string young = submit(sized(1, std::nullopt), kBob);
  const std::string youngest = submit(sized(1, std::nullopt), kBob);
  const std::string own = submit(sized(1, 1h, id));
  run_to(1h - 16s);
  EXPECT_FALSE(attempt(youngest).orders.stop);
  run_to(1h - 15s);
  EXPECT_THAT(sent, ElementsAre("steer 3 stop"));
  EXPECT_FALSE(attempt(youngest).orders.kill);
  run_to(1h + 500ms);
  EXPECT_TRUE(attempt(youngest).orders.kill) << "it has ignored the signal";
  end(youngest, Reason::cancelled);
  EXPECT_EQ(status(own) + status(oldest) + status(young), "runningrunningrunning");
  EXPECT_EQ(status(youngest), "pending resources");
}

TEST_F(Slots, ItsJobsShareItAndEndWithIt) {
  ReservationRequest request = wish(2, 1h, t0 + 1h);
  request.parts[0].terms.request.gpus = 1;
  const std::string id = reserve(request);
  EXPECT_THAT(submit(sized(3, 1min, id)), HasSubstr("but reservation 1 has 2 CPUs"));
  EXPECT_THAT(submit(sized(1, 2h, id)), HasSubstr("but reservation 1 has"));
  EXPECT_THAT(submit(sized(1, 1min, id), kBob), HasSubstr("is not for bob"));
  Terms card = sized(1, 5h);
  card.request.gpus = 1;
  const std::string outsider = submit(card, kBob);
  const std::string sweep = array(5, sized(1, 40min, id));
  run_to(1h);
  EXPECT_EQ(tasks(sweep), "RRPPP");
  EXPECT_EQ(why(sweep + "_3"), "waiting for other jobs in reservation 1 to end");
  run_to(90min);
  end(sweep + "_1");
  EXPECT_EQ(attempt(sweep + "_3").request.time, 30min);
  run_to(101min);
  end(sweep + "_2");
  EXPECT_THAT(why(sweep + "_4"), HasSubstr("less than half of its time limit"));
  card.reservation = id;
  card.request.time.reset();
  const std::string last = submit(card);
  EXPECT_EQ(attempt(last).request.time, 19min);
  EXPECT_NE(attempt(last).gpu_ids, attempt(outsider).gpu_ids);
  run_to(2h);
  EXPECT_EQ(tasks(sweep), "CCRRP") << "what is left takes its turn like any other";
}

TEST_F(Slots, NeitherLimitsNorADeadlineQueueKeepItsJobFromIt) {
  const std::string id = reserve(wish(2, 1h, t0 + 1h));
  Policy policy{.user_limits = {.running = 1}};
  policy.queues.push_back(
      {.name = "urgent", .automatic = false, .preempt = {Reclaim::requeue, 0s}});
  set_policy(policy);
  submit(sized(1, 5h));
  const std::string own = submit(sized(2, 1h, id));
  run_to(1h);
  EXPECT_EQ(status(own), "running");
  Terms urgent = sized(4, 1h);
  urgent.queue = "urgent";
  submit(urgent, kBob);
  EXPECT_FALSE(attempt(own).orders.stop);
}

TEST_F(Slots, CancellingUnderARunningJobIsNoWayRoundALimit) {
  set_policy({.user_limits = {.cpus = 1}});
  reserve(wish(1, 1h));
  submit(sized(1, std::nullopt, "1"));
  run_to(1min);
  EXPECT_THAT(act(Action::update, "1", {.amendment = {.time = 5h}}),
              testing::HasSubstr("ends with reservation 1"));
  cancel("1");
  reserve(wish(1, 1h));
  EXPECT_EQ(negotiated.start_time, t0 + 1h + 1s);
}

TEST_F(Slots, ItsJobsAreInItsQueueAndKeepToThatQueuesInteractiveHours) {
  Policy policy{.queues = {{.name = "first"}, {.name = "second"}}};
  policy.queues[0].interactive_hours.from = t0 + 2h;
  set_policy(policy);
  reserve(wish(1, 1h));
  Terms terms = sized(1, 1h, "1");
  terms.queue = "second";
  EXPECT_EQ(submit(terms), "1");
  EXPECT_EQ(site.stored(JobId{1}).terms.queue, "first");
  terms.request.interactive = true;
  EXPECT_THAT(submit(terms), testing::HasSubstr("takes interactive jobs only"));
  terms.reservation = reserve(wish(1, 1h, t0 + 3h));
  EXPECT_EQ(submit(terms), "2");
}

TEST_F(Slots, ItsUserPaysForTheWorkThatItUndoes) {
  submit(sized(4, std::nullopt), kBob);
  wait(10h);
  reserve(wish(1, 1s, site.now));
  cancel("1");
  const Snapshot stored = site.disk.store.load(site.now).value().snapshot;
  ASSERT_EQ(stored.usage.size(), 1U);
  EXPECT_EQ(stored.usage[0].user, "ann");
  EXPECT_NEAR(stored.usage[0].elsewhere, 4 * 36'000, 1);
}

TEST_F(Slots, JobsStartWithTheirOwnPartnersOrNotAtAll) {
  reserve({.parts = {{sized(2, 1h)}, {sized(2, 1h)}}, .starts = {t0 + 1min}});
  for (const char* part : {"1.1", "1.2"}) submit(sized(1, 1h, part));
  act(Action::cancel, "1");
  for (const char* part : {"1.1", "1.2"}) submit(sized(1, 1h, part));
  run_to(1min);
  for (const char* job : {"2", "3", "4"})
    apply(AttemptMustered{kNode, {attempt(job).id, {{.node = "n1"}}}});
  EXPECT_THAT(attempt("3").companions, testing::ElementsAre(attempt("3").id, attempt("4").id));
  run_to(2min);
  end("2", Reason::cancelled);
  EXPECT_EQ(status("2"), "failed reservation");
  EXPECT_EQ(why("2"), "part 1 has no job left to start with it");
  EXPECT_EQ(status("4"), "running");
}

TEST_F(Slots, ANodeThatComesBackSmallerIsReplaced) {
  reserve(wish(4, 1h, t0 + 1h));
  join(NodeId{2}, node_spec(NodeId{2}), {.domain = "site"});
  NodeSpec smaller = node_spec(kNode);
  smaller.cpus = 2;
  join(kNode, smaller, kLocal);
  run_to(1min);
  EXPECT_TRUE(site.state.slots().begin()->second.has(NodeId{2}));
}

TEST_F(Slots, AHeldJobDoesNotKeepOneFromBeingReleased) {
  reserve(wish(1, 1h));
  Terms terms = sized(1, 1h, "1");
  terms.hold = true;
  submit(terms);
  run_to(16min);
  EXPECT_TRUE(site.state.slots().empty());
}

TEST_F(Slots, AFailedNodeIsReplaced) {
  const auto nodes = [&] { return site.state.reservations.live.begin()->second.parts[0].grant; };
  const std::string id = reserve(wish(4, 1h, t0 + 1h));
  for (const NodeId node : {NodeId{2}, NodeId{3}}) join(node, node_spec(node), {.domain = "site"});
  const std::string own = submit(sized(4, 1h, id));
  const std::string busy = submit(sized(4, 5h), kBob);
  apply(NodeLeft{kNode});
  run_to(59s);
  EXPECT_THAT(nodes().nodes, ElementsAre("n1")) << "it may only be restarting";
  run_to(60s);
  EXPECT_THAT(nodes().nodes, ElementsAre("n3"));
  EXPECT_EQ(node_views(site.state, site.now).at(2).reservations.at(0).id, id);

  apply(ControlNode{kRoot, NodeAction::drain, "n3"});
  run_to(30min);
  EXPECT_THAT(nodes().trouble.value_or(""), HasSubstr("no other can take its place"));
  run_to(1h - 14s);
  EXPECT_TRUE(attempt(busy).orders.stop) << "at the last, even a job with a limit makes room";
  end(busy, Reason::cancelled);
  run_to(1h);
  EXPECT_EQ(attempt(own).lead, NodeId{2});
  EXPECT_FALSE(nodes().trouble);
}

TEST_F(Slots, InputsAreStagedAheadWithoutTakingRoom) {
  const std::string id = reserve(wish(4, 1h, t0 + 1h));
  const std::string full = submit(sized(4, 1h), kBob);
  Terms terms = sized(4, 1h, id);
  terms.request.portable = true;
  terms.request.inputs_mib = 600;
  const std::string own = submit(terms);
  run_to(40min - 1s);
  EXPECT_EQ(site.state.attempts.size(), 1U);
  run_to(40min);
  EXPECT_THAT(sent, ElementsAre("launch 2"));
  apply(AttemptEnded{kNode, {AttemptId{2}, {.exit_code = 0}}});
  EXPECT_THAT(sent, Not(Contains("launch 3")));
  EXPECT_EQ(status(own), "pending reservation");
  run_to(1h);
  end(full);
  EXPECT_EQ(attempt(own).number, 1);
  wait(5s);
  apply(AttemptBegan{kNode, attempt(own).id});
  EXPECT_EQ(attempt(own).orders.time_limit, 1h - 5s);
}

TEST_F(Slots, AUserCannotSetWhatTheSiteDoes) {
  reserve(wish(4, 1h), kBob);
  wait(1s);
  Terms terms = sized(1, 1min);
  terms.slot = SlotKey{.reservation = ReservationId{1}};
  terms.company = Company{1, 0, 2};
  const Terms taken = site.state.jobs.at(task_ref(submit(terms)).job).terms;
  EXPECT_FALSE(taken.slot || taken.company);
  EXPECT_TRUE(site.state.attempts.empty());
}

}  // namespace
}  // namespace sheaf::core
