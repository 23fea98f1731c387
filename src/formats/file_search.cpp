#include "formats/file_search.h"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <memory>

#include "base/text.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostNeighbours = 10'000;
constexpr std::size_t kMostChoices = 10'000;
constexpr std::size_t kDeepestBraces = 8;
constexpr std::size_t kMostReturns = 4;
constexpr int kDeepestHint = 64;

// glob() tries every choice among the braces, and lists a folder again for each way back to it.
Result<void> check_effort(std::string_view pattern) {
  const auto beyond = [&](std::size_t limit, std::string_view what) {
    return invalid(
        fmt::format("{} has more than the limit of {} {}", in_quotes(pattern), limit, what));
  };
  if (pattern.size() > PATH_MAX) return beyond(PATH_MAX, "bytes");
  std::size_t choices = 1;
  std::size_t returns = 0;
  std::vector<std::size_t> groups;  // The choices so far in each open brace.
  const std::size_t wildcard = pattern.find_first_of("*?[");
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (at > wildcard && pattern.substr(at).starts_with("/.")) ++returns;
    if (pattern[at] == '\\') {
      ++at;
    } else if (pattern[at] == '{') {
      groups.push_back(1);
    } else if (pattern[at] == ',' && !groups.empty()) {
      ++groups.back();
    } else if (pattern[at] == '}' && !groups.empty()) {
      choices *= groups.back();
      groups.pop_back();
    }
    if (groups.size() > kDeepestBraces) return beyond(kDeepestBraces, "nested braces");
    if (choices > kMostChoices) return beyond(kMostChoices, "choices");
    if (returns > kMostReturns) return beyond(kMostReturns, "'/.' after a wildcard");
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> matching_paths(const std::string& pattern,
                                                const std::string& directory) {
  SHEAF_TRY(check_effort(pattern));
  const bool relative = pattern.find_first_of("/~") != 0;
  const std::string base = !relative ? "" : directory.ends_with('/') ? directory : directory + "/";
  std::string full;
  for (const char c : base) full.append(c == '/' ? "" : "\\").push_back(c);
  glob_t found{};
  glob((full + pattern).c_str(), GLOB_NOSORT | GLOB_BRACE | GLOB_TILDE | GLOB_MARK, nullptr,
       &found);
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  for (std::string& path : paths) path.erase(0, base.size());
  std::ranges::sort(paths);
  return paths;
}

std::string hint_for_missing(const std::string& typed, const std::string& full) {
  if (typed.size() > PATH_MAX || std::ranges::count(typed, '/') > kDeepestHint) return "";
  const fs::path folder = fs::path(full).parent_path();
  const fs::path typed_folder = fs::path(typed).parent_path();
  std::error_code error;
  if (!fs::exists(folder, error) && typed_folder.has_relative_path()) {
    return hint_for_missing(typed_folder, folder);
  }
  std::vector<std::string> names;
  for (fs::directory_iterator entry(folder, error);
       entry != fs::directory_iterator() && names.size() < kMostNeighbours;
       entry.increment(error)) {
    if (entry->exists(error)) names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  const std::string wanted = fs::path(typed).filename();
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  auto guess = nearest(wanted, candidates);
  for (const std::string_view name : candidates) {
    if (fs::path(name).stem() == wanted) guess = name;
  }
  if (!guess) return "";
  return fmt::format("did you mean {}?", in_quotes((typed_folder / *guess).string()));
}

}  // namespace sheaf
