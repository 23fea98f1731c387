// The agent's decisions, seen through an Outbox that only takes notes.
#include "agent/foreman.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/enum.h"
#include "base/overloaded.h"

namespace sheaf::agent {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Instant kNow{};
constexpr std::uint32_t kUid = 1000;

class Foremanship : public testing::Test, public Outbox {
 protected:
  Foremanship() {
    restart({});
    said();
  }

  void restart(const std::vector<KeeperName>& survivors) {
    const Access access{.accounts = true, .only_uid = kUid, .isolation = Isolation::landlock};
    const Machine machine{.incarnation = "first",
                          .cores = {0, 1, 2, 3},
                          .confinement = {access, {{.name = "povray", .mounts = {"/opt/povray"}}}}};
    foreman = std::make_unique<Foreman>(*this, machine, survivors);
    foreman->linked();
  }

  void launch(std::uint64_t attempt, std::uint64_t job, link::Launch order = {}) {
    order.attempt = AttemptId{attempt};
    order.job = JobId{job};
    if (order.user.name.empty()) order.user.uid = kUid;
    order.payload = Payload{};
    foreman->from_site(std::move(order), kNow);
  }

  void holds(const KeeperName& name, std::uint64_t attempt, std::optional<Outcome> outcome = {}) {
    const keeper::Tenancy tenancy{.attempt = AttemptId{attempt}, .job = JobId{1}, .cores = {0}};
    foreman->from_keeper(name, {.tenancy = tenancy, .outcome = std::move(outcome)}, kNow);
  }

  void began(const KeeperName& name, std::uint64_t attempt, std::optional<Outcome> outcome = {}) {
    const keeper::Tenancy tenancy{.attempt = AttemptId{attempt}, .job = JobId{1}};
    foreman->from_keeper(name, {.tenancy = tenancy, .outcome = std::move(outcome), .began = true},
                         kNow);
  }

  void stored(std::uint64_t attempt) { foreman->from_site(link::Stored{AttemptId{attempt}}, kNow); }

  // All that the Foreman has done since the last call.
  std::vector<std::string> said() { return std::exchange(notes_, {}); }

  std::unique_ptr<Foreman> foreman;
  Result<void> can_start;
  std::string incarnation;
  keeper::Start started;

 private:
  void tell_site(const link::ToSite& message) override {
    notes_.push_back(std::visit(
        Overloaded{
            [](const auto&) { return std::string("other"); },
            [&](const link::Hello& hello) {
              incarnation = hello.incarnation;
              std::string text = "hello";
              for (const AttemptId id : hello.attempts) text += fmt::format(" {}", raw(id));
              return text;
            },
            [](const link::HealthReport& it) {
              return fmt::format("health {}[{}]", it.health.fault,
                                 fmt::join(it.health.busy_gpus, " "));
            },
            [](const link::Ended& it) {
              const auto reason = it.outcome.reason;
              return fmt::format("ended {} {}", raw(it.attempt),
                                 reason ? name_of(*reason) : "well");
            },
            [](const link::Began& it) { return fmt::format("began {}", raw(it.attempt)); },
            [](const link::LogPiece& it) { return fmt::format("log {}", it.question); },
            [](const link::ResultsSoFar& it) {
              return fmt::format("results {} [{}]", it.question, it.results);
            },
            [](const link::UsageReport& it) { return fmt::format("usage {}", raw(it.attempt)); }},
        message));
  }

  void tell_keeper(const KeeperName& name, const keeper::Command& command) override {
    if (const auto* start = std::get_if<keeper::Start>(&command)) started = *start;
    notes_.push_back(
        std::visit([&](const auto& it) { return fmt::format("{} {}", it.kType, name); }, command));
  }

  Result<std::pair<KeeperName, keeper::Setup>> hire(const link::Launch& /*launch*/,
                                                    const Payload& /*payload*/) override {
    if (!can_start) return fail(can_start.error());
    return std::pair(fmt::format("k{}", ++hired_), keeper::Setup{});
  }

  Result<void> revive(const KeeperName& name) override {
    notes_.push_back("revive " + name);
    return can_start;
  }
  void dismiss(const KeeperName& name) override { notes_.push_back("dismiss " + name); }
  void check_health(AttemptId /*attempt*/) override { notes_.emplace_back("examine"); }
  void check_gpus(AttemptId /*attempt*/) override { notes_.emplace_back("check"); }
  void read_log(const KeeperName& name, const link::AskLog& /*ask*/) override {
    notes_.push_back("read " + name);
  }
  void send_results(const KeeperName& name, const link::AskResults& /*ask*/) override {
    notes_.push_back("peek " + name);
  }

  std::vector<std::string> notes_;
  int hired_ = 0;
};

TEST_F(Foremanship, AJobOfSeveralNodesStartsOnlyOnAHealthyOne) {
  const link::Launch wide{.invocation = {.seat = {.nodes = 2, .ranks = 2}}};
  launch(1, 1, wide);
  EXPECT_THAT(said(), ElementsAre("examine"));
  foreman->health_checked(AttemptId{1}, "", kNow);
  EXPECT_THAT(said(), ElementsAre("start k1"));
  launch(2, 2, wide);
  foreman->health_checked(AttemptId{2}, "no fan", kNow);
  EXPECT_THAT(said(), ElementsAre("examine", "health no fan[]", "ended 2 node_fault"));
}

TEST_F(Foremanship, AKeeperServesItsOwnJobAgainOnceTheOutcomeIsStored) {
  launch(1, 1);
  launch(1, 1);
  EXPECT_TRUE(started.setup);
  holds("k1", 1, Outcome{});
  launch(2, 1);
  stored(1);
  EXPECT_THAT(said(), ElementsAre("start k1", "ended 1 well", "start k2", "release k1"));
  launch(3, 2);
  launch(4, 1);
  EXPECT_FALSE(started.setup);
  holds("k1", 1, Outcome{});
  EXPECT_THAT(said(), ElementsAre("start k3", "start k1"));

  holds("k1", 4, Outcome{});
  stored(4);
  stored(4);
  EXPECT_TRUE(foreman->has_idle());
  foreman->dismiss_idle();
  EXPECT_THAT(said(), ElementsAre("ended 4 well", "release k1", "dismiss k1"));
}

TEST_F(Foremanship, OrdersAndQuestionsReachTheKeeper) {
  launch(1, 1);
  for (const AttemptId id : {AttemptId{1}, AttemptId{9}}) {
    foreman->from_site(link::Steer{id, {.stop = true}}, kNow);
    foreman->from_site(link::AskUsage{id}, kNow);
  }
  holds("k1", 1);
  EXPECT_THAT(said(), ElementsAre("start k1", "steer k1", "ask k1", "usage 1"));
}

TEST_F(Foremanship, AttemptsArePinnedToTheQuietestCores) {
  launch(1, 1, {.limits = {.cpus = 2}});
  launch(2, 1);
  EXPECT_THAT(started.tenancy.cores, ElementsAre(2));
  holds("k1", 1, Outcome{});
  launch(3, 1, {.limits = {.cpus = 3}});
  EXPECT_THAT(started.tenancy.cores, ElementsAre(0, 1, 3));
  launch(4, 1, {.limits = {.cpus = 32}});
  EXPECT_THAT(started.tenancy.cores, ElementsAre(0, 1, 2, 3));
}

TEST_F(Foremanship, OutcomesAreToldOnEachLinkUntilTheyAreStored) {
  launch(1, 1);
  launch(2, 1);
  said();
  foreman->unlinked();
  holds("k1", 1, Outcome{.end_time = kNow + Seconds{1}});
  holds("k2", 2, Outcome{.reason = Reason::signal, .end_time = kNow});
  EXPECT_THAT(said(), IsEmpty());
  foreman->linked();
  EXPECT_THAT(said(), ElementsAre("hello 1 2", "ended 2 signal", "ended 1 well"));
  stored(2);
  foreman->unlinked();
  foreman->linked();
  EXPECT_THAT(said(), ElementsAre("release k2", "hello 1", "ended 1 well"));
}

TEST_F(Foremanship, AfterARestartItHearsEveryKeeperBeforeItSpeaks) {
  restart({"busy", "done", "dead", "empty"});
  holds("busy", 1);
  holds("done", 2, Outcome{});
  foreman->keeper_gone("dead", kNow);
  foreman->from_keeper("empty", {}, kNow);
  EXPECT_THAT(said(), ElementsAre("revive dead", "dismiss empty"));
  holds("dead", 3, Outcome{.reason = Reason::lost, .end_time = kNow + Seconds{1}});
  EXPECT_THAT(said(), ElementsAre("hello 1 2 3", "ended 2 well", "ended 3 lost"));
  EXPECT_EQ(incarnation, "first");

  // An inherited keeper may lack its Setup, so it is not used again.
  stored(2);
  launch(4, 1);
  EXPECT_THAT(said(), ElementsAre("release done", "start k1"));
  EXPECT_THAT(started.tenancy.cores, ElementsAre(1));
}

TEST_F(Foremanship, ASurvivorThatCannotBeHeardMayHaveBegunAnything) {
  restart({"dead"});
  can_start = invalid("no keeper program");
  foreman->keeper_gone("dead", kNow);
  EXPECT_THAT(said(), ElementsAre("revive dead", "dismiss dead", "hello"));
  EXPECT_NE(incarnation, "first");
}

TEST_F(Foremanship, AKeeperIsRevivedOnlySoOften) {
  launch(1, 1);
  for (int death = 0; death < 4; ++death) foreman->keeper_gone("k1", kNow);
  stored(1);
  EXPECT_THAT(said(), ElementsAre("start k1", "revive k1", "revive k1", "revive k1", "dismiss k1",
                                  "ended 1 lost"));
}

TEST_F(Foremanship, AnAttemptThatIsNotInTheJournalIsHandedBack) {
  launch(1, 1);
  foreman->keeper_gone("k1", kNow);
  foreman->from_keeper("k1", {}, kNow);
  EXPECT_THAT(said(),
              ElementsAre("start k1", "revive k1", "health its keeper stopped before it began[]",
                          "ended 1 node_fault", "dismiss k1"));
}

TEST_F(Foremanship, AKeeperThatDiesWhileItsOutcomeIsBeingStoredIsDismissedOnce) {
  launch(1, 1);
  holds("k1", 1, Outcome{});
  foreman->keeper_gone("k1", kNow);
  stored(1);
  holds("k1", 1, Outcome{});
  ASSERT_FALSE(foreman->has_idle());
  stored(1);
  said();
  foreman->dismiss_idle();
  EXPECT_THAT(said(), ElementsAre("dismiss k1"));
}

TEST_F(Foremanship, AKeeperThatIsKilledAfterItsDismissalIsRevivedToTidyUp) {
  launch(1, 1);
  holds("k1", 1, Outcome{});
  stored(1);
  foreman->dismiss_idle();
  said();
  foreman->litter_found("k1", kNow);
  foreman->from_keeper("k1", {}, kNow);
  EXPECT_THAT(said(), ElementsAre("revive k1", "dismiss k1"));
  foreman->unlinked();
  foreman->linked();
  EXPECT_EQ(incarnation, "first");
}

TEST_F(Foremanship, DismissingTheLastSilentKeeperLetsItSpeak) {
  launch(1, 1);
  holds("k1", 1, Outcome{});
  foreman->keeper_gone("k1", kNow);
  stored(1);
  foreman->unlinked();
  foreman->linked();
  said();
  foreman->dismiss_idle();
  EXPECT_THAT(said(), ElementsAre("dismiss k1", "hello"));
}

TEST_F(Foremanship, TheNodesFaultDrainsItAndAUsersDoesNot) {
  launch(1, 1, {.user = {.name = "bob", .uid = kUid + 1}});
  launch(2, 2);
  holds("k1", 2, Outcome{.reason = Reason::launch_failed});
  EXPECT_THAT(said(), ElementsAre("ended 1 launch_failed", "start k1", "ended 2 launch_failed"));

  can_start = invalid("disk full");
  launch(3, 1);
  foreman->rechecked("disk full", {});
  foreman->rechecked("", {});
  EXPECT_THAT(said(), ElementsAre("health disk full[]", "ended 3 node_fault", "health []"));

  can_start = {};
  launch(4, 1);
  holds("k2", 4, Outcome{.reason = Reason::node_fault});
  stored(4);
  launch(5, 1);
  EXPECT_EQ(said().back(), "start k3");
}

TEST_F(Foremanship, AGpuInUseByAnotherProgramIsNotHandedOut) {
  launch(1, 1, {.gpu_ids = {"0", "1"}});
  foreman->gpus_checked(AttemptId{1}, {"1", "2"}, kNow);
  foreman->rechecked("", {"0", "1"});
  foreman->rechecked("", {"0"});
  EXPECT_THAT(said(), ElementsAre("check", "health [1]", "ended 1 gpu_busy", "health []"));

  launch(2, 1, {.gpu_ids = {"1"}});
  foreman->from_site(link::Steer{AttemptId{2}, {.stop = true}}, kNow);
  foreman->gpus_checked(AttemptId{2}, {"0"}, kNow);
  EXPECT_THAT(said(), ElementsAre("check", "start k1"));
  EXPECT_TRUE(started.orders.stop);
  EXPECT_THAT(started.tenancy.gpu_ids, ElementsAre("1"));
}

link::Launch portable(std::vector<std::string> software = {}) {
  return {.user = {.name = "guest", .uid = User::kFirstGuest},
          .invocation = {.software = std::move(software), .luggage = Luggage{}}};
}

TEST_F(Foremanship, APortableAttemptGetsASandboxThatShowsItsSoftware) {
  launch(1, 1, portable({"povray"}));
  const Sandbox sandbox = started.sandbox.value_or(Sandbox{});
  EXPECT_EQ(sandbox.isolation, Isolation::landlock);
  ASSERT_EQ(sandbox.mounts.size(), 1);
  EXPECT_EQ(sandbox.mounts[0].source, "/opt/povray");
  launch(2, 2);
  EXPECT_FALSE(started.sandbox);
  launch(3, 3, portable({"blender"}));
  EXPECT_THAT(said(), ElementsAre("start k1", "start k2", "ended 3 launch_failed"));
}

TEST_F(Foremanship, BeganIsToldOnceForEachLinkAndBeforeTheEnd) {
  launch(1, 1, portable());
  launch(2, 1, portable());
  said();
  holds("k1", 1);
  began("k1", 1);
  began("k1", 1);
  began("k2", 2, Outcome{});
  EXPECT_THAT(said(),
              ElementsAre("usage 1", "began 1", "usage 1", "usage 1", "began 2", "ended 2 well"));

  restart({"k1", "k2"});
  began("k1", 1);
  EXPECT_FALSE(foreman->jobs());
  holds("k2", 2);
  EXPECT_THAT(said(), ElementsAre("hello 1 2", "began 1"));
  EXPECT_TRUE(foreman->jobs().value_or(std::set<JobId>()).contains(JobId{1}));
}

TEST_F(Foremanship, EveryQuestionAboutFilesIsAnswered) {
  const auto ask = [&](std::uint64_t question) {
    foreman->from_site(link::AskLog{question, AttemptId{1}}, kNow);
    foreman->from_site(link::AskResults{question, AttemptId{1}}, kNow);
    return said();
  };
  EXPECT_THAT(ask(1), ElementsAre("log 1", "results 1 []"));
  launch(1, 1, portable());
  EXPECT_THAT(ask(2), ElementsAre("start k1", "read k1", "results 2 []"));
  began("k1", 1);
  EXPECT_THAT(ask(3), ElementsAre("began 1", "usage 1", "read k1", "peek k1"));
  began("k1", 1, Outcome{.results = "tree"});
  EXPECT_THAT(ask(4), ElementsAre("ended 1 well", "read k1", "results 4 [tree]"));
}

}  // namespace
}  // namespace sheaf::agent
