// Periods as people type them, the addresses of notices, and the tables that configure all that.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "formats/config.h"
#include "formats/destinations.h"
#include "formats/periods.h"

namespace sheaf {
namespace {

using namespace std::chrono_literals;

TEST(Periods, EverySpellingOfADayIsThatDay) {
  const Instant now = parse_rfc3339("2027-06-15T12:00:00Z").value();
  const Spell day = parse_period("2027-01-04", now).value();
  EXPECT_EQ(day.until - day.from, 24h);
  for (const char* text : {"2027-1-4", " 2027/01/04 "})
    EXPECT_EQ(parse_period(text, now), day) << text;
  EXPECT_EQ(parse_period("2027-01-04T09:30", now)->until, day.from + 570min);
  EXPECT_EQ(parse_period("2026-12", now)->until, parse_period("2027", now)->from);
  EXPECT_EQ(parse_period("Yesterday", now)->until, parse_period("today", now)->from);
  EXPECT_EQ(parse_period("2 days ago", now)->from, now - 48h);
  for (const char* text : {"04/01/2027", "1/4/27", "2027-02-30", "30", ""})
    EXPECT_FALSE(parse_period(text, now)) << text;
}

TEST(Destinations, AWebhookCannotLeaveTheAddressThatIsAllowed) {
  const std::vector<std::string> allowed{"https://hooks.example", "http://chat.example/in/"};
  for (const char* url :
       {"https://hooks.example", "https://hooks.example/a?b=../c", "http://chat.example/in/7"})
    EXPECT_TRUE(check_webhook(url, allowed)) << url;
  for (const char* url : {"https://hooks.example.net/", "https://hooks.example@other/",
                          "https://hooks.example:22/", "http://chat.example/in/%2E./x",
                          "http://chat.example/in/a\nb", "file:///etc/passwd", "http://"})
    EXPECT_FALSE(check_webhook(url, allowed)) << url;
}

TEST(Destinations, ADomainCoversOnlyThoseBeneathIt) {
  const std::vector<std::string> domains{"Example.org"};
  for (const char* address : {"ana", "o'neil+x@chem.example.ORG"})
    EXPECT_TRUE(check_mail_address(address, domains)) << address;
  for (const char* address :
       {"a@notexample.org", "a%other.net@example.org", "a@example.org,b", "/tmp/x", ""})
    EXPECT_FALSE(check_mail_address(address, domains)) << address;
}

TEST(MonitoringConfig, EachMistakeInTheseTablesIsNamedWithItsLine) {
  for (const auto& [text, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"[[project]]\nname = 'p'\nmembers = 'a'",
            "f:1: project: it needs `members` and `cpu_hours`"},
           {"[[project]]\ncpu_hours = '10,000'", "f:2: project.cpu_hours: expected a number"},
           {"[[pool]]\ncpu_price = nan", "f:2: pool.cpu_price: expected a number"},
           {"[[node.check]]\ndisk = '/'\nprocess = 'x'", "f:1: node.check: it needs exactly one"},
           {"[[node.check]]\ndisk = '/'\nmin_free = '105%'",
            "f:3: node.check.min_free: expected a size"},
           {"[notify]\nwebhooks = 'hooks.example'",
            "f:2: notify.webhooks: 'hooks.example' is not a plain"},
           {"[portal]\nlisten = '127.example.org:80'", "f:1: portal: it needs a `certificate`"},
           {"[[application]]\nname = 'a'\ncommand = ['x']\nfield = [{name = 'n'}]",
            "f:1: application: no word"},
           {"[[application]]\n[[application.field]]\nname = 'n'\nkind = 'number'\nmax = 1\ndefault "
            "= 2",
            "f:2: application.field: n: it must be at most 1"}}) {
    const auto settings = parse_config(text, "f");
    ASSERT_FALSE(settings) << text;
    EXPECT_THAT(settings.error().message, testing::StartsWith(message));
  }
}

}  // namespace
}  // namespace sheaf
