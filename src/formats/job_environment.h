// job_environment.h: which of the submitter's variables a job gets.
#pragma once

#include <optional>
#include <string_view>

#include "formats/wishes.h"

namespace sheaf {

[[nodiscard]] bool is_variable_name(std::string_view name);
[[nodiscard]] std::optional<std::string_view> value_in(const Environment& environment,
                                                       std::string_view name);

// Whether a batch system sets this variable to describe the job that it runs.
[[nodiscard]] bool describes_a_job(std::string_view name);

// Has nothing that describes an enclosing job, unless an option names it.
[[nodiscard]] Environment job_environment(const Wishes& wishes);

}  // namespace sheaf
