#include "exec/tree_walk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <optional>
#include <string_view>
#include <utility>

#include "base/posix.h"
#include "base/size.h"

namespace sheaf {
namespace {

constexpr int kStepsAtOnce = 256;

struct Entry {
  mode_t mode;
  std::uint64_t device;
  std::uint64_t inode;
  std::int64_t bytes;
  bool has_other_names;
  bool is_mount;  // Tells a bind mount, whose device may be the same. Since Linux 5.8.
};

// With an empty name, looks at `folder` itself.
std::optional<Entry> look_at(int folder, const char* name) {
  struct statx found{};
  const int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | AT_STATX_DONT_SYNC;
  if (statx(folder, name, flags, STATX_BASIC_STATS, &found) != 0) return std::nullopt;
  return Entry{.mode = found.stx_mode,
               .device = makedev(found.stx_dev_major, found.stx_dev_minor),
               .inode = found.stx_ino,
               .bytes = static_cast<std::int64_t>(found.stx_blocks) * 512,
               .has_other_names = !S_ISDIR(found.stx_mode) && found.stx_nlink > 1,
               .is_mount = (found.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0};
}

Fd open_folder(int parent, const char* name) {
  return Fd(openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

}  // namespace

TreeWalk::TreeWalk(std::string path, Purpose purpose) : removing_(purpose == Purpose::remove) {
  const auto top = look_at(AT_FDCWD, path.c_str());
  if (!top) return;
  device_ = top->device;
  if (S_ISDIR(top->mode)) {
    enter(AT_FDCWD, std::move(path));
  } else if (removing_) {
    unlink(path.c_str());
  }
}

bool TreeWalk::advance() {
  for (int step = 0; step < kStepsAtOnce && folder_; ++step) {
    Level& level = levels_.back();
    if (!level.listed) {
      visit_next();
    } else if (level.subfolders.empty()) {
      leave();
    } else {
      std::string name = std::move(level.subfolders.back());
      level.subfolders.pop_back();
      enter(dirfd(folder_.get()), std::move(name));
    }
  }
  return !folder_;
}

void TreeWalk::visit_next() {
  const dirent* next = readdir(folder_.get());
  if (next == nullptr) {
    levels_.back().listed = true;
    return;
  }
  const std::string_view name = next->d_name;
  if (name == "." || name == "..") return;
  const auto entry = look_at(dirfd(folder_.get()), next->d_name);
  if (!entry || entry->is_mount) return;

  if (!counted_.contains(entry->inode)) bytes_ += entry->bytes;
  // A file that is renamed during the walk may be met twice too, which matters if it is large.
  if (entry->has_other_names || entry->bytes >= kMiB) counted_.insert(entry->inode);

  if (S_ISDIR(entry->mode)) {
    levels_.back().subfolders.emplace_back(name);
  } else if (removing_) {
    unlinkat(dirfd(folder_.get()), next->d_name, 0);
  }
}

void TreeWalk::enter(int parent, std::string name) {
  const auto is_ours = [&](const Entry& entry) {
    return S_ISDIR(entry.mode) && !entry.is_mount && entry.device == device_;
  };
  // Root needs no permission, and so never changes a mode through a name that a user controls.
  if (removing_ && geteuid() != 0) {
    const auto locked = look_at(parent, name.c_str());
    if (locked && is_ours(*locked) && (locked->mode & S_IRWXU) != S_IRWXU) {
      fchmodat(parent, name.c_str(), S_IRWXU, 0);
    }
  }
  Fd folder = open_folder(parent, name.c_str());
  // Looking at "." fails without the right to search, which is needed to come back out.
  const auto entry = look_at(folder.get(), ".");
  if (!entry || !is_ours(*entry)) return;
  folder_.reset(fdopendir(folder.release()));
  levels_.push_back({.name = std::move(name), .inode = entry->inode});
}

void TreeWalk::leave() {
  const std::string name = std::move(levels_.back().name);
  levels_.pop_back();
  if (levels_.empty()) {
    folder_.reset();
    if (removing_) rmdir(name.c_str());
    return;
  }
  Fd parent = open_folder(dirfd(folder_.get()), "..");
  folder_.reset();
  // If the folder was moved while we were inside, ".." may lead out of the tree.
  const auto entry = look_at(parent.get(), "");
  if (!entry || entry->device != device_ || entry->inode != levels_.back().inode) return;
  if (removing_) unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);
  folder_.reset(fdopendir(parent.release()));
}

void remove_tree(const std::string& path) {
  TreeWalk walk(path, TreeWalk::Purpose::remove);
  while (!walk.advance()) {
  }
}

}  // namespace sheaf
