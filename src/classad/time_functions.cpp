// Making times and taking them apart. Where HTCondor uses the local zone, these use UTC, so that
// an expression means the same on every machine.

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "classad/functions.h"
#include "classad/times.h"

namespace sheaf::classad {
namespace {

constexpr std::int64_t kDay = 86'400;

Value now(const Call& call) { return Value::time(AbsoluteTime{call.evaluator.now()}); }

// A number or a time of either kind, in seconds.
std::optional<double> seconds_in(const Value& value) {
  if (value.type() == Type::boolean || value.type() == Type::string) return std::nullopt;
  return to_real(value).as_number();
}

Value to_absolute(const Call& call) {
  if (!call.has(0)) return now(call);
  const std::optional<double> offset = call.has(1) ? seconds_in(call[1]) : 0.0;
  if (!offset) return Value::error();
  if (call[0].is_undefined()) return {};
  Value time = call[0].if_string() != nullptr ? parse_absolute_time(call.string(0)) : call[0];
  if (time.type() == Type::absolute_time && !call.has(1)) return time;
  const std::optional<double> seconds = seconds_in(time);
  return seconds ? absolute_time(*seconds, *offset) : Value::error();
}

Value to_relative(const Call& call) {
  if (call[0].if_string() != nullptr) return parse_relative_time(call.string(0));
  const std::optional<double> seconds = seconds_in(call[0]);
  return seconds ? relative_time(*seconds) : Value::error();
}

// A number counts as seconds since 1970.
Value as_time(const Value& value) {
  const std::optional<double> number =
      value.type() == Type::boolean ? std::nullopt : value.as_number();
  return number ? absolute_time(*number) : value;
}

template <int std::tm::* field, int first = 0>
Value of_calendar(const Call& call) {
  const AbsoluteTime* time = call[0].if_absolute_time();
  if (time == nullptr) return Value::error();
  return Value::integer(calendar_of({.seconds = time->seconds}).*field + first);
}

template <class Part>
Value of_span(const Value& value, Part Span::* part) {
  const RelativeTime* time = value.if_relative_time();
  if (time == nullptr) return Value::error();
  const Span span = span_of(*time);
  return Value::integer(static_cast<std::int64_t>(span.*part) * (span.negative ? -1 : 1));
}

template <int std::tm::* field, auto part>
Value of_either(const Call& call) {
  return call[0].if_absolute_time() != nullptr ? of_calendar<field>(call) : of_span(call[0], part);
}

// The sign goes to the largest part that is not zero.
Span signed_span(RelativeTime time) {
  Span span = span_of(time);
  if (!span.negative) return span;
  for (std::int64_t* part : {&span.days, &span.hours, &span.minutes}) {
    *part = -*part;
    if (*part != 0) return span;
  }
  span.seconds = -span.seconds;
  return span;
}

Value split_time(const Call& call) {
  const Value time = as_time(call[0]);
  auto parts = std::make_shared<Ad>();
  if (const AbsoluteTime* instant = time.if_absolute_time()) {
    const std::tm calendar = calendar_of(*instant);
    parts->set("Type", Value::string("AbsoluteTime"));
    parts->set("Year", Value::integer(calendar.tm_year + 1900));
    parts->set("Month", Value::integer(calendar.tm_mon + 1));
    parts->set("Day", Value::integer(calendar.tm_mday));
    parts->set("Hours", Value::integer(calendar.tm_hour));
    parts->set("Minutes", Value::integer(calendar.tm_min));
    parts->set("Seconds", Value::integer(calendar.tm_sec));
    parts->set("Offset", Value::integer(instant->offset));
  } else if (const RelativeTime* length = time.if_relative_time()) {
    const Span span = signed_span(*length);
    parts->set("Type", Value::string("RelativeTime"));
    parts->set("Days", Value::integer(span.days));
    parts->set("Hours", Value::integer(span.hours));
    parts->set("Minutes", Value::integer(span.minutes));
    parts->set("Seconds", Value::real(span.seconds));
  } else {
    return Value::error();
  }
  // Evaluating it gives it a scope to be selected from.
  call.evaluator.spend(0, parts->attributes().size() * sizeof(Syntax));
  return call.evaluator.value(make_expr(Record{std::move(parts)}), call.scope);
}

Value format_time(const Call& call) {
  const Value time = call.has(0) ? as_time(call[0]) : now(call);
  const AbsoluteTime* instant = time.if_absolute_time();
  if (instant == nullptr) return Value::error();
  const std::tm calendar = calendar_of(*instant);
  // The space tells an empty result from one that does not fit.
  std::string format = " ";
  for (std::string_view rest = call.string_or(1, "%c"); !rest.empty();) {
    const std::string_view piece = rest.substr(0, rest[0] == '%' ? 2 : 1);
    // strftime() would work this one out in the local zone.
    format += piece == "%s" ? std::to_string(instant->seconds) : piece;
    rest.remove_prefix(piece.size());
  }
  std::array<char, 1024> text{};
  if (std::strftime(text.data(), text.size(), format.c_str(), &calendar) == 0)
    return Value::error();
  return call.evaluator.make_string(&text[1]);
}

Value interval(const Call& call) {
  const Value length = relative_time(std::trunc(call.real(0)));
  if (length.is_error()) return Value::error();
  const Span span = span_of(*length.if_relative_time());
  const auto seconds = static_cast<int>(span.seconds);
  const std::string text =
      span.days > 0
          ? fmt::format("{}+{:02}:{:02}:{:02}", span.days, span.hours, span.minutes, seconds)
      : span.hours > 0   ? fmt::format("{}:{:02}:{:02}", span.hours, span.minutes, seconds)
      : span.minutes > 0 ? fmt::format("{}:{:02}", span.minutes, seconds)
                         : std::to_string(seconds);
  return call.evaluator.make_string(span.negative ? "-" + text : text);
}

Value seconds_since_1970(const Call& call) { return Value::integer(call.evaluator.now()); }

Value time_of_day(const Call& call) {
  return relative_time(static_cast<double>(call.evaluator.now() % kDay));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"time", "", seconds_since_1970, Trait::clock},
    {"currentTime", "", now, Trait::clock},
    {"dayTime", "", time_of_day, Trait::clock},
    {"timeZoneOffset", "", [](const Call&) { return relative_time(0); }},
    {"absTime", "|aa", to_absolute, Trait::clock},
    {"relTime", "A", to_relative},
    {"getYear", "a", of_calendar<&std::tm::tm_year, 1900>},
    {"getMonth", "a", of_calendar<&std::tm::tm_mon, 1>},
    {"getDayOfYear", "a", of_calendar<&std::tm::tm_yday>},
    {"getDayOfMonth", "a", of_calendar<&std::tm::tm_mday>},
    {"getDayOfWeek", "a", of_calendar<&std::tm::tm_wday>},
    {"getDays", "a", [](const Call& call) { return of_span(call[0], &Span::days); }},
    {"getHours", "a", of_either<&std::tm::tm_hour, &Span::hours>},
    {"getMinutes", "a", of_either<&std::tm::tm_min, &Span::minutes>},
    {"getSeconds", "a", of_either<&std::tm::tm_sec, &Span::seconds>},
    {"splitTime", "A", split_time},
    {"formatTime", "|as", format_time, Trait::clock},
    {"interval", "r", interval},
});

}  // namespace

std::span<const Function> time_functions() { return kFunctions; }

}  // namespace sheaf::classad
