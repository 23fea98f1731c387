// An owner's policy, from its text to what becomes of each job.
#include "agent/guardian.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/size.h"
#include "formats/config.h"

namespace sheaf::agent {
namespace {

using namespace std::chrono_literals;
using classad::Value;
using keeper::Retreat;
using testing::HasSubstr;

constexpr AttemptId kGuest{1};

Instant at(const std::string& time) { return parse_rfc3339(time + ":00Z").value(); }

class Guardianship : public testing::Test {
 protected:
  void lend(const std::string& lines) {
    const auto settings = parse_config("[owner]\n" + lines, "node.toml");
    ASSERT_TRUE(settings) << settings.error().message;
    guardian = std::make_unique<Guardian>(settings->node.owner,
                                          NodeSpec{.name = "pc", .memory_mib = 1000}, "");
    pass(0s);
  }
  void pass(Duration time) {
    scene.now += time;
    scene.uptime += time;
    guardian->look(scene);
  }
  void sense(const char* name, Result<Value> value) {
    scene.senses[name] = std::move(value);
    pass(1s);
  }
  void admit(std::vector<NamedValue> ad = {}) {
    scene.guests.push_back(
        {{.attempt = AttemptId{scene.guests.size() + 1}, .cpus = 1, .ad = std::move(ad)}});
    pass(0s);
  }
  [[nodiscard]] Retreat retreat(AttemptId guest = kGuest) const {
    return guardian->yield_of(guest).how;
  }
  [[nodiscard]] bool is_open() const { return guardian->view().open; }

  // On a Tuesday, with nobody there.
  Scene scene{.now = at("2027-03-23T20:00"),
              .senses = {{kKeyboardIdle, Value::integer(3600)},
                         {kOwnerLoad, Value::real(0.1)},
                         {kOnBattery, Value::boolean(false)},
                         {kLoggedInUsers, invalid("no utmp")},
                         {kMemoryShort, Value::boolean(false)}}};
  std::unique_ptr<Guardian> guardian;
};

TEST_F(Guardianship, ADesktopFreezesForAGlanceAndVacatesForAStay) {
  lend("preset = 'desktop'\nnotice = '2m'");
  EXPECT_EQ(guardian->refusal({}), std::nullopt);
  admit();
  sense(kKeyboardIdle, Value::integer(0));
  EXPECT_EQ(retreat(), Retreat::freeze);
  EXPECT_EQ(guardian->view().why, "start needs KeyboardIdle >= 900");
  EXPECT_EQ(guardian->offering().lending.closed, "its owner has it") << "and no more than that";
  sense(kKeyboardIdle, Value::integer(300));
  EXPECT_EQ(retreat(), Retreat::none);
  EXPECT_FALSE(is_open());

  sense(kOwnerLoad, Value::real(2));
  pass(599s);
  EXPECT_EQ(retreat(), Retreat::freeze);
  pass(1s);
  EXPECT_EQ(retreat(), Retreat::vacate);
  sense(kOwnerLoad, Value::real(0));
  EXPECT_EQ(retreat(), Retreat::vacate);
  EXPECT_EQ(guardian->yield_of(kGuest).notice, 2min);
}

TEST_F(Guardianship, AnOwnerWhoNeedsTheMemoryGetsItAtOnceEvenWhileAway) {
  scene.presence = Presence::away;
  lend("preset = 'desktop'");
  admit();
  sense(kMemoryShort, Value::boolean(true));
  EXPECT_EQ(retreat(), Retreat::vanish);
  EXPECT_FALSE(is_open());
}

TEST_F(Guardianship, ASensorThatThePolicyNeedsAndCannotReadIsAnOwner) {
  lend("suspend = 'LoggedInUsers > 0'");
  admit();
  EXPECT_EQ(retreat(), Retreat::freeze);
  EXPECT_THAT(guardian->view().why, HasSubstr("LoggedInUsers cannot be read"));
  scene.presence = Presence::away;
  pass(1s);
  EXPECT_EQ(retreat(), Retreat::none);
  EXPECT_TRUE(is_open());
}

TEST_F(Guardianship, TheSwitchWinsOverAnyExpression) {
  lend("");
  EXPECT_EQ(guardian->next_look(), std::nullopt);
  admit();
  scene.presence = Presence::here;
  pass(0s);
  EXPECT_EQ(retreat(), Retreat::freeze);
  EXPECT_NE(guardian->refusal({}), std::nullopt);
  pass(10min);
  EXPECT_EQ(retreat(), Retreat::vacate);
}

TEST_F(Guardianship, OnlyMyGroupsJobsAndOnlyOnTuesdayEvenings) {
  lend(
      "time_zone = 'Europe/Berlin'\n"
      "start = 'AcctGroup == \"bio\" && ClockDay == 2 && ClockMin >= 18 * 60'\n"
      "rank = 'KeyboardIdle > 60 ? RequestCpus : 0'");
  EXPECT_EQ(guardian->offering().requirements, "AcctGroup == \"bio\"");
  EXPECT_EQ(guardian->offering().rank, "true ? RequestCpus : 0");
  EXPECT_EQ(guardian->refusal({{"AcctGroup", "\"bio\""}}), std::nullopt);
  EXPECT_NE(guardian->refusal({{"AcctGroup", "\"art\""}}), std::nullopt);
  EXPECT_FALSE(is_open()) << "or the site might send it straight back";
  pass(2h + 59min);
  EXPECT_TRUE(is_open());
  pass(1min);
  EXPECT_FALSE(is_open()) << "it is Wednesday in Berlin";
}

TEST_F(Guardianship, ExpressionsSeeEachGuestsUseAndTheCapHoldsForAllTogether) {
  lend("memory = '1000M'\nsuspend = 'CpusUsage > 1.5'\nresume = 'SuspendedFor >= 60'");
  admit();
  admit();
  scene.guests[0].usage.run_time = 10s;
  scene.guests[0].vitals = {.memory_kib = 400 * kKiB, .cpu_time = 20s};
  pass(10s);
  EXPECT_EQ(retreat(), Retreat::freeze);
  EXPECT_EQ(retreat(AttemptId{2}), Retreat::none);
  pass(60s);
  EXPECT_EQ(retreat(), Retreat::none) << "a frozen job uses nothing";
  scene.guests[1].vitals.memory_kib = 700 * kKiB;
  pass(1s);
  EXPECT_EQ(retreat(AttemptId{2}), Retreat::vacate);
  EXPECT_NE(retreat(), Retreat::vacate);
}

TEST_F(Guardianship, ALabKeepsToItsCalendarAcrossHolidaysAndClockChanges) {
  lend(
      "preset = 'lab'\ntime_zone = 'Europe/Berlin'\nholidays = ['2027-03-26..2027-03-29', "
      "2027-03-31]");
  const std::vector<Spell>& spells = guardian->offering().lending.spells;
  EXPECT_THAT(std::vector(spells.begin(), spells.begin() + 4),
              testing::ElementsAre(Spell{scene.now, at("2027-03-24T05:55")},
                                   Spell{at("2027-03-24T18:00"), at("2027-03-25T05:55")},
                                   Spell{at("2027-03-25T18:00"), at("2027-03-30T04:55")},
                                   Spell{at("2027-03-30T17:00"), at("2027-04-01T04:55")}));
  admit();
  pass(9h + 55min);
  EXPECT_EQ(retreat(), Retreat::vacate);
  EXPECT_FALSE(is_open());
}

TEST_F(Guardianship, AJobMovesWhenItIsKeptWaitingButNotWhenItIsIdle) {
  lend("");
  admit();
  admit();
  for (Guest& guest : scene.guests) guest.tenancy.min_cpu_share = {50, 30s};
  for (Seconds time = 1s; time <= 30s; ++time) {
    EXPECT_EQ(retreat(), Retreat::none);
    for (Guest& guest : scene.guests) {
      guest.usage.run_time = time;
      guest.vitals.cpu_time = Duration(time) / 10;
    }
    scene.guests[0].vitals.waited = Duration(time) * 9 / 10;
    pass(1s);
  }
  EXPECT_EQ(guardian->yield_of(kGuest),
            (keeper::Yield{Retreat::vacate, "it got only 10% of its CPUs on node pc"}));
  EXPECT_EQ(retreat(AttemptId{2}), Retreat::none);
  EXPECT_EQ(guardian->offering().requirements, "TARGET.MinCpuShare <= 10");
  scene.guests.clear();
  pass(10min);
  EXPECT_EQ(guardian->offering().requirements, "");
}

TEST_F(Guardianship, ItSleepsOnlyWhenNeitherItsOwnerNorAJobHasUsedItForAWhile) {
  lend("preset = 'desktop'\nsleep = 'systemctl suspend'\nsleep_after = '10m'");
  pass(9min);
  sense(kKeyboardIdle, Value::integer(0));
  sense(kKeyboardIdle, Value::integer(1000));
  pass(9min);
  EXPECT_TRUE(is_open());
  pass(1min);
  EXPECT_TRUE(guardian->offering().lending.is_asleep);
  EXPECT_FALSE(guardian->take_sleep()) << "the site hears first";
  pass(1s);
  EXPECT_TRUE(guardian->take_sleep());
  pass(1s);
  EXPECT_FALSE(guardian->take_sleep());
  pass(20s);
  EXPECT_TRUE(is_open());
}

TEST(OwnersTable, NamesEachMistake) {
  for (const auto& [line, message] :
       {std::pair("preset = 'laptop'", "node.toml:2: owner.preset: expected"),
        {"strat = 'true'", "unknown key 'owner.strat'"},
        {"start = 'KeyboardIdle >'", "owner.start"},
        {"hours = 'nights'", "'nights' is no time of the week"},
        {"time_zone = 'Berlin'", "'Berlin' is not a time zone"},
        {"holidays = ['1/5/2027']", "'1/5/2027' is not a day"},
        {"holidays = '2027-05-02..2027-05-01'", "ends before it begins"},
        {"holidays = [2027-05-01]", "holidays need hours"},
        {"idle = '5m'", "needs preset"},
        {"[[owner.probe]]\nname = 'Lid open'\ncommand = 'true'", "it needs a name"}}) {
    const auto settings = parse_config(std::string("[owner]\n") + line, "node.toml");
    ASSERT_FALSE(settings) << line;
    EXPECT_THAT(settings.error().message, HasSubstr(message));
  }
}

}  // namespace
}  // namespace sheaf::agent
