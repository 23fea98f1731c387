#include "formats/invocation.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/job_variables.h"
#include "formats/placeholders.h"
#include "formats/values.h"
#include "formats/wishes.h"

namespace sheaf {
namespace {

constexpr std::size_t kWidestNumber = 10;
constexpr TaskIndex kNoIndex = 4'294'967'294;  // What Slurm gives %a outside an array.

const std::string* value_of(std::string_view name, const Program& program, const SweepRow& row) {
  const auto column = std::ranges::find(program.columns, name);
  const auto at = static_cast<std::size_t>(column - program.columns.begin());
  return column != program.columns.end() && at < row.size() ? &row[at] : nullptr;
}

std::optional<std::string> code_value(char code, std::size_t width, const Terms& terms,
                                      const AttemptFacts& facts) {
  const auto padded = [width](std::uint64_t number) {
    return fmt::format("{:0{}}", number, width);
  };
  const TaskIndex index = terms.array ? facts.task : kNoIndex;
  switch (code) {
    case '%':
    case '{':
      return std::string(1, code);
    case 'j':
    case 'J':
      return padded(raw(facts.task_number));
    case 'A':
      return padded(raw(facts.job));
    case 'a':
      return padded(index);
    case 'b':
      return padded(index % 10);
    case 'r':
      return padded(static_cast<std::uint64_t>(facts.attempt) - 1);
    case 'n':
    case 't':
      return padded(0);
    case 's':
      return "batch";
    case 'x':
      return terms.name;
    case 'u':
      return facts.user;
    case 'N':
      return facts.node;
    default:
      return std::nullopt;
  }
}

// One pass over codes and placeholders together, so that neither is read inside the other's value.
std::string path_for(std::string_view pattern, const Terms& terms, const Program& program,
                     const AttemptFacts& facts) {
  if (pattern.empty()) return "";
  std::string path;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (const auto name = placeholder_at(pattern, at)) {
      if (const std::string* value = value_of(*name, program, facts.row)) {
        path += *value;
        at += name->size() + 1;
        continue;
      }
    }
    const std::size_t end =
        pattern[at] == '%' ? pattern.find_first_not_of(kDigits, at + 1) : pattern.size();
    if (end < pattern.size()) {
      const auto width = parse_integer<std::size_t>(pattern.substr(at + 1, end - at - 1));
      const std::size_t digits = std::clamp<std::size_t>(width.value_or(1), 1, kWidestNumber);
      if (const auto value = code_value(pattern[end], digits, terms, facts)) {
        path += *value;
        at = end;
        continue;
      }
    }
    path += pattern[at];
  }
  return path_from(program.directory, path);
}

}  // namespace

Invocation make_invocation(const Terms& terms, const Program& program, const AttemptFacts& facts) {
  const TaskRef self{facts.job, terms.array ? std::optional(facts.task) : std::nullopt};
  Invocation invocation{.label = self.text(),
                        .interpreter = program.interpreter,
                        .arguments = program.arguments,
                        .directory = program.directory,
                        .input = path_for(program.input, terms, program, facts),
                        .output = path_for(program.output, terms, program, facts),
                        .error = path_for(program.error, terms, program, facts),
                        .append = program.open_mode == OpenMode::append ||
                                  (program.open_mode == OpenMode::fresh && facts.attempt > 1),
                        .umask = program.umask};
  if (invocation.error == invocation.output) invocation.error.clear();
  if (!program.columns.empty()) {
    for (std::string& word : invocation.arguments) {
      word = fill_placeholders(
          word, [&](std::string_view name) { return value_of(name, program, facts.row); });
    }
  }
  add_job_variables(invocation, terms, program, facts);
  return invocation;
}

}  // namespace sheaf
