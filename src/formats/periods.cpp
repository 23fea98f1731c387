#include "formats/periods.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"
#include "formats/calendar.h"

namespace sheaf {
namespace {

struct Spelling {
  const char* format;
  int std::tm::* unit;  // One more of which is its end. None for a moment.
};
constexpr std::array kSpellings{
    Spelling{"%Y-%m-%d %H:%M:%S", nullptr}, Spelling{"%Y-%m-%d %H:%M", nullptr},
    Spelling{"%Y-%m-%d", &std::tm::tm_mday}, Spelling{"%Y-%m", &std::tm::tm_mon},
    Spelling{"%Y", &std::tm::tm_year}};
constexpr int kFirstYear = 70;

Instant instant_of(std::tm fields) {
  fields.tm_isdst = -1;
  return Instant{Seconds{std::mktime(&fields)}};
}

Spell spell_of(const std::tm& start, int std::tm::* unit) {
  std::tm end = start;
  if (unit != nullptr) ++(end.*unit);
  return {instant_of(start), instant_of(end)};
}

}  // namespace

Result<Spell> parse_period(std::string_view text, Instant now) {
  std::string word = lower(trim(text));
  if (word == "now") return Spell{now, now};
  if (word == "today" || word == "yesterday") {
    const std::tm day = local_fields(now);
    return spell_of({.tm_mday = day.tm_mday - (word == "today" ? 0 : 1),
                     .tm_mon = day.tm_mon,
                     .tm_year = day.tm_year},
                    &std::tm::tm_mday);
  }
  if (const auto exact = parse_rfc3339(upper(word))) return Spell{*exact, *exact};
  if (word.ends_with("ago")) word.resize(word.size() - 3);
  if (const auto age = parse_duration(trim(word))) return Spell{now - *age, now - *age};
  std::ranges::replace(word, 't', ' ');
  std::ranges::replace(word, '/', '-');
  for (const auto& [format, unit] : kSpellings) {
    std::tm fields{.tm_mday = 1};
    const char* const rest = strptime(word.c_str(), format, &fields);
    const auto date =
        std::chrono::year{1900 + fields.tm_year} / (fields.tm_mon + 1) / fields.tm_mday;
    if (rest != nullptr && *rest == '\0' && fields.tm_year >= kFirstYear && date.ok())
      return spell_of(fields, unit);
  }
  return fail(ErrorCode::usage, in_quotes(text) + " is neither a date nor an age",
              "write the year first, as in 2027, 2027-01, 2027-01-04 or '2027-01-04 09:00'; or "
              "today, or 90d");
}

}  // namespace sheaf
