// check.h: which trees are safe to unpack, and which results an attempt may bring back.
//
// A tree that passes names nothing outside itself, wherever it is put. Each refusal names a path
// and a cause. Does no I/O.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.h"
#include "base/size.h"
#include "model/execution.h"
#include "model/tree.h"

namespace sheaf::files {

// docs/limits.md lists these for users.
inline constexpr std::size_t kMostEntries = 200'000;
inline constexpr std::size_t kLongestPath = 2048;
inline constexpr std::size_t kLongestName = 255;
inline constexpr std::int64_t kLargestFile = 16 * kKiB * kGiB;
inline constexpr std::int64_t kLargestManifest = 64 * kMiB;  // A tree's JSON.

[[nodiscard]] bool is_digest(std::string_view text);

// Relative, and without an empty, "." or ".." part.
[[nodiscard]] Result<void> check_path(std::string_view path);
// A link's target may have ".." only at its start, where no other link can redirect it.
[[nodiscard]] Result<void> check_entry(const Entry& entry);
// Two entries may share a path if no task gets both. Folders that hold something need no entry.
[[nodiscard]] Result<void> check_tree(const Tree& tree);
// Reads a manifest, and checks the tree.
[[nodiscard]] Result<Tree> parse_tree(std::string_view manifest);

// Removes each entry that would take the place of an earlier one, and gives the first refusal.
[[nodiscard]] Result<void> drop_clashes(std::vector<Entry>& entries);

// Where a file that was not uploaded comes back instead.
[[nodiscard]] std::string unsent_place(const Invocation& attempt, const WebFile& upload);

// Results may hold the attempt's logs and unsent uploads, whatever lies at or beneath the
// destination of one of its returns, and files (no folders or links) in `new_files_to`. As in a
// shell, a name that starts with a dot must be asked for: a wildcard, `new_files_to` and the
// destination "." do not cover it.
[[nodiscard]] bool may_return(const Invocation& attempt, const Entry& entry);
[[nodiscard]] Result<void> check_results(const Invocation& attempt, const Tree& results);

}  // namespace sheaf::files
