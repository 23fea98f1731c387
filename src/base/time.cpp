#include "base/time.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <ctime>

#include "base/text.h"

namespace sheaf {
namespace {

using namespace std::chrono_literals;

struct Unit {
  std::string_view spellings;  // The first is the one printed.
  Duration length;
};
constexpr std::array kUnits{Unit{"d day days", 24h}, Unit{"h hr hrs hour hours", 1h},
                            Unit{"min m mins minute minutes", 1min},
                            Unit{"s sec secs second seconds", 1s}};
constexpr Duration kLongest = std::chrono::years{100};

std::optional<Duration> unit_length(std::string_view word) {
  if (word == "ms") return 1ms;
  for (const Unit& unit : kUnits) {
    for (const std::string_view spelling : split(unit.spellings, ' ')) {
      if (word == spelling) return unit.length;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string to_rfc3339(Instant instant) {
  const auto day = std::chrono::floor<std::chrono::days>(instant);
  const std::chrono::year_month_day date{day};
  const std::chrono::hh_mm_ss clock{instant - day};
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count());
}

Result<Instant> parse_rfc3339(std::string_view text) {
  const auto malformed = [&] {
    return invalid(fmt::format("{} is not a time such as 2027-01-04T09:00:00Z", in_quotes(text)));
  };
  const std::string terminated(text);
  std::tm fields{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr) return malformed();
  // timegm would quietly take 30 February for a day in March.
  const auto date = std::chrono::year{1900 + fields.tm_year} / (fields.tm_mon + 1) / fields.tm_mday;
  if (!date.ok()) return malformed();
  double fraction = 0;
  if (*rest == '.') {
    const char* end = terminated.c_str() + terminated.size();
    rest = std::from_chars(rest, end, fraction, std::chars_format::fixed).ptr;
  }
  std::tm zone{};
  rest = strptime(rest, "%z", &zone);
  if (rest == nullptr || *rest != '\0') return malformed();
  const Instant instant{Seconds{timegm(&fields) - zone.tm_gmtoff} +
                        Duration{std::lround(fraction * 1e3)}};
  // A zone can carry it into a year that could be written, but not read again.
  constexpr std::chrono::sys_days kFirst = std::chrono::year{0} / 1 / 1;
  constexpr std::chrono::sys_days kEnd = std::chrono::year{10'000} / 1 / 1;
  if (instant < kFirst || instant >= kEnd) return malformed();
  return instant;
}

Result<Duration> parse_duration(std::string_view text) {
  const std::string lowered = lower(trim(text));
  std::string_view rest = lowered;
  double total_ms = 0;
  do {
    const auto amount = take_decimal(rest);
    rest = trim(rest);
    const std::string_view word = rest.substr(0, rest.find_first_of("0123456789. "));
    const auto unit = unit_length(word);
    if (!amount || !unit) {
      return invalid(fmt::format("{} is not a length of time", in_quotes(text)),
                     "write it like 90s, 45m or 2h30m");
    }
    total_ms += *amount * static_cast<double>(unit->count());
    rest = trim(rest.substr(word.size()));
  } while (!rest.empty());
  if (total_ms > static_cast<double>(kLongest.count())) {
    return invalid(fmt::format("{} is longer than 100 years", in_quotes(text)));
  }
  return Duration{std::llround(total_ms)};
}

std::string in_words(Duration duration) {
  if (duration < 10s) return fmt::format("{:g} s", static_cast<double>(duration.count()) / 1e3);
  std::vector<std::string> parts;
  for (const Unit& unit : kUnits) {
    if (duration < unit.length) continue;
    parts.push_back(fmt::format("{} {}", duration / unit.length, split(unit.spellings, ' ')[0]));
    duration %= unit.length;
  }
  return join(parts, " ");
}

}  // namespace sheaf
