// times.h: the language's two kinds of time, to and from text. Knows no time zone but UTC.
#pragma once

#include <ctime>
#include <string>
#include <string_view>

#include "classad/value.h"

namespace sheaf::classad {

// These four give `error` for what is no time: the years end at 9999, and offsets at a day.
[[nodiscard]] Value absolute_time(double seconds, double offset = 0);
[[nodiscard]] Value relative_time(double seconds);
// "2027-01-04T09:00:00+01:00". The time of day, the zone and the punctuation may be left out.
[[nodiscard]] Value parse_absolute_time(std::string_view text);
// "1+02:03:04.5", "3:04" or "1d 2h 3m 4s"
[[nodiscard]] Value parse_relative_time(std::string_view text);

[[nodiscard]] std::string to_text(AbsoluteTime time);
[[nodiscard]] std::string to_text(RelativeTime time);

// The date and the time of day at the time's own offset.
[[nodiscard]] std::tm calendar_of(AbsoluteTime time);

// A length of time, in parts that are never negative.
struct Span {
  bool negative = false;
  std::int64_t days = 0;
  std::int64_t hours = 0;
  std::int64_t minutes = 0;
  double seconds = 0;
};

[[nodiscard]] Span span_of(RelativeTime time);

}  // namespace sheaf::classad
