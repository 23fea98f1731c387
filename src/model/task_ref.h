// task_ref.h: names a job ("12") or one of its tasks ("12_3").
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "base/result.h"

namespace sheaf {

struct TaskRef {
  JobId job{};
  std::optional<TaskIndex> task;

  [[nodiscard]] static Result<TaskRef> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  auto operator<=>(const TaskRef&) const = default;
};

}  // namespace sheaf
