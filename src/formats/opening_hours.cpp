#include "formats/opening_hours.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>

#include "base/text.h"
#include "formats/file_search.h"
#include "formats/text_file.h"
#include "formats/values.h"

namespace sheaf {
namespace {

constexpr int kDay = 24 * 60;
constexpr int kWeek = 7 * kDay;
constexpr std::size_t kLongestText = 1000;
constexpr std::array<std::string_view, 7> kDays{"monday", "tuesday",  "wednesday", "thursday",
                                                "friday", "saturday", "sunday"};
constexpr std::string_view kZones = "/usr/share/zoneinfo/";
constexpr std::time_t kEndOfZones = 4'102'444'800;  // 2100

std::optional<int> day_of(std::string_view word) {
  const auto day = std::ranges::find_if(kDays, [&](auto name) { return name.starts_with(word); });
  if (word.size() < 2 || day == kDays.end()) return std::nullopt;
  return static_cast<int>(day - kDays.begin());
}

std::optional<int> minute_of(std::string_view word) {
  const auto [hours, minutes] = cut(word, ':');
  const int hour = parse_integer<int>(hours).value_or(-1);
  const int minute = hours == word ? 0 : parse_integer<int>(minutes).value_or(-1);
  if (hour < 0 || hour > 24 || minute < 0 || minute > 59 || hour * 60 + minute > kDay) return {};
  return hour * 60 + minute;
}

std::optional<std::vector<int>> days_in(std::string_view list) {
  std::vector<int> days;
  for (std::string_view range : words_in(list, ",")) {
    if (range == "daily") range = "mon-sun";
    if (range == "weekdays") range = "mon-fri";
    if (range == "weekend" || range == "weekends") range = "sat-sun";
    const auto [from, to] = cut(range, '-');
    const std::optional<int> first = day_of(from);
    const std::optional<int> last = from == range ? first : day_of(to);
    if (!first || !last) return std::nullopt;
    for (int day = 0; day <= (*last - *first + 7) % 7; ++day) days.push_back((*first + day) % 7);
  }
  return days;
}

// Lower case, with plain dashes, and no space beside a dash or a comma.
std::string tidied(std::string_view text) {
  std::string plain = lower(text);
  for (const std::string_view dash : {"\xE2\x80\x93", "\xE2\x80\x94", " to "}) {
    for (auto at = plain.find(dash); at != std::string::npos; at = plain.find(dash)) {
      plain.replace(at, dash.size(), "-");
    }
  }
  std::string tidy;
  for (const std::string_view word : words_in(plain)) {
    const bool joins = tidy.empty() || tidy.ends_with('-') || tidy.ends_with(',') ||
                       word.starts_with('-') || word.starts_with(',');
    tidy.append(joins ? "" : " ").append(word);
  }
  return tidy;
}

// A window may run past the end of the week.
std::optional<std::vector<Window>> windows_in(const std::string& text) {
  const std::vector<std::string_view> words = words_in(text);
  if (words.size() == 3) {
    const auto [time, day] = cut(words[1], '-');
    const auto parts =
        std::array{day_of(words[0]), minute_of(time), day_of(day), minute_of(words[2])};
    if (std::ranges::count(parts, std::optional<int>()) > 0) return std::nullopt;
    const int from = parts[0].value_or(0) * kDay + parts[1].value_or(0);
    const int until = parts[2].value_or(0) * kDay + parts[3].value_or(0);
    return std::vector<Window>{{from, until > from ? until : until + kWeek}};
  }
  if (words.empty() || words.size() > 2) return std::nullopt;
  const bool timed = words.back().find_first_of(kDigits) == 0;
  if (words.size() == 2 && !timed) return std::nullopt;
  const auto days = days_in(timed && words.size() == 1 ? "daily" : words.front());
  const auto [opens, closes] = cut(timed ? words.back() : "0-24", '-');
  const std::optional<int> from = minute_of(opens);
  const std::optional<int> until = minute_of(closes);
  if (!days || days->empty() || !from || !until) return std::nullopt;
  std::vector<Window> windows;
  for (const int day : *days) {
    windows.push_back({day * kDay + *from, (*until > *from ? day : day + 1) * kDay + *until});
  }
  return windows;
}

Seconds offset_at(std::time_t time) {
  std::tm local{};
  localtime_r(&time, &local);
  return Seconds{local.tm_gmtoff};
}

std::vector<ClockChange> changes_of_local_zone() {
  constexpr std::time_t kStep = Seconds{std::chrono::days{5}}.count();
  tzset();
  std::vector<ClockChange> changes{{Instant{}, offset_at(0)}};
  for (std::time_t time = 0; time < kEndOfZones; time += kStep) {
    if (offset_at(time + kStep) == changes.back().offset) continue;
    std::time_t before = time;
    std::time_t after = time + kStep;
    while (after - before > 1) {
      const std::time_t middle = before + (after - before) / 2;
      (offset_at(middle) == changes.back().offset ? before : after) = middle;
    }
    changes.push_back({Instant{Seconds{after}}, offset_at(after)});
  }
  return changes;
}

}  // namespace

Result<std::vector<Window>> parse_windows(const std::vector<std::string>& texts) {
  std::vector<Window> all;
  for (const std::string& text : texts) {
    const auto windows = text.size() > kLongestText ? std::nullopt : windows_in(tidied(text));
    if (!windows) {
      return invalid(
          in_quotes(text) + " is no time of the week",
          R"(write "Mon-Fri 19:00-07:00", "Sat,Sun" or "Fri 18:00 - Mon 08:00"; for several, a list such as ["Mon-Fri 19:00-07:00", "Sat,Sun"])");
    }
    for (const auto& [from, until] : *windows) {
      if (from < kWeek) all.push_back({from, std::min(until, kWeek)});
      if (until > kWeek) all.push_back({0, until - kWeek});
    }
  }
  std::ranges::sort(all);
  std::vector<Window> apart;
  for (const Window& window : all) {
    if (apart.empty() || window.from > apart.back().until) apart.push_back(window);
    apart.back().until = std::max(apart.back().until, window.until);
  }
  return apart;
}

Result<Zone> spell_out_zone(const std::string& name) {
  if (name.empty()) return Zone{"local time", changes_of_local_zone()};
  // The C library takes a zone that it does not know for UTC, and says nothing.
  const std::string path = std::string(kZones) + name;
  if (!first_line_of(path).starts_with("TZif")) {
    const std::string guess = hint_for_missing(name, path);
    return invalid(
        in_quotes(name) + " is not a time zone",
        guess.find('/') == std::string::npos ? R"(write one such as "Europe/Berlin")" : guess);
  }
  const char* const own = std::getenv("TZ");
  const auto before = own != nullptr ? std::optional<std::string>(own) : std::nullopt;
  setenv("TZ", (":" + path).c_str(), 1);
  Zone zone{name, changes_of_local_zone()};
  before ? setenv("TZ", before->c_str(), 1) : unsetenv("TZ");
  tzset();
  return zone;
}

Instant instant_in(const Zone& zone, Instant wall) {
  // A reading that comes twice means the first, and one that is skipped moves on by the gap.
  Seconds offset = zone.changes.empty() ? Seconds{} : zone.changes.front().offset;
  for (const ClockChange& change : zone.changes) {
    if (wall < change.time + std::max(offset, change.offset)) break;
    offset = change.offset;
  }
  return wall - offset;
}

}  // namespace sheaf
