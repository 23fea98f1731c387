#include "files/pack.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/sha256.h"
#include "base/text.h"
#include "files/beneath.h"
#include "files/check.h"
#include "files/meter.h"
#include "formats/draft.h"

namespace sheaf::files {
namespace {

// Where a file is. It holds no descriptor of its own, because a sweep may have 100,000 inputs.
struct Origin {
  int folder = -1;
  std::string outer;  // Used in place of `folder`. Links in it are followed.
  std::string inner;  // Beneath either. "." if `outer` is the file.
  auto operator<=>(const Origin&) const = default;

  [[nodiscard]] std::string name() const { return outer.empty() ? inner : joined(outer, inner); }

  [[nodiscard]] Result<Fd> open() const {
    if (outer.empty()) return open_regular(folder, inner);
    if (inner == ".") return open_file(outer, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    const Fd top = SHEAF_TRY(open_file(outer, O_PATH | O_DIRECTORY));
    return open_regular(top.get(), inner);
  }
};

struct Found {
  Entry entry;
  Origin origin;
};

auto content_of(const Entry& entry) {
  return std::tie(entry.path, entry.kind, entry.sha256, entry.target, entry.executable);
}

std::vector<Entry> sorted_and_merged(std::vector<Entry> entries) {
  std::ranges::stable_sort(entries, {}, content_of);
  std::vector<Entry> merged;
  for (Entry& entry : entries) {
    if (merged.empty() || content_of(merged.back()) != content_of(entry)) {
      merged.push_back(std::move(entry));
    } else if (auto& tasks = merged.back().tasks; tasks && entry.tasks) {
      tasks->insert(*entry.tasks);
    } else {
      tasks.reset();
    }
  }
  return merged;
}

Result<std::string> target_of(int parent, const Origin& link) {
  std::string target(kLongestPath + 1, '\0');
  const std::string name(last_part(link.inner));
  const ssize_t length = readlinkat(parent, name.c_str(), target.data(), target.size());
  if (length < 0) return os_error("cannot read " + in_quotes(link.name()));
  target.resize(static_cast<std::size_t>(length));
  return target;
}

}  // namespace

struct Packer::Parts {
  PackOptions options;
  std::vector<Found> found;
  Meter meter;

  [[nodiscard]] bool has_vanished(const Error& error) const {
    return error.code == ErrorCode::not_found && !options.copies.empty();
  }

  // Lists one thing that is in `parent`.
  Result<void> note(int parent, const struct stat& status, Found it) {
    Entry& entry = it.entry;
    if (S_ISDIR(status.st_mode) && entry.path == ".") return {};
    SHEAF_TRY(check_path(entry.path));
    if (S_ISREG(status.st_mode)) {
      if (options.stays && it.origin.inner == entry.path && options.stays(entry.path)) return {};
      SHEAF_TRY(open_checked(it.origin));
      entry.size_bytes = status.st_size;
      entry.executable = entry.executable || (status.st_mode & S_IXUSR) != 0;
      meter.total_bytes += entry.size_bytes;
    } else if (S_ISDIR(status.st_mode)) {
      entry = {.path = entry.path, .kind = EntryKind::folder, .tasks = entry.tasks};
    } else if (S_ISLNK(status.st_mode)) {
      entry.kind = EntryKind::link;
      entry.target = SHEAF_TRY(target_of(parent, it.origin));
      // It must stay inside both where it is and where it goes.
      if (it.origin.outer.empty()) {
        SHEAF_TRY(
            check_entry({.path = it.origin.inner, .kind = entry.kind, .target = entry.target}));
      }
      SHEAF_TRY(check_entry(entry));
    } else {
      return invalid(
          in_quotes(it.origin.name()) + " is a pipe, socket or device, and cannot travel",
          "remove it, or move it elsewhere");
    }
    found.push_back(std::move(it));
    return {};
  }

  [[nodiscard]] Result<Fd> open_checked(const Origin& origin) const {
    Fd file = SHEAF_TRY(origin.open());
    struct stat status{};
    if (options.owner && (fstat(file.get(), &status) != 0 || status.st_uid != *options.owner)) {
      return fail(ErrorCode::forbidden, in_quotes(origin.name()) + " belongs to another user");
    }
    return file;
  }

  // Lists all that the folder `top` holds. Its origin's `inner` is beneath `root`.
  Result<void> walk(int root, const Found& top, const std::vector<std::string>& without) {
    const std::set<std::string_view> left_behind(without.begin(), without.end());
    Result<void> verdict;
    const auto bear = [&](const Error& error) {
      if (verdict && error.code != ErrorCode::not_found) verdict = fail(error);
    };
    for (std::vector<Found> folders{top}; !folders.empty();) {
      const Found folder = std::move(folders.back());
      folders.pop_back();
      const auto parent = open_folder(root, folder.origin.inner);
      const auto names = names_in(root, folder.origin.inner);
      if (!parent || !names) {
        bear(parent ? names.error() : parent.error());
        continue;
      }
      for (const std::string& name : *names) {
        if (folder.origin == top.origin && left_behind.contains(name)) continue;
        if (found.size() > kMostEntries) return too_many(top);
        Found it{{.path = joined(folder.entry.path, name), .tasks = top.entry.tasks},
                 folder.origin};
        it.origin.inner = joined(folder.origin.inner, name);
        struct stat status{};
        const Result<void> noted =
            fstatat(parent->get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0
                ? note(parent->get(), status, it)
                : os_error("cannot open " + in_quotes(it.origin.name()));
        if (!noted) bear(noted.error());
        if (noted && S_ISDIR(status.st_mode)) folders.push_back(std::move(it));
      }
    }
    return verdict;
  }

  static Result<void> too_many(const Found& top) {
    return invalid(fmt::format("{} has more files and folders than the limit of {}",
                               in_quotes(top.origin.name()), kMostEntries),
                   "put them in an archive");
  }

  // Fills in the entry's digest and size, and gives the place where those bytes stay.
  Result<Origin> read(Found& it, std::size_t number) {
    const Fd file = SHEAF_TRY(open_checked(it.origin));
    Origin kept = it.origin;
    Fd copy;
    if (!options.copies.empty()) {
      kept = {.outer = fmt::format("{}/{}", options.copies, number), .inner = "."};
      copy = SHEAF_TRY(open_file(kept.outer, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW));
    }
    Sha256 hash;
    const auto take = [&](std::string_view block) -> Result<void> {
      hash.add(block);
      if (copy) SHEAF_TRY(write_all(copy.get(), block, kept.outer));
      return meter.add(std::ssize(block));
    };
    it.entry.size_bytes =
        SHEAF_TRY(read_blocks(file.get(), it.origin.name(), 0, it.entry.size_bytes, take));
    it.entry.sha256 = hash.hex();
    return kept;
  }
};

Packer::Packer(PackOptions options) : parts_(std::make_unique<Parts>()) {
  parts_->meter.progress = options.progress;
  parts_->options = std::move(options);
}

Packer::~Packer() = default;

Result<void> Packer::add(int folder, const std::string& source, const std::string& path) {
  if (source != ".") SHEAF_TRY(check_path(source));
  const Fd parent = SHEAF_TRY(open_folder(folder, parent_of(source)));
  const std::string name(last_part(source));
  struct stat status{};
  if (fstatat(parent.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return os_error("cannot open " + in_quotes(source));
  }
  const Found top{{.path = path}, {.folder = folder, .inner = source}};
  SHEAF_TRY(parts_->note(parent.get(), status, top));
  return S_ISDIR(status.st_mode) ? parts_->walk(folder, top, {}) : Result<void>();
}

Result<void> Packer::add(const LocalInput& input) {
  const Fd source = SHEAF_TRY(open_file(input.source, O_PATH));
  struct stat status{};
  if (fstat(source.get(), &status) != 0) return os_error("cannot open " + in_quotes(input.source));
  const Found top{{.path = input.path, .executable = input.executable, .tasks = input.tasks},
                  {.outer = input.source, .inner = "."}};
  SHEAF_TRY(parts_->note(-1, status, top));
  return S_ISDIR(status.st_mode) ? parts_->walk(source.get(), top, input.without) : Result<void>();
}

Result<Parcel> Packer::finish() && {
  const auto sources = std::make_shared<std::map<Digest, Origin>>();
  std::map<Origin, std::pair<Digest, std::int64_t>> known;
  std::vector<Entry> entries;
  const auto& left_out = parts_->options.left_out;
  if (left_out && parts_->found.size() > kMostEntries) {
    left_out(Parts::too_many({.origin = {.inner = "."}}).error());
    parts_->found.resize(kMostEntries);
  }
  for (Found& it : parts_->found) {
    if (const auto seen = known.find(it.origin); seen != known.end()) {
      parts_->meter.total_bytes -= it.entry.size_bytes;
      std::tie(it.entry.sha256, it.entry.size_bytes) = seen->second;
    } else if (it.entry.kind == EntryKind::file) {
      auto kept = parts_->read(it, known.size());
      if (!kept && parts_->has_vanished(kept.error())) continue;
      if (!kept && !left_out) return fail(kept.error());
      if (!kept) {
        left_out(kept.error());
        continue;
      }
      sources->emplace(it.entry.sha256, *std::move(kept));
      known.emplace(it.origin, std::pair(it.entry.sha256, it.entry.size_bytes));
    }
    entries.push_back(std::move(it.entry));
  }
  if (const auto placed = left_out ? drop_clashes(entries) : Result<void>(); !placed) {
    left_out(placed.error());
  }
  Tree tree{.entries = sorted_and_merged(std::move(entries))};
  SHEAF_TRY(check_tree(tree));
  return Parcel{std::move(tree),
                [sources](const Entry& entry) { return sources->at(entry.sha256).open(); }};
}

Result<Parcel> pack(const std::vector<LocalInput>& inputs, Progress progress) {
  Packer packer({.progress = std::move(progress)});
  for (const LocalInput& input : inputs) SHEAF_TRY(packer.add(input));
  return std::move(packer).finish();
}

}  // namespace sheaf::files
