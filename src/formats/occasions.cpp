#include "formats/occasions.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/text.h"
#include "formats/calendar.h"
#include "formats/opening_hours.h"
#include "formats/values.h"

namespace sheaf {
namespace {

namespace chrono = std::chrono;

struct Wall {
  chrono::sys_days day;
  std::string time;
};

Wall wall_of(Instant instant) {
  const std::tm at = local_fields(instant);
  return {chrono::year(at.tm_year + 1900) / (at.tm_mon + 1) / at.tm_mday,
          fmt::format("{:02}:{:02}:{:02}", at.tm_hour, at.tm_min, at.tm_sec)};
}

Result<Instant> instant_of(chrono::sys_days day, std::string_view time, Instant now) {
  return parse_begin(fmt::format("{} {}", cut(to_rfc3339(day), 'T').first, time), now);
}

// Empty unless the text names days of the week, and nothing else.
std::vector<Window> days_in(std::string_view text) {
  if (text.empty() || text.find_first_of(kDigits) != std::string_view::npos) return {};
  return parse_windows({std::string(text)}).value_or(std::vector<Window>());
}

bool is_among(const std::vector<Window>& days, chrono::sys_days day) {
  const auto minute = chrono::minutes(chrono::weekday(day) - chrono::Monday).count();
  return std::ranges::any_of(
      days, [&](const Window& it) { return it.from <= minute && minute < it.until; });
}

}  // namespace

Result<Instant> parse_occasion(std::string_view text, Instant now) {
  const std::string plain = lower(trim(text));
  if (plain.starts_with('+')) return parse_begin("now" + plain, now);
  if (plain.starts_with("in ")) return parse_begin("now+" + plain.substr(3), now);
  const auto [word, time] = cut(plain, ' ');
  const std::vector<Window> days = days_in(word);
  if (days.empty()) return parse_begin(text, now);
  for (chrono::sys_days day = wall_of(now).day;; day += chrono::days{1}) {
    if (!is_among(days, day)) continue;
    Result<Instant> instant = instant_of(day, time.empty() ? "00:00" : time, now);
    if (!instant)
      return invalid(in_quotes(time) + " is not a time of day", "write it like Fri 14:00");
    if (*instant >= now) return instant;
  }
}

Result<std::vector<Instant>> repeats_of(Instant first, std::string_view days, Instant until,
                                        std::int64_t most) {
  const bool is_weekly = lower(trim(days)) == "weekly";
  const std::vector<Window> chosen = days_in(days);
  if (!is_weekly && chosen.empty())
    return invalid(in_quotes(days) + " names no days", "write weekly, daily, weekdays or Mon,Wed");
  const Wall wall = wall_of(first);
  std::vector<Instant> starts;
  for (auto day = wall.day; std::ssize(starts) < most; day += chrono::days{is_weekly ? 7 : 1}) {
    if (!is_weekly && !is_among(chosen, day)) continue;
    const Instant start = day == wall.day ? first : SHEAF_TRY(instant_of(day, wall.time, first));
    if (start >= until) break;
    starts.push_back(start);
  }
  return starts;
}

Result<Instant> parse_last_day(std::string_view text, Instant now) {
  const Instant instant = SHEAF_TRY(parse_occasion(text, now));
  const Wall wall = wall_of(instant);
  if (wall.time != "00:00:00" || text.find(':') != std::string_view::npos) return instant;
  return instant_of(wall.day + chrono::days{1}, "00:00", now);
}

}  // namespace sheaf
