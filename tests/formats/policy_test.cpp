// A policy as people write it, and each mistake on its line.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/config.h"
#include "formats/opening_hours.h"

namespace sheaf {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using Windows = std::vector<Window>;

constexpr int kHour = 60;
constexpr int kDay = 24 * kHour;

Policy policy_in(const std::string& text) {
  const auto settings = parse_config(text, "p.toml");
  EXPECT_TRUE(settings) << settings.error().message;
  return settings.value_or(Settings{}).policy;
}

std::string refusal_of(const std::string& text) {
  const auto settings = parse_config(text, "p.toml");
  return settings ? "accepted" : settings.error().message + "; " + settings.error().hint;
}

TEST(Policy, IsOneOpenQueueUnlessTheFileSaysOtherwise) {
  EXPECT_EQ(policy_in("name = 'lab'"), Policy{});
  const Policy policy =
      policy_in("[scheduler]\npolicy = 'EASY'\n[licenses]\nMatlab = 2\n[[queue]]\nname = 'q'");
  EXPECT_EQ(policy.discipline, Discipline::easy);
  EXPECT_EQ(policy_in("scheduler.patience = '1-12:00:00'").patience, 36h);
  EXPECT_THAT(policy.licences, ElementsAre(NamedCount{"matlab", 2}));
  EXPECT_THAT(policy.queues, ElementsAre(Queue{.name = "q"}));
}

TEST(Policy, NamesTheLineOfEachMistake) {
  const std::vector<std::pair<std::string, const char*>> mistakes{
      {"[[queue]]\nname = 'q'\nmax_tmie = '1h'",
       "p.toml:3: unknown key 'queue.max_tmie'; the nearest known key is 'queue.max_time'"},
      {"[[queue]]\nname = 'q'\nlimits = { cpu = 1 }",
       "p.toml:3: unknown key 'queue.limits.cpu'; the nearest known key is 'queue.limits.cpus'"},
      {"half_life = '1d'", "the nearest known key is 'scheduler.half_life'"},
      {"[queue]\nname = 'q'", "p.toml:1: queue: expected tables, each headed [[queue]]"},
      {"\n[[queue]]\nmax_time = '1h'", "p.toml:2: queue: it needs a name"},
      {"[[queue]]\nname = 'q'\n[[queue]]\nname = 'Q'", "p.toml:3: queue: 'Q' is declared twice"},
      {"[[queue]]\nname = 'a,b'", "p.toml:2: queue.name: 'a,b' cannot be a name"},
      {"[[queue]]\nname = 'q'\nmax_time = 60",
       "p.toml:3: queue.max_time: expected a time with its unit"},
      {"[[queue]]\nname = 'q'\nmax_time = '1h'\ndefault_time = '2h'",
       "p.toml:1: queue: its default_time is more"},
      {"[[queue]]\nname = 'q'\npreempt = 'suspend'", "must name its users or groups"},
      {"[[queue]]\nname = 'q'\nhours = 'Mon 25:00-26:00'",
       "p.toml:3: queue.hours: 'Mon 25:00-26:00' is no time of the week"},
      {"[[queue]]\nname = 'q'\nhours = 'Mon'\ntime_zone = 'Europe/Berlim'",
       "p.toml:4: queue.time_zone: 'Europe/Berlim' is not a time zone; did you mean "
       "'Europe/Berlin'?"},
      {"[scheduler]\ntime_zone = 'Europe'",
       "p.toml:2: scheduler.time_zone: 'Europe' is not a time zone"},
      {"[[queue]]\nname = 'q'\nfrom = 2027-03-02\nuntil = 2027-03-01", "it ends before it begins"},
      {"[[queue]]\nname = 'q'\nuntil = '03/04/2027'", "p.toml:3: queue.until: expected a date"},
      {"[[queue]]\nname = 'q'\nadmit = 'RequestCpus >'", "p.toml:3: queue.admit"},
      {"[[group]]\nname = 'chem'\n[[pool]]\nname = 'p'\nowner = 'chme'",
       "p.toml:5: pool.owner: there is no group 'chme'; did you mean chem?"},
      {"[[pool]]\nname = 'p'\nreclaim = 'suspend'", "only a pool with an owner"},
      {"[[group]]\nname = 'a'\nparent = 'b'\n[[group]]\nname = 'b'\nparent = 'a'",
       "p.toml:1: group: 'a' is its own ancestor"},
      {"[[group]]\nname = 'a'\nshare = 0", "p.toml:3: group.share: expected a whole number from 1"},
      {"[[group]]\nname = 'a'\nmembers = 'ana, ben'", "write each by itself"},
      {"[[queue]]\nname = 'q'\npools = []", "p.toml:3: queue.pools: name at least one"},
      {"[[rule]]\nmessage = 'no'", "it needs `admit` or `priority`"},
      {"[licences]\nmatlab = -1", "p.toml:2: licences.matlab: expected a whole number"}};
  for (const auto& [text, message] : mistakes) EXPECT_THAT(refusal_of(text), HasSubstr(message));
}

TEST(Policy, ReadsDatesInTheQueuesZoneHoweverTheyAreWritten) {
  const auto until = [](const std::string& text) {
    const Policy policy =
        policy_in("scheduler.time_zone = 'Europe/Berlin'\n[[queue]]\nname = 'q'\nuntil = " + text);
    return to_rfc3339(policy.queues.at(0).hours.until.value_or(Instant{}));
  };
  for (const char* text :
       {"2027-07-01", "'2027-07-01'", "2027-07-02T00:00:00", "'2027-07-02 00:00'",
        "2027-07-01T22:00:00Z", "2027-07-01T17:00:00-05:00"}) {
    EXPECT_EQ(until(text), "2027-07-01T22:00:00.000Z") << text;
  }
  EXPECT_EQ(until("2027-01-01"), "2027-01-01T23:00:00.000Z");
  EXPECT_EQ(until("2027-03-28T02:30:00"), "2027-03-28T01:30:00.000Z");
  EXPECT_EQ(until("2027-10-31T02:30:00"), "2027-10-31T00:30:00.000Z");
}

TEST(Hours, AreReadInEachUsualSpelling) {
  for (const char* text : {"Sat,Sun", "sat - sun", "Saturday, SUNDAY", "weekends",
                           "Sat\xE2\x80\x93Sun 00:00-24:00", "Sat 0:00 to Mon 0:00"}) {
    EXPECT_EQ(parse_windows({text}), (Windows{{5 * kDay, 7 * kDay}})) << text;
  }
  EXPECT_EQ(parse_windows({"Sun-Mon 22-6:30"}),
            (Windows{{0, 390}, {22 * kHour, kDay + 390}, {6 * kDay + 22 * kHour, 7 * kDay}}));
  EXPECT_EQ(parse_windows({"Mon 8-12", "Mon 10-14", "Mon 14-15"}),
            (Windows{{8 * kHour, 15 * kHour}}));
  EXPECT_EQ(parse_windows({"19:00-07:00"}).value().size(), 8U);
  for (const char* text : {"", "S", "Mon Tue", "Mon 9", "7pm-7am", "Mon 9:60-10", "Mon-"}) {
    EXPECT_FALSE(parse_windows({text})) << text;
  }
}

}  // namespace
}  // namespace sheaf
