// Asking one site for a reservation: what it offers, what it refuses, and what that costs.
#include "core/booking.h"
#include "core/reservation_views.h"

namespace sheaf::core {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

using Reserving = Booking;

TEST_F(Reserving, GivesTheFirstStartThatLimitsAllow) {
  submit(sized(3, 1h));
  EXPECT_EQ(reserve(wish(1, 2h)), "1");
  EXPECT_EQ(negotiated.start_time, t0 + 1s);
  EXPECT_EQ(reserve(wish(2, 2h)), "2");
  EXPECT_EQ(negotiated.start_time, t0 + 1h);
  EXPECT_EQ(reserve(wish(4, 1h)), "3");
  EXPECT_EQ(negotiated.start_time, t0 + 3h);
  EXPECT_THAT(negotiated.parts.at(0).nodes, ElementsAre("n1"));
}

TEST_F(Reserving, OfTwoWhoWantOneSlotTheSecondIsToldTheNearest) {
  EXPECT_EQ(reserve(wish(4, 2h, t0 + 5h)), "1");
  EXPECT_EQ(reserve(wish(1, 1h, t0 + 6h), kBob), "it cannot be had at that time");
  EXPECT_EQ(negotiated.nearest.at(0).start_time, t0 + 7h);
  reserve(wish(1, 1h, t0 + 4h + 10min), kBob);
  EXPECT_EQ(negotiated.nearest.at(0).start_time, t0 + 4h) << "just before is nearer";
  EXPECT_EQ(site.state.slots().size(), 1U);
}

TEST_F(Reserving, KeepsToAWindowOrADeadline) {
  reserve(wish(4, 2h, t0 + 1h));
  ReservationRequest request = wish(4, 90min);
  request.deadline = t0 + 4h;
  EXPECT_EQ(reserve(request), "it cannot be had by its deadline");
  EXPECT_EQ(negotiated.nearest.at(0).end_time, t0 + 4h + 30min);
  request.begin = t0 + 2h;
  request.deadline = t0 + 5h;
  EXPECT_EQ(reserve(request), "3");
  EXPECT_EQ(negotiated.start_time, t0 + 3h);
}

TEST_F(Reserving, AnOfferIsHeldUntilItIsAcceptedOrLapses) {
  ReservationRequest request = wish(4, 1h, t0 + 1h);
  request.accept = false;
  reserve(request);
  EXPECT_EQ(negotiated.state, ReservationState::offered);
  EXPECT_EQ(negotiated.lapse_time, t0 + 30s);
  EXPECT_EQ(reserve(wish(1, 1h, t0 + 1h), kBob), "it cannot be had at that time");
  EXPECT_THAT(submit(sized(1, 1min, "1")), HasSubstr("has not been accepted"));
  const std::string kept_out = submit(sized(1, 2h), kBob);
  EXPECT_THAT(why(kept_out), HasSubstr("an offer of reservation 1"));
  run_to(30s);
  EXPECT_EQ(status(kept_out), "running");
  EXPECT_THAT(apply(ControlReservation{kAnn, "1", true}), HasSubstr("lapsed"));

  request.parts[0].terms.request.cpus_per_rank = 3;
  const std::string id = reserve(request);
  EXPECT_THAT(apply(ControlReservation{kBob, id, true}), HasSubstr("belongs to ann"));
  apply(ControlReservation{kAnn, id, true});
  EXPECT_EQ(negotiated.state, ReservationState::confirmed);
  run_to(10min);
  EXPECT_EQ(site.state.slots().size(), 1U);
}

TEST_F(Reserving, RefusesWhatMakesNoSense) {
  EXPECT_THAT(reserve(wish(5, 1h)), HasSubstr("asks for 5 CPUs, but node n1 has 4"));
  EXPECT_THAT(reserve(wish(1, 1h, t0 - 1h)), HasSubstr("its start was 1 h ago"));
  EXPECT_THAT(reserve({.parts = {{sized(1, std::nullopt)}}}), HasSubstr("needs a length"));
  ReservationRequest request = wish(1, 1h);
  request.name = "demo";
  const std::string id = reserve(request);
  EXPECT_THAT(reserve(request), HasSubstr("is called demo already"));
  request.kind = ReservationKind::maintenance;
  EXPECT_THAT(reserve(request), HasSubstr("only an administrator"));
  EXPECT_THAT(cancel(id, kBob), HasSubstr("belongs to ann"));
  EXPECT_THAT(cancel("nosuch"), HasSubstr("there is no reservation"));
  Terms stubborn = sized(1, std::nullopt);
  stubborn.requeue = false;
  submit(stubborn);
  EXPECT_THAT(reserve(wish(4, 1h)), HasSubstr("jobs with no time limit"));
}

TEST_F(Reserving, EachUserHasLimits) {
  limit({.users = {{"ann", "bob"}},
         .max_count = 2,
         .max_cpu_hours = 10,
         .max_time = 4h,
         .max_ahead = 24h,
         .min_notice = 10min});
  EXPECT_THAT(reserve(wish(1, 1h), kRoot), HasSubstr("root may not reserve here"));
  EXPECT_THAT(reserve(wish(1, 5h)), HasSubstr("may last 4 h"));
  EXPECT_THAT(reserve(wish(1, 1h, t0 + 25h)), HasSubstr("ahead at most"));
  const std::string first = reserve(wish(2, 4h));
  EXPECT_EQ(negotiated.start_time, t0 + 10min);
  EXPECT_EQ(reserve(wish(1, 3h)), "ann may have 10 CPU hours reserved, and this would make 11");
  reserve(wish(1, 1h));
  EXPECT_THAT(reserve(wish(1, 1h)), HasSubstr("ann may have 2 reservations at once"));
  reserve(wish(1, 3h), kBob);
  EXPECT_EQ(negotiated.state, ReservationState::confirmed);
  cancel(first);
  reserve(wish(1, 3h));
  EXPECT_EQ(negotiated.state, ReservationState::confirmed);
}

TEST_F(Reserving, IsNoWayRoundAQueueALimitOrAnOwner) {
  Policy policy{.user_limits = {.cpus = 2}};
  policy.queues[0].hours.from = t0 + 2h;
  set_policy(policy);
  reserve(wish(2, 1h));
  EXPECT_EQ(negotiated.start_time, t0 + 2h);
  reserve(wish(1, 1h));
  EXPECT_EQ(negotiated.start_time, t0 + 3h);
  EXPECT_THAT(reserve(wish(3, 1h)), HasSubstr("user ann may have 2 CPUs"));
  set_policy({.groups = {{.name = "lab", .members = {"bob"}}}, .pools = {{"default", "lab"}}});
  EXPECT_THAT(reserve(wish(1, 1h)), HasSubstr("only its owners"));
  reserve(wish(1, 1h), kBob);
  EXPECT_EQ(negotiated.state, ReservationState::confirmed);
}

TEST_F(Reserving, IsChargedOnceWhetherUsedOrNot) {
  const auto cpu_hours = [&] { return site.state.shares().tree(site.now).back().usage_cpu_hours; };
  cancel(reserve(wish(4, 1h, t0 + 30min)));
  limit({.unused = 2h});
  const std::string id = reserve(wish(4, 1h, t0 + 1h));
  const std::string job = submit(sized(2, 30min, id));
  run_to(90min);
  end(job);
  EXPECT_NEAR(cpu_hours(), 1, 0.01);
  run_to(2h);
  EXPECT_NEAR(cpu_hours(), 4, 0.02);
  EXPECT_TRUE(site.state.slots().empty() && site.state.reservations.live.empty());
}

TEST_F(Reserving, IsReleasedIfUnused) {
  const std::string id = reserve(wish(4, 5h, t0 + 1h));
  const std::string own = submit(sized(1, 1h, id));
  const std::string other = submit(sized(4, 2h), kBob);
  run_to(90min);
  end(own);
  run_to(104min);
  EXPECT_EQ(status(other), "pending reservation");
  run_to(105min);
  EXPECT_EQ(status(other), "running");
  const auto ended = site.disk.read(
      [](store::Reader& reader) { return reader.ended_reservations(ReservationId{1}, 1); });
  EXPECT_EQ(ended.at(0).state, ReservationState::released);
}

TEST_F(Reserving, MaintenanceEmptiesItsNodes) {
  join(NodeId{2}, node_spec(NodeId{2}), {.domain = "site"});
  const std::string longer = submit(sized(1, 3h));
  ReservationRequest request = wish(1, 1h, t0 + 1h);
  request.kind = ReservationKind::maintenance;
  EXPECT_EQ(reserve(request, kRoot), "it cannot be had at that time");
  EXPECT_EQ(negotiated.nearest.at(0).start_time, t0 + 3h);
  request.force = true;
  const std::string id = reserve(request, kRoot);
  EXPECT_THAT(negotiated.parts.at(0).nodes, ElementsAre("n1", "n2"));
  EXPECT_THAT(why(submit(sized(1, 2h))), HasSubstr("kept for maintenance"));
  EXPECT_THAT(submit(sized(1, 1min, id)), HasSubstr("is not for ann"));
  run_to(1h - 15s);
  end(longer, Reason::cancelled);
  run_to(2h - 1s);
  EXPECT_EQ(status(longer), "pending reservation");
  run_to(2h);
  EXPECT_EQ(status(longer), "running");
}

TEST_F(Reserving, AClassComesBackForItsStudents) {
  reserve(wish(4, 1h, t0 + 25h));
  ReservationRequest request = wish(4, 2h);
  request.name = "course";
  request.kind = ReservationKind::shared;
  request.users = {"bob"};
  request.starts = {t0 + 1h, t0 + 25h, t0 + 48h};
  EXPECT_EQ(reserve(request, kRoot), "it cannot be had at that time");
  EXPECT_EQ(negotiated.nearest.at(0).start_time, t0 + 2h);
  cancel("1");
  reserve(request, kRoot);
  EXPECT_EQ(negotiated.parts.at(0).times, 3);
  EXPECT_THAT(submit(sized(1, 1h, "course")), HasSubstr("is not for ann"));
  EXPECT_EQ(reserve(wish(1, 1h, t0 + 49h)), "it cannot be had at that time");

  run_to(3h);
  const std::string exercise = submit(sized(4, 1h, "course"), kBob);
  const std::string between = submit(sized(4, 22h));
  EXPECT_EQ(why(exercise), "waiting for reservation 3, which begins 22 h from now");
  EXPECT_EQ(status(between), "running");
  restart();
  run_to(25h);
  end(between);
  EXPECT_EQ(status(exercise), "running");
  EXPECT_EQ(reservation_views(site.state, site.now).at(0).parts.at(0).times, 2);
}

class InEngines : public Booking {
 protected:
  void front(EngineKind kind = EngineKind::slurm, PilotTerms pilots = {}) {
    apply(ControlNode{kRoot, NodeAction::drain, "n1"});
    apply(SetEngines{{EngineTerms{{"big"}, kind, 100, pilots}}});
    big = site.state.engine_named("big");
    poll();
  }
  void poll() { apply(EnginePolled{big, engine_report(site.now)}); }
  void answer(Result<std::string> id) {
    const sched::Slot& slot = site.state.slots().begin()->second;
    apply(EngineReserved{slot.key, slot.ticket, slot.phase, std::move(id)});
  }

  NodeId big{};
};

TEST_F(InEngines, TheEngineMakesItAndGetsItsJobsAhead) {
  front();
  reserve(wish(1, 1h, t0 + 1h));
  EXPECT_THAT(sent, Contains("reserve"));
  EXPECT_TRUE(site.state.reservations.live.empty());
  answer("theirs");
  EXPECT_EQ(negotiated.parts.at(0).engine_reservation, "theirs");
  EXPECT_EQ(negotiated.parts.at(0).each.cpus, 4) << "Slurm reserves whole nodes";

  const std::string job = submit(sized(2, std::nullopt, "1"));
  EXPECT_EQ(attempt(job).lead, big);
  EXPECT_EQ(attempt(job).request.time, 1h);
  EXPECT_EQ(explain(job).expected_start_time, t0 + 1h);
  cancel("1");
  EXPECT_THAT(sent, testing::Not(Contains("release"))) << "it still has a job in it";
  apply(AttemptEnded{big, {attempt(job).id, {.reason = Reason::withdrawn}}});
  EXPECT_THAT(sent, Contains("release"));
  answer(invalid("it is in use"));
  wait(5s);
  EXPECT_THAT(sent, Contains("release"));
  answer("");
  EXPECT_TRUE(site.state.slots().empty());
}

TEST_F(InEngines, ARefusalOrACrashLeavesNothingThere) {
  front();
  reserve(wish(1, 1h, t0 + 1h));
  answer(invalid("permission denied"));
  EXPECT_EQ(negotiated.message, "engine big refuses it: permission denied");
  EXPECT_TRUE(site.state.slots().empty());

  reserve(wish(1, 1h, t0 + 1h));
  restart();
  apply(SetEngines{{EngineTerms{{"big"}}}});
  wait(5s);
  EXPECT_THAT(sent, Contains("release"));
}

TEST_F(InEngines, AnInteractiveJobGoesOnlyThroughAPilot) {
  front();
  Terms terms = sized(2, 3h);
  terms.request.interactive = true;
  terms.requeue = false;
  const std::string job = submit(terms);
  poll();
  EXPECT_THAT(why(job), HasSubstr("only under a pilot, but its `pilots` setting allows none"));
  front(EngineKind::slurm, {.most = 2});
  poll();
  EXPECT_TRUE(site.state.attempts.empty());
  std::vector<NodeRecord> pilots;
  for (const auto& [id, host] : site.state.hosts) {
    if (host.pilot) pilots.push_back(host);
  }
  ASSERT_EQ(pilots.size(), 1U);
  const NodeRecord& pilot = pilots[0];
  const Request own = pilot.pilot.value_or(Pilot{}).request;
  EXPECT_EQ(own.cpus(), 2);
  apply(NodeJoined{pilot.id, {.spec = pilot.spec, .time_left = own.time}, pilot.enrolment});
  EXPECT_EQ(attempt(job).lead, pilot.id);
}

TEST_F(Reserving, AQueueMayForbidInteractiveJobsOrKeepThemToItsHours) {
  Terms terms = sized(4, 1h);
  terms.request.interactive = true;
  Queue day{.name = "day"};
  for (int at = 0; at < 7; ++at)
    day.interactive_hours.windows.push_back({at * 1440 + 480, at * 1440 + 1080});
  day.interactive_hours.text = {"08:00-18:00"};
  set_policy({.queues = {{.name = "batch", .interactive = false}, day}});
  // The clock starts at 08:00.
  run_to(9h + 30min);
  const std::string first = submit(terms);
  const std::string second = submit(terms);
  EXPECT_EQ(attempt(first).queue, "day");
  run_to(10h + 15min);
  end(first);
  EXPECT_EQ(status(second), "pending queue_closed");
  EXPECT_THAT(submit(terms), HasSubstr("queue day takes interactive jobs only 08:00-18:00"));
  terms.queue = "batch";
  EXPECT_EQ(submit(terms), "invalid: queue batch takes no interactive jobs");
  EXPECT_EQ(status(submit(sized(4, 1min))), "running");
}

}  // namespace
}  // namespace sheaf::core
