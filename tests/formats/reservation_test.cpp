// `sheaf reserve` as people type it, and the policy's keys that go with it.
#include <gmock/gmock.h>

#include <cstdlib>

#include "formats/config.h"
#include "formats/reservation_draft.h"
#include "formats/values.h"

namespace sheaf {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// On a Wednesday in Berlin, where the clocks go forward on Sunday 28 March.
class Reserve : public testing::Test {
 protected:
  Reserve() { setenv("TZ", "Europe/Berlin", 1); }
  ~Reserve() override { unsetenv("TZ"); }

  // An underscore stands for a space within a word.
  [[nodiscard]] Result<ReservationRequest> draft(std::string_view line) const {
    std::vector<std::string> words;
    for (const std::string_view word : words_in(line))
      std::ranges::replace(words.emplace_back(word), '_', ' ');
    return draft_reservation(SHEAF_TRY(parse_words(reserve_options(), words, Operands::anywhere)),
                             now);
  }
  [[nodiscard]] std::vector<std::string> starts(const std::string& line) const {
    std::vector<std::string> all;
    const ReservationRequest request = draft("-t 1h --users * " + line).value();
    all.reserve(request.starts.size());
    for (const Instant start : request.starts) all.push_back(to_rfc3339(start).substr(5, 11));
    return all;
  }

  const Instant now = parse_rfc3339("2027-03-17T11:00:00Z").value();
};

TEST_F(Reserve, ReadsPartsAsSubmitReadsJobs) {
  const ReservationRequest request =
      draft("-t 2h -N 2 -n 8 --mem 1.5G --site a --then --gpus 1 --transfer 2G --then -t 30")
          .value();
  ASSERT_EQ(request.parts.size(), 3U);
  EXPECT_TRUE(request.in_turn);
  EXPECT_EQ(request.parts[0].terms.request,
            (Request{.nodes = 2, .ranks = 8, .memory_mib = 1536, .time = 2h, .sites = {{"a"}}}));
  EXPECT_EQ(request.parts[1].terms.request, (Request{.gpus = 1, .time = 2h}));
  EXPECT_EQ(request.parts[1].transfer_bytes, 2LL << 30);
  EXPECT_EQ(request.parts[2].terms.request.time, 30min);
  EXPECT_EQ(draft("--start Sat_22:00 --end 06:00").value().parts[0].terms.request.time, 8h);
}

TEST_F(Reserve, ReadsTimesAsPeopleTypeThem) {
  for (const char* text : {"14:00", "2pm", "+2h", "in_2_hours", "now+120minutes", "Wed_14:00",
                           "today_14:00", "2027-03-17T14:00", "2027-03-17T13:00:00Z"}) {
    EXPECT_THAT(starts(std::string("--start ") + text), ElementsAre("03-17T13:00")) << text;
  }
  EXPECT_THAT(starts("--start wednesday_9:00"), ElementsAre("03-24T08:00"));
}

TEST_F(Reserve, AnEndCountsFromTheStartUnlessItSpeaksOfToday) {
  for (const std::string end : {"16:00", "tomorrow_16:00", "Thu_16:00"}) {
    EXPECT_EQ(draft("--start tomorrow_14:00 --end " + end).value().parts[0].terms.request.time, 2h);
    const ReservationRequest window =
        draft("-t 1h --begin tomorrow_14:00 --deadline " + end).value();
    EXPECT_EQ(window.deadline, window.begin.value_or(now) + 2h);
  }
}

TEST_F(Reserve, ASeriesKeepsToTheWallClock) {
  EXPECT_THAT(starts("--start Tue_10:00 --repeat weekly --until 2027-04-06"),
              ElementsAre("03-23T09:00", "03-30T08:00", "04-06T08:00"));
  EXPECT_THAT(starts("--start 2027-03-27T02:30 --repeat daily --times 3"),
              ElementsAre("03-27T01:30", "03-28T01:30", "03-29T00:30"));
  EXPECT_THAT(starts("--start 2027-10-30T02:30 --repeat daily --times 3"),
              ElementsAre("10-30T00:30", "10-31T00:30", "11-01T01:30"));
  EXPECT_THAT(starts("--start 14:00 --repeat Mon,Thu --times 3"),
              ElementsAre("03-18T13:00", "03-22T13:00", "03-25T13:00"));
}

TEST_F(Reserve, NamesEachMistake) {
  const std::vector<std::pair<const char*, const char*>> mistakes{
      {"-c 2", "needs a length"},
      {"-t 1h --start soon", "--start: 'soon' is not a start time"},
      {"-t 1h --start Fri_25:00", "'25:00' is not a time of day"},
      {"-t 1h --start 2027-02-30T10:00", "is not a start time"},
      {"-t 1h --start 2027-03-16", "its start was 1 d 12 h ago"},
      {"-t 2h --deadline 13:00", "do not fit"},
      {"-t 1h --start 14:00 --begin 13:00", "not both"},
      {"-t 1h --and -c 2 --then -c 2", "all joined by --and"},
      {"-t 1h --transfer 1G", "goes after --then"},
      {"-t 1h --start 14:00 --repeat weekly --times 2", "only a reservation for maintenance"},
      {"-t 1h --maintenance --start 14:00 --repeat daily", "needs --start, and --until"},
      {"-t 1h --maintenance --start 14:00 --repeat monthly --times 2", "names no days"},
      {"-t 1h --maintenance --start 14:00 --repeat daily --until 2030-01-01", "400 times at most"},
      {"-t 25h --maintenance --start 14:00 --repeat daily --times 2", "into its next time"},
      {"-t 1h -J 7up", "begins with a letter"}};
  for (const auto& [line, message] : mistakes) {
    const auto request = draft(line);
    ASSERT_FALSE(request) << line;
    EXPECT_THAT(request.error().message + request.error().hint, HasSubstr(message));
  }
}

TEST_F(Reserve, ThePolicyHasKeysForItAndForInteractiveJobs) {
  const Policy policy =
      parse_config(
          "scheduler.drain_after = 0\n[reservations]\nmax_count = 2\nunused = '1m'\n"
          "[[queue]]\nname = 'a'\ninteractive = false\n"
          "[[queue]]\nname = 'b'\ninteractive = 'Mon-Fri 08:00-18:00'\n"
          "[[peer]]\nname = 'p'\nreserve = false",
          "p.toml")
          .value()
          .policy;
  EXPECT_EQ(policy.drain_after, 0);
  EXPECT_EQ(policy.reservations, (ReservationPolicy{.max_count = 2, .unused = 1min}));
  EXPECT_FALSE(policy.queues[0].interactive || policy.peers[0].reserve);
  EXPECT_EQ(policy.queues[1].interactive_hours.windows.size(), 5U);
  EXPECT_FALSE(policy.queues[1].interactive_hours.zone.changes.empty());
  EXPECT_TRUE(policy.queues[1].automatic && policy.queues[1].hours.always());
}

}  // namespace
}  // namespace sheaf
