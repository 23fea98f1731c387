// question.h: what a report is asked for: a period, a selection and a grouping.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/accounting.h"
#include "model/named_value.h"

namespace sheaf::reports {

struct Label {
  std::string_view word;
  std::string Labels::* member;
};
inline constexpr std::array kLabels{
    Label{"user", &Labels::user},       Label{"group", &Labels::group},
    Label{"project", &Labels::project}, Label{"queue", &Labels::queue},
    Label{"pool", &Labels::pool},       Label{"owner", &Labels::owner},
    Label{"site", &Labels::site},       Label{"home", &Labels::home}};

// Null for a word that is none, such as "day".
[[nodiscard]] const Label* label_called(std::string_view word);

struct Question {
  std::string site;  // The one that answers.
  Instant from{};
  Instant until{};
  std::vector<std::string> by;    // Labels, and at most one of hour, day, week, month and year.
  std::vector<NamedValue> where;  // Labels, with the values that they must have.
  Seconds utc_offset{};           // By which days begin.

  // With this site named, and other sites' pools and owners as "name@site".
  [[nodiscard]] Labels spelled_out(Labels stored) const;
  [[nodiscard]] bool selects(const Labels& spelled) const;
};

// A stretch of the period, up to where the next begins.
struct TimeStep {
  Instant from{};
  std::string name;
};

// Checks the question too. One that is not by time has one step.
[[nodiscard]] Result<std::vector<TimeStep>> steps_of(const Question& question);

// The part of [from, until) that lies in [start, end). All or nothing, if it takes no time.
[[nodiscard]] double part_within(Instant from, Instant until, Instant start, Instant end);

}  // namespace sheaf::reports
