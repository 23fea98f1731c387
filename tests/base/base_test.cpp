// Times, sizes, text and JSON, as they are read and written.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "base/ids.h"
#include "base/json_codec.h"
#include "base/node_names.h"
#include "base/process.h"
#include "base/size.h"
#include "base/text.h"
#include "base/time.h"

namespace sheaf {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

template <class T>
std::string refusal(const Result<T>& result) {
  return result ? "accepted" : result.error().message;
}

TEST(Time, DurationsAsPeopleTypeThem) {
  const std::vector<std::pair<const char*, Duration>> cases{
      {"90s", 90s},    {"2h30m", 150min}, {"1.5h", 90min},          {" 1d 12h ", 36h},
      {".5 MIN", 30s}, {"250ms", 250ms},  {"2 hours 1 sec", 7201s}, {"0s", 0s}};
  for (const auto& [text, length] : cases) EXPECT_EQ(parse_duration(text), length) << text;
  for (const char* text : {"", "90", "h", "-1h", "1h30", "1..5h", "1e3s", "1 week", "01:00"}) {
    EXPECT_THAT(refusal(parse_duration(text)), HasSubstr("is not a length of time")) << text;
  }
  EXPECT_THAT(refusal(parse_duration("99999999999999999999d")), HasSubstr("100 years"));
}

TEST(Time, ALimitReadsBackAsItWasMeant) {
  EXPECT_EQ(in_words(120ms), "0.12 s");
  EXPECT_EQ(in_words(150min), "2 h 30 min");
  EXPECT_EQ(in_words(24h + 1s), "1 d 1 s");
  for (Duration length = 1s; length < 10'000h; length = length * 3 + 7s) {
    EXPECT_EQ(parse_duration(in_words(length)), length);
  }
}

TEST(Time, Rfc3339) {
  const Instant leap_day = std::chrono::sys_days{2028y / 2 / 29} + 9h + 120ms;
  EXPECT_EQ(to_rfc3339(leap_day), "2028-02-29T09:00:00.120Z");
  EXPECT_EQ(to_rfc3339(Instant{-1ms}), "1969-12-31T23:59:59.999Z");
  for (const char* text : {"2028-02-29T09:00:00.120Z", "2028-02-29T14:30:00.12+05:30",
                           "2028-02-28T23:00:00.120004-10:00"}) {
    EXPECT_EQ(parse_rfc3339(text), leap_day) << text;
  }
  for (const char* text : {"", "2027-01-04", "2027-01-04T09:00:00", "2027-13-04T09:00:00Z",
                           "2027-01-04T24:00:00Z", "2027-01-04T09:00:00.Z", "2027-01-04T09:00:00Zx",
                           "2027-02-29T09:00:00Z", "2027-04-31T09:00:00Z"}) {
    EXPECT_THAT(refusal(parse_rfc3339(text)), HasSubstr("is not a time")) << text;
  }
}

TEST(Size, IsReadInBinaryUnitsAndNeverRoundedToNothing) {
  const std::vector<std::pair<const char*, std::int64_t>> cases{
      {"512M", 512 * kMiB},  {"1.5G", 1536 * kMiB}, {"4gb", 4 * kGiB},
      {" 2 GiB ", 2 * kGiB}, {"100", 100 * kMiB},   {"7b", 7},
      {"0.0001k", 1},        {"1T", 1024 * kGiB}};
  for (const auto& [text, bytes] : cases) EXPECT_EQ(parse_bytes(text, kMiB), bytes) << text;
  for (const char* text : {"", "G", "-1G", "1,5G", "1GG", "1 X", "1e3"}) {
    EXPECT_THAT(refusal(parse_bytes(text, kMiB)), HasSubstr("is not a size")) << text;
  }
  EXPECT_THAT(refusal(parse_bytes("9999P", 1)), HasSubstr("too large"));
  EXPECT_THAT((std::array{to_mib(1), to_mib(kMiB), to_mib(kMiB + 1)}), ElementsAre(1, 1, 2));
  EXPECT_EQ(bytes_in_words(1023), "1023 B");
  EXPECT_EQ(mib_in_words(512), "512 MiB");
  EXPECT_EQ(mib_in_words(1536), "1.5 GiB");
}

TEST(Text, SplitsTrimsAndReadsWholeNumbers) {
  EXPECT_THAT(split(",a,,b", ','), ElementsAre("", "a", "", "b"));
  EXPECT_THAT(split("", ','), ElementsAre(""));
  EXPECT_EQ(trim("\t a b\r\n"), "a b");
  EXPECT_EQ(upper("größe"), "GRößE");
  EXPECT_EQ(counted(1, "task") + counted(0, "task"), "1 task0 tasks");
  EXPECT_EQ(parse_integer<int>("-12"), -12);
  for (const char* text : {"", "1x", " 1", "-1", "4294967296"}) {
    EXPECT_EQ(parse_integer<std::uint32_t>(text), std::nullopt) << text;
  }
}

TEST(Text, AUsersBytesCannotSteerATerminal) {
  EXPECT_EQ(printable("é\n\x1b[2J\x7f\xc2\x9b£"), "é\\n\\x1b[2J\\x7f\\x9b£");
  EXPECT_EQ(as_utf8("a\xff\xc3z\xed\xa0\x80"), "a\uFFFD\uFFFDz\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(in_quotes(std::string(500, 'x')), "'" + std::string(120, 'x') + "...'");
}

TEST(Text, SuggestsOnlyWhatIsClose) {
  constexpr std::array<std::string_view, 5> kNames{"mem", "tmp", "time", "nodes", "dependency"};
  for (const char* slip : {"tiem", "itme", "TIME", "tim", "timee", "tine"}) {
    EXPECT_EQ(nearest(slip, kNames), "time") << slip;
  }
  EXPECT_EQ(nearest("dpeendnecy", kNames), "dependency");
  for (const char* word : {"", "x", "partition"}) EXPECT_EQ(nearest(word, kNames), std::nullopt);
}

enum class Colour : std::uint8_t { red, green };
BOOST_DESCRIBE_ENUM(Colour, red, green)

struct Dot {
  static constexpr std::string_view kType = "dot";
  std::uint8_t size = 1;
  bool operator==(const Dot&) const = default;
};
BOOST_DESCRIBE_STRUCT(Dot, (), (size))

struct Dash {
  static constexpr std::string_view kType = "dash";
  Duration length{};
  bool operator==(const Dash&) const = default;
};
BOOST_DESCRIBE_STRUCT(Dash, (), (length))

struct Sample {
  JobId id{};
  std::string name = "unnamed";
  bool on = false;
  Colour colour = Colour::red;
  std::optional<Seconds> time;
  Instant when{};
  Dot dot;
  std::vector<std::variant<Dot, Dash>> marks;
  bool operator==(const Sample&) const = default;
};
BOOST_DESCRIBE_STRUCT(Sample, (), (id, name, on, colour, time, when, dot, marks))

TEST(Json, HasOneSpellingOnOneLine) {
  const Sample sample{JobId{7}, "a\n\"", true, Colour::green, 90s, Instant{1s}, {2}, {Dash{5ms}}};
  const std::string text = to_json(sample);
  EXPECT_THAT(text, testing::StartsWith(
                        R"({"id":7,"name":"a\n\"","on":true,"colour":"green","time_s":90,)"
                        R"("when":"1970-01-01T00:00:01.000Z","dot":{"size":2},"marks":[{)"));
  EXPECT_THAT(text, testing::AllOf(HasSubstr(R"("length_ms":5)"), HasSubstr(R"("type":"dash")")));
  EXPECT_THAT(to_json(Sample{}), HasSubstr(R"("time_s":null)"));
  EXPECT_EQ(from_json<Sample>(text), sample);
}

TEST(Json, EveryByteAndTheLargestIdSurvive) {
  Sample sample{.id = JobId{~std::uint64_t{0}}, .marks = {Dot{255}, Dash{-1ms}}};
  for (int byte = 0; byte < 256; ++byte) sample.name += static_cast<char>(byte);
  EXPECT_EQ(from_json<Sample>(to_json(sample)), sample);
}

TEST(Json, UnknownKeysAreIgnoredAndMissingOnesKeepTheirDefaults) {
  EXPECT_EQ(from_json<Sample>(R"({"new":{"a":[1]},"on":true,"time_s":null})"), Sample{.on = true});
}

TEST(Json, AnErrorNamesThePlace) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"", "malformed JSON"},
      {R"({"on":true} x)", "malformed JSON"},
      {"[]", "at $: expected an object"},
      {R"({"on":1})", "at $.on: expected true or false"},
      {R"({"name":null})", "at $.name: expected a string"},
      {R"({"id":-1})", "at $.id: expected a number in range"},
      {R"({"time_s":1.5})", "at $.time_s: expected a number in range"},
      {R"({"dot":{"size":256}})", "at $.dot.size: expected a number in range"},
      {R"({"colour":"blue"})", "at $.colour: unknown value 'blue'"},
      {R"({"when":"noon"})", "at $.when: 'noon' is not a time"},
      {R"({"marks":{}})", "at $.marks: expected an array"},
      {R"({"marks":[{}]})", "at $.marks[0]: expected a type"},
      {R"({"marks":[{"type":"arc"}]})", "unknown type 'arc'"}};
  for (const auto& [text, problem] : cases) {
    EXPECT_THAT(refusal(from_json<Sample>(text)), HasSubstr(problem)) << text;
  }
  EXPECT_THAT(refusal(from_json<Sample>(std::string(100'000, '['))), HasSubstr("malformed"));
}

TEST(Json, AShortTextCannotStandForHugeLists) {
  const auto empty_objects = [](std::size_t count) {
    return "[" + join(std::vector<std::string>(count, "{}"), ",") + "]";
  };
  EXPECT_TRUE(from_json<std::vector<Sample>>(empty_objects(1000)));
  EXPECT_THAT(refusal(from_json<std::vector<Sample>>(empty_objects(1'000'000))),
              HasSubstr("too many items"));
  const std::vector<std::string> blanks(300'000);
  EXPECT_TRUE(from_json<std::vector<std::string>>(to_json(blanks)) == blanks);
}

TEST(Json, TakesNothingThatItCouldNotWriteAndReadAgain) {
  EXPECT_THAT(refusal(from_json<double>("9e308")), HasSubstr("number in range"));
  EXPECT_TRUE(from_json<Instant>(R"("9999-12-31T23:59:59Z")"));
  EXPECT_FALSE(from_json<Instant>(R"("9999-12-31T23:59:59-01:00")"));
  EXPECT_FALSE(from_json<Instant>(R"("0000-01-01T00:00:00+01:00")"));
}

TEST(Hosts, ANameIsShortHoweverManyShareIt) {
  EXPECT_TRUE(parse_node_list("c[1-9]" + std::string(253, 'x')));
  EXPECT_THAT(refusal(parse_node_list("c[1-10000]" + std::string(100'000, 'x'))), HasSubstr("255"));
  EXPECT_THAT(refusal(parse_node_list("c[" + std::string(100'000, '0') + "-9999]")),
              HasSubstr("255"));
}

TEST(Processes, OneThatClosesItsOutputStillHasItsDeadline) {
  EXPECT_THAT(refusal(output_of_shell("exec >&-; sleep 30", 200ms)), HasSubstr("has not answered"));
  EXPECT_EQ(output_of_shell("echo said; exec >&-; sleep 0.1", 1min).value_or("late"), "said\n");
}

}  // namespace
}  // namespace sheaf
