// condor_words.h: HTCondor's two ways to write arguments and variables. Pure.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sheaf::condor {

// A job has no id while its file is read, so this stays in its words until a task starts.
inline constexpr std::string_view kCluster = "$(Cluster)";

// The columns of a sweep that hold what differs between a file's jobs. The last two hold the text
// of join_words(), since the number of words may differ too.
inline constexpr std::string_view kExecutableColumn = "executable";
inline constexpr std::string_view kArgumentsColumn = "arguments";
inline constexpr std::string_view kEnvironmentColumn = "environment";

// Without the double quotes that may stand round all of it.
[[nodiscard]] std::string_view unquoted(std::string_view text);

// Double quotes round the value select the new syntax.
[[nodiscard]] Result<std::vector<std::string>> read_arguments(std::string_view value);
[[nodiscard]] Result<std::vector<std::string>> read_environment(std::string_view value);

// The new syntax inside its double quotes: single quotes group, and two of them are one.
[[nodiscard]] Result<std::vector<std::string>> split_words(std::string_view text);
[[nodiscard]] std::string join_words(std::span<const std::string> words);

// What stands before, between and after the mentions of kCluster.
[[nodiscard]] std::vector<std::string> split_at_cluster(std::string_view text);

}  // namespace sheaf::condor
