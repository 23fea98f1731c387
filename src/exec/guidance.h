// guidance.h: the files and variables that lead launchers, such as mpirun, to exactly an attempt's
// nodes and cores. Pure.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "exec/roster.h"

namespace sheaf::keeper {

// By name. Those that list every part begin with kSpanPrefix.
inline constexpr std::string_view kSpanPrefix = "all-";
[[nodiscard]] std::map<std::string, std::string> host_files(const Layout& layout);

// Each is NAME=value.
struct Guidance {
  std::vector<std::string> rules;   // These win over what the job brings,
  std::vector<std::string> advice;  // and these do not.
};

// `kit` is the folder of the host files, as the job sees it.
[[nodiscard]] Guidance guidance_for(const Layout& layout, const std::string& kit);
// For an attempt of one CPU, which has no files.
[[nodiscard]] Guidance guidance_alone();
[[nodiscard]] std::vector<std::string> host_file_variables(const std::string& prefix);

// hwloc's XML of a machine, with only these cores allowed. Sorts them as it lists them.
[[nodiscard]] std::string confined_topology(std::string xml, std::vector<int>& cores);

}  // namespace sheaf::keeper
