// Reservations at peers, and those with several parts. Seeds are as in faults_test.cpp.
#include <random>

#include "core/booking.h"
#include "core/explain.h"
#include "core/model_grid.h"

namespace sheaf::core {
namespace {

using testing::Contains;
using testing::HasSubstr;

PartRequest part_at(std::string_view site, int cpus, Seconds length) {
  PartRequest part{sized(cpus, length)};
  if (!site.empty()) part.terms.request.sites.only = {std::string(site)};
  return part;
}

class Talks : public testing::Test {
 protected:
  ReservationView ask(char home, const Input& input, std::string_view down = "") {
    const std::string id = grid.apply(home, input).value().reservation;
    grid.answers.erase({home, id});
    grid.settle(down);
    const auto answer = grid.answers.find({home, id});
    return answer == grid.answers.end() ? ReservationView{.id = "unanswered"} : answer->second;
  }
  Result<Reply> enter(char home, Terms terms, bool portable = true) {
    terms.request.portable = portable;
    auto reply = grid.apply(home, submitting(kAnn, std::move(terms)));
    grid.settle();
    return reply;
  }
  void fill(char site, Seconds time) { ASSERT_TRUE(enter(site, sized(4, time), false)); }
  void go_to(Duration time, std::string_view down = "") {
    grid.pass_time(t0 + time - grid.site('a').now);
    grid.settle(down);
  }
  std::string holders() {
    std::string sites;
    for (const char site : grid.names()) sites.append(grid.site(site).state.slots().size(), site);
    return sites;
  }

  ModelGrid grid{{"ab", "bc", "ac"}};
  const Instant t0 = grid.site('a').now;
};

TEST_F(Talks, TheEarliestOfferIsTakenAndItsJobGoesThereAhead) {
  fill('a', 3h);
  fill('b', 2h);
  fill('c', 1h);
  const ReservationView view = ask('a', by(kAnn, wish(4, 1h)));
  EXPECT_EQ(view.parts.at(0).site, "c");
  EXPECT_EQ(view.start_time, t0 + 1h);
  EXPECT_EQ(holders(), "c");
  EXPECT_THAT(enter('a', sized(4, 1h, "1"), false).error().message,
              HasSubstr("only a portable job"));
  const JobId job = enter('a', sized(4, 1h, "1")).value().job;
  const JobId local = enter('c', sized(4, 1h), false).value().job;
  const SiteState& home = grid.site('a').state;
  const Explanation why = explain_wait(home, home.jobs.at(job), {}, t0);
  EXPECT_THAT(why.message, HasSubstr("queued at site c"));
  EXPECT_EQ(why.expected_start_time, t0 + 1h);

  for (const char site : {'a', 'c'}) grid.crash(site);
  go_to(1h, "a");
  grid.end_one('c');
  grid.settle("a");
  EXPECT_EQ(grid.launches('a', job), "c") << "although its home is away";
  EXPECT_EQ(grid.launches('c', local), "");
}

TEST_F(Talks, TheUserMayChooseAndTheRestAreLetGo) {
  ReservationRequest request = wish(4, 1h, t0 + 1h);
  request.accept = false;
  EXPECT_EQ(ask('a', by(kAnn, request)).offers.size(), 3U);
  EXPECT_EQ(holders(), "abc");
  EXPECT_EQ(ask('a', ControlReservation{kAnn, "1", true, "b"}).parts.at(0).site, "b");
  EXPECT_EQ(holders(), "b");
  EXPECT_EQ(ask('a', by(kAnn, request)).offers.size(), 2U);
  go_to(30s, "abc");
  EXPECT_EQ(holders(), "b") << "each lapses by itself";
}

TEST_F(Talks, APeersPolicyApplies) {
  const auto at_b = [&](PeerPolicy peer, int cpus) {
    peer.name = "a";
    grid.set_policy('b', {.peers = {peer}});
    grid.settle();
    return ask('a', by(kAnn, {.parts = {part_at("b", cpus, 1h)}}));
  };
  EXPECT_EQ(at_b({.reserve = false}, 1).message, "site b: it takes no reservations from this site");
  EXPECT_EQ(at_b({.users = {{"bob"}}}, 1).message, "site b: it is not open to ann");
  EXPECT_THAT(at_b({.limits = {.cpus = 2}}, 3).message.value_or(""), HasSubstr("may have 2 CPUs"));
  EXPECT_EQ(at_b({.hours = {.from = t0 + 20h}}, 1).start_time, t0 + 20h);
  fill('b', 1h);
  fill('b', 2h);
  EXPECT_EQ(at_b({}, 4).start_time, t0 + 3h) << "after the site's own waiting job";
  EXPECT_EQ(at_b({.share = Sharing::equal}, 4).start_time, t0 + 1h);
  at_b({.share = Sharing::none}, 1);
  EXPECT_EQ(holders(), "");
  EXPECT_TRUE(grid.site('a').state.reservations.live.empty());
}

TEST_F(Talks, PartsGetTheEarliestCommonSlotOrNothing) {
  fill('b', 1h);
  ask('a', by(kBob, {.parts = {part_at("a", 4, 1h)}, .starts = {t0 + 90min}}));
  ReservationRequest request{.parts = {part_at("a", 4, 1h), part_at("b", 4, 1h)},
                             .deadline = t0 + 3h};
  const ReservationView refused = ask('a', by(kAnn, request));
  EXPECT_EQ(refused.state, ReservationState::refused);
  EXPECT_EQ(refused.nearest.at(1).start_time, t0 + 150min);
  EXPECT_EQ(holders(), "a");

  request.deadline.reset();
  const ReservationView view = ask('a', by(kAnn, request));
  for (const SlotView& part : view.parts) EXPECT_EQ(part.start_time, t0 + 150min);
  EXPECT_EQ(holders(), "aab");
  EXPECT_THAT(enter('a', sized(1, 1h, "3")).error().message, HasSubstr("has 2 parts"));
  Terms unsaid = sized(1, std::nullopt, "3.2");
  unsaid.cpus_unsaid = true;
  const JobId second = enter('a', unsaid).value().job;
  const Terms& visitor = grid.site('b').state.jobs.open().rbegin()->second.terms;
  EXPECT_EQ(visitor.company, (Company{raw(second), 1, 2}));
  EXPECT_EQ(visitor.request.cpus(), 4);

  ask('b', ControlReservation{kRoot, "3@a"});
  EXPECT_EQ(holders(), "a") << "its other part goes with it";
  EXPECT_EQ(grid.site('a').stored(second).record.standing.reason, Reason::reservation);
}

TEST_F(Talks, AJobKeepsToItsSlotsSiteAndAfterwardsToItsOwnChoice) {
  ask('a', by(kAnn, {.parts = {part_at("b", 4, 1h)}, .starts = {t0 + 1h}}));
  Terms terms = sized(4, 1h, "1");
  terms.request.sites.only = {"b", "c"};
  const JobId job = enter('a', terms).value().job;
  const Control move{kAnn, Action::update, {job}, {.amendment = {.sites = {{"a"}}}}};
  EXPECT_EQ(grid.apply('a', move).error().message, "reservation 1 keeps the job at site b");
  fill('b', 10min);
  ask('a', ControlReservation{kAnn, "1"});
  go_to(1min);
  EXPECT_EQ(grid.launches('a', job), "c");
}

TEST_F(Talks, APartThatCouldGoAnywhereLeavesRoomForOneThatCannot) {
  const ReservationView view =
      ask('a', by(kAnn, {.parts = {part_at("", 4, 1h), part_at("a", 4, 1h)}}));
  EXPECT_EQ(view.parts.at(0).site + view.parts.at(1).site, "ba");
  EXPECT_EQ(view.start_time, t0 + 1s);
  EXPECT_EQ(ask('a', by(kAnn, {.parts = {part_at("c", 4, 1h), part_at("c", 1, 1h)}})).message,
            "its parts find no time at which they all have room");
  EXPECT_EQ(holders(), "ab");
}

TEST_F(Talks, PartsInTurnLeaveTimeForTheTransferAndFollowEachOther) {
  grid.apply('a', LinkMeasured{NodeId{'b'}, {.from_bytes_per_s = 10 << 20}});
  grid.apply('a', LinkMeasured{NodeId{'c'}, {.to_bytes_per_s = 20 << 20}});
  ReservationRequest request{.parts = {part_at("b", 4, 1h), part_at("c", 4, 1h)}, .in_turn = true};
  request.parts[1].transfer_bytes = 1000 << 20;
  const ReservationView view = ask('a', by(kAnn, request));
  const Duration gap = view.parts.at(1).start_time - view.parts.at(0).end_time;
  EXPECT_TRUE(gap > 150s && gap < 400s) << in_words(gap);

  enter('a', sized(1, 1h, "1.1")).value();
  const JobId later = enter('a', sized(1, 1h, "1.2")).value().job;
  EXPECT_FALSE(grid.site('a').state.jobs.at(later).terms.company);
  go_to(10min);
  EXPECT_EQ(grid.seen["inherit 2"], 0);
  grid.end_one('b');
  grid.settle();
  EXPECT_EQ(grid.seen["inherit 2"], 1);
  grid.crash('a');
  grid.settle();
  EXPECT_EQ(grid.seen["inherit 2"], 2);
  EXPECT_TRUE(grid.site('c').state.jobs.empty());
  grid.apply('a', Inherited{later, std::make_shared<Submission>()});
  grid.settle();
  go_to(view.parts.at(1).start_time - t0);
  EXPECT_EQ(grid.launches('a', later), "c");
}

TEST_F(Talks, ASilentPeerIsLeftOutAndKeepsNothing) {
  const auto both = by(kAnn, {.parts = {part_at("a", 1, 1h), part_at("b", 1, 1h)}});
  EXPECT_EQ(ask('a', both, "b").id, "unanswered");
  go_to(2s, "b");
  EXPECT_EQ(grid.answers.at({'a', "1"}).message, "part 2: site b: it has not answered in time");
  grid.settle();
  EXPECT_EQ(holders(), "");
}

// Random users, cut links and crashes during the talks.
class Haggling {
 public:
  explicit Haggling(unsigned seed) : random_(seed) {}

  void step() {
    const char site = any_site();
    const unsigned dice = below(300);
    if (below(40) == 0) grid.pass_time(below(12) == 0 ? 6s : 200ms);
    if (dice < 3) return reserve(site);
    if (dice < 6) return control(site);
    if (dice < 140) return grid.write(site);
    if (dice < 285) return grid.carry(site, any_site(), 1 + below(6));
    if (dice < 297) return grid.work(site);
    if (dice == 299) return grid.crash(site);
    const char other = any_site();
    if (other != site) grid.cut(site, other, below(2) == 0);
  }

  // Once links are back and holds have had their time, the slots are just those of what was
  // granted.
  void audit() {
    for (int round = 0; round < 8; ++round) {
      grid.settle();
      grid.pass_time(6s);
    }
    grid.settle();
    std::set<std::tuple<char, SlotKey, Instant>> promised;
    std::set<std::tuple<char, SlotKey, Instant>> kept;
    for (const char site : grid.names()) {
      const SiteState& state = grid.site(site).state;
      EXPECT_TRUE(state.reservations.talks.empty());
      for (const auto& [id, record] : state.reservations.live) {
        for (const PartRecord& part : record.parts) {
          const bool is_here = part.host == NodeId{};
          const SlotKey key{is_here ? NodeId{} : NodeId(site), id, part.grant.part - 1};
          promised.emplace(part.grant.site.at(0), key, part.grant.start_time);
          EXPECT_TRUE(record.in_turn || part.grant.start_time == record.parts[0].grant.start_time);
        }
      }
      for (const auto& [key, slot] : state.slots()) {
        kept.emplace(site, key, slot.starts[0]);
        int cpus = 0;
        for (const auto& [other, it] : state.slots()) {
          const auto span = it.span_at(slot.starts[0]);
          if (span && span->start <= slot.starts[0]) cpus += it.nodes.at(0).granted.cpus;
        }
        EXPECT_LE(cpus, 4) << "a node is promised twice";
      }
    }
    EXPECT_TRUE(promised == kept);
    for (const auto& [which, view] : grid.answers) {
      const ReservationId id{std::stoul(which.second)};
      const bool is_live = grid.site(which.first).state.reservations.live.contains(id);
      if (view.state != ReservationState::offered && !cancelled_.contains(which)) {
        EXPECT_EQ(is_live, !has_ended(view.state)) << which.first << which.second;
      }
    }
  }

  ModelGrid grid{{"ab", "bc", "ac"}};

 private:
  unsigned below(std::size_t end) { return static_cast<unsigned>(random_() % end); }
  char any_site() { return "abc"[below(3)]; }

  void reserve(char home) {
    const Instant start =
        std::chrono::ceil<std::chrono::hours>(grid.site(home).now) + 1h * (5 + below(6));
    ReservationRequest request{.in_turn = below(4) == 0, .accept = below(4) > 0};
    below(2) == 0 ? void(request.begin = start) : request.starts.push_back(start);
    for (unsigned parts = 1 + below(3); parts > 0; --parts) {
      const std::string site = below(3) == 0 ? "" : std::string{any_site()};
      request.parts.push_back(part_at(site, 1 << below(3), 1h * (1 + below(2))));
    }
    grid.apply(home, by(below(2) == 0 ? kAnn : kBob, request));
  }

  void control(char home) {
    const auto last = raw(grid.site(home).state.counters.reservation);
    const std::string id = std::to_string(last - below(std::min<std::size_t>(last, 3) + 1));
    const bool accept = below(3) > 0;
    if (grid.apply(home, ControlReservation{kRoot, id, accept}) && !accept)
      cancelled_.emplace(home, id);
  }

  std::mt19937 random_;
  std::set<std::pair<char, std::string>> cancelled_;
};

TEST(TalkFaults, NoRefusalTimeOutOrCrashLeavesAHoldBehind) {
  constexpr unsigned kUsualSeeds = 8;
  const unsigned first = setting("SHEAF_FIRST_SEED", 1);
  const unsigned seeds = setting("SHEAF_SEEDS", kUsualSeeds);
  std::set<std::string> seen;
  for (unsigned seed = first; seed < first + seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Haggling world(seed);
    for (int step = 0; step < 3000 && !HasFailure(); ++step) world.step();
    if (!HasFailure()) world.audit();
    for (const auto& [which, view] : world.grid.answers) {
      seen.insert(view.message.value_or(std::to_string(view.parts.size()) + " parts"));
    }
  }
  if (seeds < kUsualSeeds) return;
  for (const char* end : {"2 parts", "at that time", "cannot be reached"})
    EXPECT_THAT(seen, Contains(HasSubstr(end)));
}

}  // namespace
}  // namespace sheaf::core
