#include "model/task_ref.h"

#include <fmt/core.h>

#include "base/text.h"

namespace sheaf {

Result<TaskRef> TaskRef::parse(std::string_view text) {
  const auto parts = split(trim(text), '_');
  const auto job = parse_integer<std::int64_t>(parts[0]);
  const auto task = parts.size() == 2 ? parse_integer<TaskIndex>(parts[1]) : std::nullopt;
  if (!job || *job < 0 || (parts.size() > 1 && !task)) {
    return invalid(fmt::format("{} is not a job id", in_quotes(text)),
                   "a job is written like 12, and one of its tasks like 12_3");
  }
  return TaskRef{static_cast<JobId>(*job), task};
}

std::string TaskRef::text() const {
  return task ? fmt::format("{}_{}", raw(job), *task) : std::to_string(raw(job));
}

}  // namespace sheaf
