// staging.h: the options that make a job portable, and what it then takes and brings back.
#pragma once

#include <string>
#include <string_view>

#include "formats/wishes.h"
#include "model/patterns.h"

namespace sheaf {

// The first two take FROM or FROM::TO.
[[nodiscard]] Result<void> add_stage_in(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> add_stage_out(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_build(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_conda(Wishes& wishes, std::string_view value);

// After the last option: settles which directory a portable job's files and results start from.
void settle_directory(Wishes& wishes);

// For a portable job whose sweep and paths are settled, in this order. The first also rewrites the
// command, the standard input and a sweep's file names to where the job will find them.
[[nodiscard]] Result<void> settle_inputs(Wishes& wishes);
[[nodiscard]] Result<void> settle_results(Wishes& wishes);

// Protects a URL's own escapes, such as %3A, from being read as codes. %03a stays a code.
[[nodiscard]] std::string url_pattern(std::string_view url);

// As much as is known of a task before the job has an id. Without one, of the first.
[[nodiscard]] PatternFacts facts_for(const Wishes& wishes, ForTask task,
                                     const std::vector<SweepRow>& rows);

}  // namespace sheaf
