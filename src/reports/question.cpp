#include "reports/question.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/policy.h"

namespace sheaf::reports {
namespace {

using namespace std::chrono;

constexpr std::size_t kMostSteps = 10'000;
constexpr std::array<std::string_view, 5> kUnits{"hour", "day", "week", "month", "year"};

// Both are on the wall clock: where the unit that holds `time` begins, and where the next does.
std::pair<Instant, Instant> unit_at(std::string_view unit, Instant time) {
  const sys_days day = floor<days>(time);
  const year_month_day date{day};
  if (unit == "hour") return {floor<hours>(time), floor<hours>(time) + hours{1}};
  if (unit == "day") return {day, day + days{1}};
  if (unit == "week") {
    const sys_days monday = day - (weekday{day} - Monday);
    return {monday, monday + weeks{1}};
  }
  const year_month first = date.year() / (unit == "year" ? January : date.month());
  return {sys_days{first / 1}, sys_days{(first + months{unit == "year" ? 12 : 1}) / 1}};
}

// "2027", "2027-01", "2027-01-04" or "2027-01-04 09:00"
std::string name_of_step(std::string_view unit, Instant start) {
  const std::string text = to_rfc3339(start);
  if (unit == "hour") return text.substr(0, 10) + " " + text.substr(11, 5);
  return text.substr(0, unit == "year" ? 4 : unit == "month" ? 7 : 10);
}

}  // namespace

const Label* label_called(std::string_view word) {
  const auto* const found = std::ranges::find(kLabels, word, &Label::word);
  return found == kLabels.end() ? nullptr : found;
}

Labels Question::spelled_out(Labels stored) const {
  for (std::string* name : {&stored.pool, &stored.owner}) {
    if (!stored.site.empty() && !name->empty()) name->append("@").append(stored.site);
  }
  if (stored.site.empty()) stored.site = site;
  if (stored.home.empty()) stored.home = site;
  return stored;
}

bool Question::selects(const Labels& spelled) const {
  return std::ranges::all_of(where, [&](const NamedValue& it) {
    const Label* label = label_called(it.name);
    return label == nullptr || same_name(spelled.*label->member, it.value);
  });
}

Result<std::vector<TimeStep>> steps_of(const Question& question) {
  if (question.until <= question.from) return invalid("the period ends before it begins");
  if (abs(question.utc_offset) > days{1}) return invalid("no time zone is that far from UTC");
  std::string unit;
  for (const std::string& word : question.by) {
    if (std::ranges::count(question.by, word) > 1)
      return invalid(in_quotes(word) + " is named twice");
    if (label_called(word) != nullptr) continue;
    if (std::ranges::count(kUnits, word) == 0) {
      return invalid("a report cannot be by " + in_quotes(word),
                     "choose from user, group, project, queue, pool, owner, site, home, hour, day, "
                     "week, month and year");
    }
    if (!std::exchange(unit, word).empty())
      return invalid("a report can be by only one unit of time");
  }
  if (unit.empty()) return std::vector<TimeStep>{{question.from}};
  std::vector<TimeStep> steps;
  for (Instant time = question.from; time < question.until;) {
    if (steps.size() == kMostSteps) {
      return invalid(fmt::format("the period has more than {} {}s", kMostSteps, unit),
                     "shorten it, or choose a longer unit");
    }
    const auto [start, next] = unit_at(unit, time + question.utc_offset);
    steps.push_back({time, name_of_step(unit, start)});
    time = next - question.utc_offset;
  }
  return steps;
}

double part_within(Instant from, Instant until, Instant start, Instant end) {
  if (until <= from) return from >= start && from < end ? 1 : 0;
  const Duration shared = std::min(until, end) - std::max(from, start);
  return std::max(
      0.0, static_cast<double>(shared.count()) / static_cast<double>((until - from).count()));
}

}  // namespace sheaf::reports
