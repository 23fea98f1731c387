#include "classad/times.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"

namespace sheaf::classad {
namespace {

constexpr int kMinute = 60;
constexpr int kHour = 3600;
constexpr int kDay = 86'400;
constexpr double kStartOfYear0 = -62'167'219'200;
constexpr double kEndOfYear9999 = 253'402'300'799;
constexpr double kLongestSpan = 1e15;

std::optional<int> take_digits(std::string_view& text, std::size_t count) {
  if (text.size() < count || text.starts_with('-')) return std::nullopt;
  const std::optional<int> number = parse_integer<int>(text.substr(0, count));
  if (number) text.remove_prefix(count);
  return number;
}

// Removes "Z", "+01:00" or "-0130" from the end. "-04" would be the end of a date.
int take_zone(std::string_view& text) {
  if (text.ends_with('Z') || text.ends_with('z')) {
    text.remove_suffix(1);
    return 0;
  }
  const std::size_t sign = text.find_last_of("+-");
  if (sign == std::string_view::npos || sign < std::string_view("YYYYMMDD").size()) return 0;
  std::string_view zone = text.substr(sign + 1);
  const std::optional<int> hours = take_digits(zone, 2);
  if (zone.starts_with(':')) zone.remove_prefix(1);
  const std::optional<int> minutes = take_digits(zone, 2);
  if (!hours || !minutes || !zone.empty()) return 0;
  const int offset = (*hours * kHour + *minutes * kMinute) * (text[sign] == '-' ? -1 : 1);
  text = trim(text.substr(0, sign));
  return offset;
}

}  // namespace

Value absolute_time(double seconds, double offset) {
  const double local = seconds + offset;
  const bool fits = std::abs(offset) <= kDay && local >= kStartOfYear0 && local <= kEndOfYear9999;
  if (!fits) return Value::error();
  return Value::time(
      AbsoluteTime{static_cast<std::int64_t>(seconds), static_cast<std::int32_t>(offset)});
}

Value relative_time(double seconds) {
  return std::abs(seconds) < kLongestSpan ? Value::time(RelativeTime{seconds}) : Value::error();
}

Value parse_absolute_time(std::string_view text) {
  text = trim(text);
  const int offset = take_zone(text);
  std::tm parts{};
  const std::array fields{&parts.tm_year, &parts.tm_mon, &parts.tm_mday,
                          &parts.tm_hour, &parts.tm_min, &parts.tm_sec};
  constexpr std::size_t kFieldsOfDate = 3;
  for (std::size_t i = 0; i < fields.size() && (i < kFieldsOfDate || !text.empty()); ++i) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of("-/.:Tt ")));
    const std::optional<int> number = take_digits(text, i == 0 ? 4 : 2);
    if (!number) return Value::error();
    *fields[i] = *number;
  }
  parts.tm_year -= 1900;
  parts.tm_mon -= 1;
  // timegm() carries a 13th month or a 61st minute over, which shows that there was one.
  std::tm carried = parts;
  const std::time_t local = timegm(&carried);
  const bool exists = carried.tm_mon == parts.tm_mon && carried.tm_mday == parts.tm_mday &&
                      carried.tm_min == parts.tm_min;
  if (!text.empty() || !exists) return Value::error();
  return absolute_time(static_cast<double>(local - offset), offset);
}

Value parse_relative_time(std::string_view text) {
  constexpr std::string_view kUnits = "dhms";
  constexpr std::array kSeconds{kDay, kHour, kMinute, 1};
  const std::string lowered = lower(trim(text));
  text = lowered;
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);

  double total = 0;
  for (std::size_t largest = 0; !(text = trim(text)).empty();) {
    const std::optional<double> count = take_decimal(text);
    text = trim(text);
    const char mark = text.empty() ? 's' : text[0];
    std::size_t unit = kUnits.find(mark == '+' ? 'd' : mark);
    if (mark == ':') unit = kUnits.find(std::ranges::count(text, ':') > 1 ? 'h' : 'm');
    if (!count || unit == std::string_view::npos || unit < largest) return Value::error();
    total += *count * kSeconds[unit];
    largest = unit + 1;
    if (!text.empty()) text.remove_prefix(1);
  }
  return relative_time(negative ? -total : total);
}

std::string to_text(AbsoluteTime time) {
  const std::tm parts = calendar_of(time);
  const int offset = std::abs(time.offset);
  // HTCondor's library writes UTC as -00:00.
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{:02}:{:02}", parts.tm_year + 1900,
                     parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                     time.offset > 0 ? '+' : '-', offset / kHour, offset % kHour / kMinute);
}

std::string to_text(RelativeTime time) {
  const Span span = span_of(time);
  std::string text = span.negative ? "-" : "";
  if (span.days > 0) text += fmt::format("{}+", span.days);
  if (span.days + span.hours > 0) text += fmt::format("{:02}:", span.hours);
  if (span.days + span.hours + span.minutes > 0) text += fmt::format("{:02}:", span.minutes);
  return text + fmt::format("{:02g}", span.seconds);
}

std::tm calendar_of(AbsoluteTime time) {
  const std::time_t local = time.seconds + time.offset;
  std::tm parts{};
  gmtime_r(&local, &parts);
  parts.tm_gmtoff = time.offset;
  parts.tm_zone = time.offset == 0 ? "UTC" : " ";
  return parts;
}

Span span_of(RelativeTime time) {
  const double length = std::abs(time.seconds);
  const auto whole = static_cast<std::int64_t>(length);
  return {.negative = time.seconds < 0,
          .days = whole / kDay,
          .hours = whole % kDay / kHour,
          .minutes = whole % kHour / kMinute,
          .seconds = std::fmod(length, kMinute)};
}

}  // namespace sheaf::classad
