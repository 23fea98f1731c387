#include "files/check.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/json.h"
#include "base/text.h"
#include "files/beneath.h"
#include "model/limits.h"
#include "model/patterns.h"

namespace sheaf::files {
namespace {

// Those that have no entry count too.
constexpr std::size_t kMostFolders = 1'000'000;

auto refuse(std::string_view path, std::string_view cause, std::string hint = {}) {
  return invalid(fmt::format("{} {}", in_quotes(path), cause), std::move(hint));
}

Result<void> check_link(const Entry& link) {
  const auto refuse_link = [&](std::string_view cause) {
    return refuse(link.path, fmt::format("is a link to {}, {}", in_quotes(link.target), cause),
                  "put a copy in its place, or a relative link that stays inside");
  };
  if (link.target.empty() || link.target.size() > kLongestPath ||
      link.target.find('\0') != std::string::npos) {
    return refuse_link("which is no usable path");
  }
  constexpr std::string_view kOutside = "which is outside the job's directory";
  if (link.target.starts_with('/')) return refuse_link(kOutside);
  auto depth = std::ranges::count(link.path, '/');
  bool descended = false;
  for (const std::string_view part : split(link.target, '/')) {
    if (part != "..") {
      descended = descended || (!part.empty() && part != ".");
    } else if (descended) {
      return refuse_link("whose '..' could lead outside the job's directory");
    } else if (--depth < 0) {
      return refuse_link(kOutside);
    }
  }
  return {};
}

bool overlap(const IndexSet& many, const IndexSet& few) {
  return few.size() == 1 ? many.contains(few.front()) : !few.intersection(many).empty();
}

bool has_gaps(const IndexSet& tasks) {
  return !tasks.empty() && tasks.size() <= tasks.back() - tasks.front();
}

Result<void> check_order(const std::vector<Entry>& entries) {
  const Entry* previous = nullptr;
  IndexSet served;  // The tasks that have something at this path.
  std::int64_t scattered = 0;
  for (const Entry& entry : entries) {
    // Sets with gaps may have to be compared task by task.
    if (previous != nullptr && previous->path == entry.path && entry.tasks &&
        has_gaps(*entry.tasks))
      scattered += entry.tasks->size();
    if (scattered > kMaxTasks) {
      return invalid(fmt::format("files that share a path are for more than the limit of {} tasks",
                                 kMaxTasks));
    }
    if (previous == nullptr || previous->path < entry.path) {
      served = {};
    } else if (previous->path != entry.path) {
      return refuse(entry.path, "is out of order");
    } else if (!previous->tasks || !entry.tasks || overlap(served, *entry.tasks)) {
      return refuse(entry.path, "is the name of two different files", "rename one of them");
    }
    if (entry.tasks) served.insert(*entry.tasks);
    previous = &entry;
  }
  return {};
}

Result<void> check_nesting(const std::vector<Entry>& entries) {
  std::unordered_map<std::string_view, EntryKind> leaves;
  for (const Entry& entry : entries) {
    if (entry.kind != EntryKind::folder) leaves.emplace(entry.path, entry.kind);
  }
  std::unordered_set<std::string_view> sound{"."};
  for (const Entry& entry : entries) {
    for (auto above = parent_of(entry.path); sound.insert(above).second; above = parent_of(above)) {
      if (sound.size() > kMostFolders)
        return invalid(
            fmt::format("the paths lead through more than the limit of {} folders", kMostFolders));
      const auto leaf = leaves.find(above);
      if (leaf == leaves.end()) continue;
      return refuse(entry.path, fmt::format("is beneath the {} {}",
                                            leaf->second == EntryKind::link ? "link" : "file",
                                            in_quotes(above)));
    }
  }
  return {};
}

// What follows `folder` in `path`, if that is beneath it.
std::optional<std::string_view> inside(std::string_view folder, std::string_view path) {
  if (folder == "." || folder.empty()) return path;
  if (!path.starts_with(folder) || !path.substr(folder.size()).starts_with('/')) return {};
  return path.substr(folder.size() + 1);
}

bool covers(const Return& asked, const Entry& entry) {
  const auto rest = inside(asked.destination, entry.path);
  const std::string pattern(last_part(asked.path));
  if (has_wildcards(pattern)) {
    if (!rest) return false;
    const std::string name(rest->substr(0, rest->find('/')));
    return name == pattern || fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
  }
  if (rest == entry.path) return !entry.path.starts_with('.');
  return rest || entry.path == asked.destination;
}

bool is_new_file(const Luggage& luggage, std::string_view path) {
  const auto rest =
      luggage.new_files_to.empty() ? std::nullopt : inside(luggage.new_files_to, path);
  const std::string_view barred = luggage.new_files_in_folders ? "/." : "/";
  return rest && !rest->starts_with('.') && rest->find(barred) == std::string_view::npos;
}

}  // namespace

bool is_digest(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Result<void> check_path(std::string_view path) {
  if (path.empty()) return invalid("a file has an empty path");
  if (path.size() > kLongestPath) {
    return refuse(path, fmt::format("is longer than the limit of {} bytes", kLongestPath));
  }
  if (path.starts_with('/')) return refuse(path, "is absolute, so outside the job's directory");
  if (path.find('\0') != std::string_view::npos) return refuse(path, "has a zero byte");
  for (const std::string_view part : split(path, '/')) {
    if (part == "..") return refuse(path, "has '..', which can lead outside the job's directory");
    if (part.empty() || part == ".") return refuse(path, "has an empty or '.' part");
    if (part.size() > kLongestName) {
      return refuse(path, fmt::format("has a name over the limit of {} bytes", kLongestName));
    }
  }
  return {};
}

Result<void> check_entry(const Entry& entry) {
  SHEAF_TRY(check_path(entry.path));
  if (entry.kind == EntryKind::link) return check_link(entry);
  if (entry.kind == EntryKind::folder) return {};
  if (!is_digest(entry.sha256)) return refuse(entry.path, "has no SHA-256");
  if (entry.size_bytes < 0 || entry.size_bytes > kLargestFile) {
    return refuse(entry.path, "is not within the size limit of " + bytes_in_words(kLargestFile));
  }
  return {};
}

Result<void> check_tree(const Tree& tree) {
  if (tree.version != Tree{}.version) {
    return invalid(fmt::format("the list of files has the unknown version {}", tree.version),
                   "upgrade Sheaf on this machine");
  }
  if (tree.entries.size() > kMostEntries) {
    return invalid(
        fmt::format("there are more files and folders than the limit of {}", kMostEntries),
        "put them in an archive");
  }
  std::unordered_map<std::string_view, std::int64_t> sizes;
  for (const Entry& entry : tree.entries) {
    SHEAF_TRY(check_entry(entry));
    if (entry.kind == EntryKind::file &&
        sizes.emplace(entry.sha256, entry.size_bytes).first->second != entry.size_bytes) {
      return refuse(entry.path, "has the hash of a file of another size");
    }
  }
  SHEAF_TRY(check_order(tree.entries));
  return check_nesting(tree.entries);
}

Result<Tree> parse_tree(std::string_view manifest) {
  auto tree = from_json<Tree>(manifest);
  if (!tree) return fail(located("the list of files", tree.error()));
  SHEAF_TRY(check_tree(*tree));
  return tree;
}

Result<void> drop_clashes(std::vector<Entry>& entries) {
  const Entry folder{.kind = EntryKind::folder};
  std::unordered_map<std::string_view, const Entry*> taken;
  const auto has_place = [&](const Entry& entry) {
    for (auto above = parent_of(entry.path); above != "."; above = parent_of(above)) {
      if (taken.emplace(above, &folder).first->second->kind != EntryKind::folder) return false;
    }
    const Entry& first = *taken.emplace(entry.path, &entry).first->second;
    return first == entry || (first.kind == EntryKind::folder && entry.kind == EntryKind::folder);
  };
  Result<void> verdict;
  std::vector<Entry> kept;
  for (const Entry& entry : entries) {
    if (has_place(entry)) {
      kept.push_back(entry);
    } else if (verdict) {
      verdict = refuse(entry.path, "is the name of two different files, and the first was kept");
    }
  }
  entries = std::move(kept);
  return verdict;
}

std::string unsent_place(const Invocation& attempt, const WebFile& upload) {
  return fmt::format("not-uploaded/{}/{}", attempt.label, upload.path);
}

bool may_return(const Invocation& attempt, const Entry& entry) {
  if (!attempt.luggage) return false;
  const Luggage& luggage = *attempt.luggage;
  if (checkpoint::holds(entry)) return luggage.checkpoints;
  const bool is_folder = entry.kind == EntryKind::folder;
  const auto leads_to = [&](std::string_view place) {
    return is_folder && (entry.path == place || inside(entry.path, place));
  };
  if (entry.kind == EntryKind::file) {
    if (entry.path == attempt.output || entry.path == attempt.error) return true;
    if (is_new_file(luggage, entry.path)) return true;
    const auto is_it = [&](const WebFile& it) { return entry.path == unsent_place(attempt, it); };
    if (std::ranges::any_of(luggage.uploads, is_it)) return true;
  }
  return leads_to(luggage.new_files_to) || leads_to(parent_of(attempt.output)) ||
         leads_to(parent_of(attempt.error)) ||
         std::ranges::any_of(luggage.returns, [&](const Return& asked) {
           return covers(asked, entry) || leads_to(asked.destination);
         });
}

Result<void> check_results(const Invocation& attempt, const Tree& results) {
  for (const Entry& entry : results.entries) {
    if (entry.tasks || !may_return(attempt, entry)) {
      return fail(ErrorCode::forbidden,
                  in_quotes(entry.path) + " is not among the files that the job brings back");
    }
  }
  return {};
}

}  // namespace sheaf::files
