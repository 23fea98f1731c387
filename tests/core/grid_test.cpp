// The broker and the hand-over, among sites whose every message arrives unless a test says so.
#include "core/explain.h"
#include "core/model_grid.h"

namespace sheaf::core {
namespace {

using testing::HasSubstr;

Terms portable(int cpus, Seconds time = 1h) {
  return {.name = "job", .request = {.cpus_per_rank = cpus, .time = time, .portable = true}};
}

Terms in_place(int cpus, Seconds time) {
  Terms terms = portable(cpus, time);
  terms.request.portable = false;
  return terms;
}

class Sites : public testing::Test {
 protected:
  explicit Sites(const std::vector<std::string>& links = {"ab", "bc", "ac"}) : grid(links, "gh") {}

  JobId enter(char home, Terms terms) {
    return grid.apply(home, submitting(kAnn, std::move(terms))).value().job;
  }
  JobId submit(char home, Terms terms, std::string_view down = "") {
    const JobId job = enter(home, std::move(terms));
    grid.settle(down);
    return job;
  }
  void finish(char site, std::string_view down = "") {
    grid.end_one(site);
    wait(2s, down);
  }
  void wait(Duration time, std::string_view down = "") {
    grid.pass_time(time);
    grid.settle(down);
  }
  State state(char home, JobId job) { return grid.site(home).stored(job).record.standing.state; }
  std::string why(char home, JobId job) {
    const SiteState& state = grid.site(home).state;
    const Explanation answer = explain_wait(state, state.jobs.at(job), {}, grid.site(home).now);
    std::string text = answer.message;
    for (const std::string& detail : answer.details) text += "\n" + detail;
    return text;
  }
  std::vector<OfferView> plan(char home, Terms terms) {
    EXPECT_TRUE(grid.apply(home, Plan{1, kAnn, {std::move(terms)}}));
    grid.settle();
    return grid.plans.at(1);
  }

  ModelGrid grid;
};

TEST_F(Sites, AJobThatCanStartAtHomeAsksNobody) {
  const JobId job = submit('a', portable(4));
  EXPECT_EQ(grid.launches('a', job), "a");
  EXPECT_EQ(grid.seen["ask"], 0);
}

TEST_F(Sites, AJobWaitsWhereItsWaitIsShortest) {
  submit('a', in_place(4, 10h));
  submit('b', in_place(4, 5h));
  submit('c', in_place(4, 1h));
  const JobId job = submit('a', portable(4));
  EXPECT_THAT(why('a', job), HasSubstr("queued at site c"));
  finish('c');
  finish('c');
  EXPECT_EQ(grid.launches('a', job), "c");
  EXPECT_EQ(grid.site('a').stored(job).record.site, "c");
  EXPECT_EQ(state('a', job), State::completed);
}

TEST_F(Sites, AFasterSiteBeatsAStartAtOnceAndTheLimitScales) {
  grid.set_score('a', 10);
  grid.set_score('b', 25);
  grid.set_score('c', 5);
  wait(2s);
  Terms terms = portable(1, 10h);
  terms.request.benchmark = {"stream", 12.5, 10h};
  std::vector<std::pair<std::string, std::optional<Seconds>>> limits;
  for (const OfferView& offer : plan('a', terms)) limits.emplace_back(offer.site, offer.time_limit);
  EXPECT_THAT(limits, testing::ElementsAre(std::pair("b", 5h), std::pair("a", 750min),
                                           std::pair("c", 25h)));
  const JobId job = submit('a', terms);
  EXPECT_EQ(grid.launches('a', job), "b");
  EXPECT_EQ(grid.site('a').state.attempts.begin()->second.request.time, 5h);
}

TEST_F(Sites, TwoBrokersThatChooseAtOnceDoNotBothTakeTheSameRoom) {
  submit('a', in_place(4, 30min));
  submit('b', in_place(4, 30min));
  const JobId one = enter('a', portable(4, 10h));
  const JobId other = submit('b', portable(4, 10h));
  EXPECT_EQ(grid.launches('a', one) + grid.launches('b', other), "c");
  EXPECT_EQ(grid.site('c').state.jobs.size(), 1U);
}

TEST_F(Sites, ASiteThatFallsIdlePullsAJobFromWhereItWaits) {
  submit('a', in_place(4, 10h));
  submit('b', in_place(4, 1h));
  submit('c', in_place(4, 20h));
  const JobId job = submit('a', portable(4));
  wait(1min);
  EXPECT_THAT(why('a', job), HasSubstr("queued at site b"));
  finish('c');
  EXPECT_EQ(grid.launches('a', job), "c");
  EXPECT_EQ(grid.seen["pulled"], 1);
}

TEST_F(Sites, AWaitingJobDoesNotMoveForASmallGain) {
  submit('a', in_place(4, 10h));
  submit('b', in_place(4, 10h));
  submit('c', in_place(4, 10h));
  submit('a', portable(4));
  for (int hour = 0; hour < 9; ++hour) wait(1h);
  EXPECT_EQ(grid.seen["commit"], 0);
  EXPECT_GT(grid.seen["ask"], 2);
}

TEST_F(Sites, ASilentPeerHoldsUpOneRoundAtMost) {
  submit('a', in_place(4, 10h));
  const JobId first = submit('a', portable(1), "b");
  EXPECT_EQ(grid.launches('a', first), "");
  wait(2s, "b");
  EXPECT_EQ(grid.launches('a', first), "c");
  EXPECT_EQ(grid.launches('a', submit('a', portable(1), "b")), "c");
}

TEST_F(Sites, AnArraysSharesFollowEachSitesProgress) {
  Terms terms = portable(4);
  terms.array = IndexSet(1, 40);
  const JobId job = submit('a', terms);
  for (int turn = 1; state('a', job) != State::completed; ++turn) {
    ASSERT_LT(turn, 100);
    finish('b');
    if (turn % 4 != 0) continue;
    finish('a');
    finish('c');
  }
  std::map<std::string, int> shares;
  for (TaskIndex task = 1; task <= 40; ++task) ++shares[grid.launches('a', job, task)];
  EXPECT_EQ(shares["a"] + shares["b"] + shares["c"], 40);
  EXPECT_GT(shares["b"], 2 * shares["c"]);
  EXPECT_GT(std::min(shares["a"], shares["c"]), 3);
}

TEST_F(Sites, SilenceNeverFreesACommittedJobButAnAdministratorCan) {
  submit('a', in_place(4, 10h));
  submit('b', in_place(4, 1h));
  submit('c', in_place(4, 10h));
  const JobId job = submit('a', portable(4));
  grid.cut('a', 'b');
  finish('a', "b");
  wait(std::chrono::days{30}, "b");
  EXPECT_THAT(why('a', job),
              HasSubstr("site b cannot be reached, so this is its last known state"));
  grid.apply('a', Control{kAnn, Action::requeue, {job}, {.force = true}});
  grid.settle("b");
  EXPECT_EQ(grid.launches('a', job), "");

  EXPECT_TRUE(grid.apply('a', Control{kRoot, Action::requeue, {job}, {.force = true}}));
  grid.settle("b");
  grid.settle();
  finish('b');
  EXPECT_EQ(grid.launches('a', job), "a");
  EXPECT_TRUE(grid.site('b').state.jobs.empty());
}

TEST_F(Sites, ACommitThatComesAfterItsHoldHasLapsedIsRefused) {
  submit('a', in_place(4, 10h));
  Terms terms = portable(4);
  terms.request.sites.only = {"b"};
  const JobId job = enter('a', terms);
  while (grid.seen["commit"] == 0) {
    grid.carry('a', 'b', SIZE_MAX);
    grid.write('b');
    grid.carry('b', 'a', SIZE_MAX);
    grid.write('a');
  }
  grid.pass_time(1min);
  grid.carry('a', 'b', SIZE_MAX);
  EXPECT_TRUE(grid.site('b').state.jobs.empty());
  grid.settle();
  EXPECT_EQ(grid.launches('a', job), "b");
  EXPECT_EQ(grid.seen["commit"], 2);
}

TEST_F(Sites, ByDefaultAVisitorGetsOnlyWhatTheSitesOwnJobsLeave) {
  submit('b', in_place(4, 1h));
  Terms terms = portable(4);
  terms.request.sites.only = {"b"};
  const JobId visitor = submit('a', terms);
  wait(1min);
  const JobId own = submit('b', in_place(4, 1h));
  finish('b');
  EXPECT_EQ(grid.launches('b', own) + "," + grid.launches('a', visitor), "b,");
}

TEST_F(Sites, APeersLimitsAndUsersAreKept) {
  grid.set_policy('b', {.peers = {{.name = "a", .limits = {.cpus = 2}}}});
  grid.set_policy('c', {.peers = {{.name = "a", .users = {{"bob"}}}}});
  submit('a', in_place(4, 10h));
  Terms terms = portable(1);
  terms.array = IndexSet(1, 4);
  const JobId job = submit('a', terms);
  std::string launched;
  for (TaskIndex task = 1; task <= 4; ++task) launched += grid.launches('a', job, task);
  EXPECT_EQ(launched, "bb");
  EXPECT_EQ(plan('a', portable(1)).back().reason, "it is not open to ann");
}

TEST_F(Sites, APeerWhoseLinkBrokeDuringARoundIsAskedAgain) {
  submit('a', in_place(4, 10h));
  const JobId job = submit('a', portable(4), "bc");
  grid.cut('a', 'b');
  grid.settle("c");
  wait(2s, "c");
  wait(1min, "c");
  EXPECT_EQ(grid.launches('a', job), "b");
}

TEST_F(Sites, AnArrayThatWasSuspendedThroughItsReviewGetsAnother) {
  Terms terms = portable(4, 10h);
  terms.array = IndexSet(1, 2);
  for (const char site : {'b', 'c'})
    grid.set_policy(site, {.peers = {{.name = "a", .users = {{"bob"}}}}});
  const JobId job = submit('a', terms);
  grid.apply('a', Control{kAnn, Action::suspend, {job}});
  grid.settle();
  wait(2h);
  grid.apply('a', Control{kAnn, Action::resume, {job}});
  const int asked = grid.seen["ask"];
  wait(2h);
  EXPECT_GT(grid.seen["ask"], asked);
}

TEST_F(Sites, HomeSaysWhatAHostHasDoneToItsJobAndAHostThatClosesSendsItBack) {
  submit('b', in_place(4, 1h));
  Terms terms = portable(4);
  terms.request.sites.only = {"b"};
  const JobId job = submit('a', terms);
  grid.apply('b', Control{kRoot, Action::hold, {JobId{2}}});
  grid.settle();
  EXPECT_THAT(why('a', job), HasSubstr("where an administrator holds it"));
  grid.set_policy('b', {.peers = {{.name = "*", .share = Sharing::none}}});
  grid.settle();
  EXPECT_EQ(state('b', JobId{2}), State::cancelled);
  EXPECT_THAT(why('a', job), HasSubstr("site b is out: it takes no jobs from this site"));
}

TEST_F(Sites, APlanForAJobThatIsTooLargeHasEverySitesReason) {
  const auto offers = plan('a', portable(5));
  EXPECT_EQ(offers.size(), 3U);
  for (const OfferView& offer : offers) EXPECT_THAT(offer.reason.value_or(""), HasSubstr("has 4"));
}

class Gateways : public Sites {
 protected:
  Gateways() : Sites({"ag", "gh", "ah", "hb"}) {}
};

TEST_F(Gateways, PassAJobOnAndNeverBack) {
  submit('a', in_place(4, 10h));
  const JobId job = submit('a', portable(4));
  EXPECT_EQ(grid.launches('a', job), "b");
  finish('b');
  EXPECT_EQ(grid.site('a').stored(job).record.site, "b");
  EXPECT_EQ(grid.launches('g', submit('g', portable(4))), "b");
}

TEST_F(Gateways, AreNoWayRoundAPolicyOnTheSiteBeyond) {
  submit('a', in_place(4, 10h));
  grid.set_policy('a', {.peers = {{.name = "b", .send = false}}});
  const JobId job = submit('a', portable(4));
  grid.set_policy('b', {.peers = {{.name = "a", .share = Sharing::none}}});
  grid.set_policy('a', {});
  wait(1min);
  EXPECT_EQ(grid.launches('a', job), "");
  EXPECT_THAT(why('a', job), HasSubstr("it shares nothing with site a"));
}

TEST_F(Gateways, DoNotRunTheJobsThatTheyCarryWhenTheyGainANode) {
  submit('b', in_place(4, 1h));
  Terms terms = portable(4);
  terms.request.sites.only = {"b"};
  const JobId job = submit('a', terms);
  grid.apply('h', NodeJoined{kNode, {.spec = node_spec(kNode)}, kLocal});
  for (int review = 0; review < 4; ++review) wait(10min);
  EXPECT_TRUE(grid.site('h').state.tenants().empty());
  EXPECT_EQ(state('a', job), State::pending);
}

TEST_F(Gateways, GiveUpAJobThatTheSiteBeyondHasRefused) {
  submit('a', in_place(4, 10h));
  submit('b', in_place(4, 1h));
  const JobId job = submit('a', portable(4));
  ASSERT_THAT(why('a', job), HasSubstr("for site b"));
  grid.apply('b', Control{kRoot, Action::cancel, {JobId{2}}});
  grid.settle();
  finish('b');
  for (int review = 0; review < 4; ++review) wait(30min);
  finish('a');
  wait(1h);
  EXPECT_NE(grid.launches('a', job), "");
}

TEST_F(Gateways, PassNothingToASiteThatTakesNoRelayedJobs) {
  grid.set_policy('b', {.peers = {{.name = "h", .relayed = false}}});
  submit('a', in_place(4, 10h));
  const JobId job = submit('a', portable(4));
  EXPECT_THAT(why('a', job), HasSubstr("site b is out: it takes no jobs through this gateway"));
  EXPECT_EQ(grid.launches('h', submit('h', portable(4))), "b");
}

}  // namespace
}  // namespace sheaf::core
