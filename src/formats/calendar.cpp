#include "formats/calendar.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <optional>
#include <vector>

#include "base/text.h"
#include "formats/values.h"

namespace sheaf {
namespace {

namespace chrono = std::chrono;

constexpr int kUnsaid = -1;
constexpr int kTmEpoch = 1900;
// The longest wait for a day and month to come round, which is for 29 February.
constexpr chrono::days kLongestWait{8 * 366};

// strptime leaves alone the fields that its format does not have.
constexpr std::tm kBlank{.tm_mday = kUnsaid, .tm_mon = kUnsaid, .tm_year = kUnsaid};

std::optional<std::tm> read_as(const std::string& text, const std::string& format) {
  // strptime works out the weekday when it has read part of a date, which needs a real month.
  std::tm fields = kBlank;
  const bool has_month = format.find("%m") != std::string::npos;
  if (!has_month) fields.tm_mon = 0;
  const char* rest = strptime(text.c_str(), format.c_str(), &fields);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  if (!has_month) fields.tm_mon = kUnsaid;
  return fields;
}

chrono::year_month_day date_of(const std::tm& fields) {
  return chrono::year(fields.tm_year + kTmEpoch) / (fields.tm_mon + 1) / fields.tm_mday;
}

std::tm on_date(std::tm fields, chrono::year_month_day date) {
  fields.tm_year = static_cast<int>(date.year()) - kTmEpoch;
  fields.tm_mon = static_cast<int>(static_cast<unsigned>(date.month())) - 1;
  fields.tm_mday = static_cast<int>(static_cast<unsigned>(date.day()));
  return fields;
}

chrono::sys_days today(Instant now) { return date_of(local_fields(now)); }

Instant local_instant(const std::tm& wanted, Instant now) {
  std::vector<Instant> exact;
  Instant past_the_gap = Instant::min();
  for (const int summer_time : {0, 1}) {
    std::tm fields = wanted;
    fields.tm_isdst = summer_time;
    const Instant instant{Seconds{std::mktime(&fields)}};
    past_the_gap = std::max(past_the_gap, instant);
    if (fields.tm_hour == wanted.tm_hour && fields.tm_min == wanted.tm_min) {
      exact.push_back(instant);
    }
  }
  if (exact.empty()) return past_the_gap;
  const auto [first, second] = std::ranges::minmax(exact);
  return first >= now ? first : second;
}

// Empty if the calendar has no such day.
std::optional<Instant> next_occurrence(const std::optional<std::tm>& wanted, Instant now) {
  if (!wanted) return std::nullopt;
  if (wanted->tm_year != kUnsaid) {
    return date_of(*wanted).ok() ? std::optional(local_instant(*wanted, now)) : std::nullopt;
  }
  const chrono::sys_days first = today(now);
  for (auto day = first; day < first + kLongestWait; day += chrono::days{1}) {
    const std::tm fields = on_date(*wanted, day);
    if (wanted->tm_mon != kUnsaid && wanted->tm_mon != fields.tm_mon) continue;
    if (wanted->tm_mday != kUnsaid && wanted->tm_mday != fields.tm_mday) continue;
    // Whoever names today's date does not mean next year's, even if the hour has gone.
    const Instant instant = local_instant(fields, now);
    if (instant >= chrono::floor<Seconds>(now) || wanted->tm_mon != kUnsaid) return instant;
  }
  return std::nullopt;
}

Result<Duration> parse_delay(std::string_view text) {
  const std::size_t digits = std::min(text.size(), text.find_first_not_of(kDigits));
  const std::string_view unit = trim(text.substr(digits));
  const auto weeks = parse_integer<std::uint16_t>(text.substr(0, digits));
  if (weeks && is_one_of(unit, "w week weeks")) return chrono::weeks{*weeks};
  return parse_duration(std::string(text) + (unit.empty() ? "s" : ""));
}

// Puts digits in place of the days and times that have names.
std::string spelled_out(std::string_view text, Instant now) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kNamedTimes{
      {{"midnight", "00:00"},
       {"elevenses", "11:00"},
       {"noon", "12:00"},
       {"fika", "15:00"},
       {"teatime", "16:00"}}};
  std::vector<std::string> words;
  for (const std::string_view word : words_in(text)) {
    words.emplace_back(word);
    for (const auto& [name, time] : kNamedTimes) {
      if (word == name) words.back() = time;
    }
    if (word == "today" || word == "tomorrow") {
      const auto day = today(now) + chrono::days{word == "today" ? 0 : 1};
      words.back() = cut(to_rfc3339(day), 'T').first;
    }
  }
  return join(words, " ");
}

std::optional<std::tm> read_slurm_time(const std::string& text) {
  static constexpr std::array kTimes{"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%I %p"};
  static constexpr std::array kDates{"%Y-%m-%d", "%m/%d/%y", "%m/%d/%Y", "%m/%d",
                                     "%m.%d.%y", "%m.%d",    "%m%d%y",   "%m%d"};
  // strptime takes numbers of any width, and would read "90" or "1600" as some date.
  const bool bare = text.find_first_not_of(kDigits) == std::string::npos;
  if (bare && !((text.size() == 4 || text.size() == 6) && text.substr(0, 2) <= "12")) return {};
  for (const char* time : kTimes) {
    if (const auto fields = read_as(text, time)) return fields;
  }
  for (const char* date : kDates) {
    if (bare && text.size() == 4 && std::string_view(date).ends_with('y')) continue;
    if (const auto fields = read_as(text, date)) return fields;
    for (const char* time : kTimes) {
      for (const char between : {'t', '-', ' '}) {
        if (const auto fields = read_as(text, fmt::format("{}{}{}", date, between, time))) {
          return fields;
        }
      }
    }
  }
  return std::nullopt;
}

Result<Instant> or_refusal(std::optional<Instant> instant, std::string_view text,
                           std::string_view forms) {
  // The end of the year 9999 here may be past the last time that can be stored.
  if (instant && parse_rfc3339(to_rfc3339(*instant))) return *instant;
  return invalid(fmt::format("{} is not a start time", in_quotes(text)),
                 fmt::format("write it like {}", forms));
}

}  // namespace

std::tm local_fields(Instant instant) {
  const std::time_t seconds = chrono::floor<Seconds>(instant).time_since_epoch().count();
  std::tm fields{};
  tzset();
  localtime_r(&seconds, &fields);
  return fields;
}

Result<Instant> parse_begin(std::string_view text, Instant now) {
  const std::string lowered = lower(trim(text));
  if (lowered == "now") return now;
  if (const auto [start, delay] = cut(lowered, '+'); trim(start) == "now") {
    const Duration wait = SHEAF_TRY(parse_delay(trim(delay)));
    return now + wait;
  }
  const auto absolute = parse_rfc3339(upper(lowered));
  const bool real_date =
      next_occurrence(read_as(std::string(cut(lowered, 't').first), "%Y-%m-%d"), now).has_value();
  if (absolute && real_date) return *absolute;
  return or_refusal(next_occurrence(read_slurm_time(spelled_out(lowered, now)), now), text,
                    "now+90s, 16:00, tomorrow or 2027-01-04T09:00");
}

Result<Instant> parse_packed_time(std::string_view text, Instant now) {
  static constexpr std::array kFormats{"%H%M", "%d%H%M", "%m%d%H%M", "%y%m%d%H%M", "%Y%m%d%H%M"};
  const auto [digits, seconds] = cut(text, '.');
  std::optional<std::tm> fields;
  if (digits.size() % 2 == 0 && digits.size() >= 4 && digits.size() <= 12) {
    fields = read_as(std::string(text),
                     std::string(kFormats[digits.size() / 2 - 2]) + (seconds.empty() ? "" : ".%S"));
  }
  return or_refusal(next_occurrence(fields, now), text, "1630 or 202701041630");
}

Result<Instant> parse_colon_time(std::string_view text, Instant now) {
  std::optional<std::tm> fields;
  for (const char* format : {"%H:%M", "%d:%H:%M", "%m:%d:%H:%M", "%Y:%m:%d:%H:%M"}) {
    if (!fields) fields = read_as(std::string(text), format);
  }
  return or_refusal(next_occurrence(fields, now), text, "16:30 or 2027:01:04:16:30");
}

}  // namespace sheaf
