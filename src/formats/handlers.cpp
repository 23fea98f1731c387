#include "formats/handlers.h"

#include <fmt/core.h>

#include "base/text.h"
#include "formats/job_environment.h"
#include "formats/rulebook.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf {
namespace {

// People may write ranges that interleave more than IndexSet::parse() allows a stranger to.
Result<IndexSet> parse_tasks(std::string_view text) {
  Result<IndexSet> whole = IndexSet::parse(text);
  if (whole) return whole;
  IndexSet tasks;
  std::int64_t listed = 0;
  for (const std::string_view range : split(text, ',')) {
    const IndexSet part = SHEAF_TRY(IndexSet::parse(range));
    listed += part.size();
    if (part.empty() || listed > kMaxSweepRows) return whole;
    tasks.insert(part);
  }
  return tasks;
}

}  // namespace

Result<void> already_so(Wishes& /*wishes*/, std::string_view /*value*/) { return {}; }

Mailing& mailing_of(Wishes& wishes) {
  return wishes.terms.mail ? *wishes.terms.mail : wishes.terms.mail.emplace();
}

Result<void> set_mail(Wishes& wishes, std::string_view value) {
  const auto has = [&](char letter) { return value.find(letter) != std::string_view::npos; };
  Mailing& mail = mailing_of(wishes);
  mail = {has('b'), has('e'), has('a') || has('f'), mail.to};
  return {};
}

Result<void> set_mail_types(Wishes& wishes, std::string_view value) {
  Mailing& mail = mailing_of(wishes);
  mail = {.to = mail.to};
  for (const std::string& type : comma_list(upper(value))) {
    mail.on_begin |= is_one_of(type, "BEGIN ALL");
    mail.on_end |= is_one_of(type, "END ALL");
    mail.on_failure |= is_one_of(type, "FAIL ALL TIME_LIMIT INVALID_DEPEND");
    if (!is_one_of(type, "NONE BEGIN END FAIL ALL TIME_LIMIT INVALID_DEPEND"))
      warn_ignored(wishes, "the mail type " + in_quotes(type),
                   "mail comes when a whole job begins, ends or fails");
  }
  return {};
}

Result<void> set_mail_address(Wishes& wishes, std::string_view value) {
  mailing_of(wishes).to = value;
  return {};
}

Result<void> set_directory(Wishes& wishes, std::string_view value) {
  if (wishes.luggage.job_directory) return invalid("a job directory starts in a copy of itself");
  wishes.program.directory = path_from(wishes.submitter.directory, value);
  wishes.names_directory = true;
  return {};
}

Result<void> set_array(Wishes& wishes, std::string_view value) {
  const auto [ranges, throttle] = cut(value, '%');
  const bool throttled = ranges.size() < value.size();
  if (throttled) {
    const int most = SHEAF_TRY(parse_throttle(throttle));
    wishes.terms.throttle = most;
    if (ranges.empty()) return {};
  }
  // sbatch takes the brackets that squeue prints.
  const bool bracketed = ranges.starts_with('[') && ranges.ends_with(']');
  IndexSet tasks = SHEAF_TRY(parse_tasks(bracketed ? ranges.substr(1, ranges.size() - 2) : ranges));
  if (tasks.empty()) return invalid("the array has no tasks", "write it like 1-100");
  wishes.terms.array = std::move(tasks);
  return {};
}

Result<void> set_variables(Wishes& wishes, std::string_view value) {
  for (const std::string& item : comma_list(value)) {
    const auto [name, text] = cut(item, '=');
    if (!is_variable_name(name)) {
      return invalid(fmt::format("{} is not a variable's name", in_quotes(name)),
                     "a value with commas needs both kinds of quote: \"A='x,y'\"");
    }
    if (name.size() < item.size()) {
      wishes.variables[std::string(name)] = text;
    } else if (const auto inherited = value_in(wishes.submitter.environment, name)) {
      wishes.variables[item] = *inherited;
    } else {
      wishes.warn(fmt::format("{} is not set here, so the job will not have it", name));
    }
  }
  return {};
}

}  // namespace sheaf
