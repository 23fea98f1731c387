#include "exec/keeper/new_root.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/posix.h"
#include "base/text.h"
#include "exec/keeper/paths.h"
#include "exec/kernel_files.h"

namespace sheaf::keeper {
namespace {

namespace fs = std::filesystem;

// One thing in the new root: a tree of mounts, a symbolic link, or else a cover for a secret.
struct Piece {
  std::string place;
  Fd tree;
  std::string link;
};

// Files of /etc that must read differently inside.
struct Substitute {
  std::string name;
  std::string text;
};

constexpr std::array<std::pair<const char*, const char*>, 6> kLinks = {{
    {"/dev/fd", "/proc/self/fd"},
    {"/dev/stdin", "/proc/self/fd/0"},
    {"/dev/stdout", "/proc/self/fd/1"},
    {"/dev/stderr", "/proc/self/fd/2"},
    {"/dev/ptmx", "pts/ptmx"},
    {"/var/tmp", "/tmp"},
}};

Result<Fd> clone_tree(const std::string& source, Shown::Use use) {
  mount_attr limits{.attr_set = MOUNT_ATTR_NOSUID};
  if (use != Shown::Use::write) limits.attr_set |= MOUNT_ATTR_RDONLY;
  if (use != Shown::Use::device) limits.attr_set |= MOUNT_ATTR_NODEV;
  Fd tree(open_tree(AT_FDCWD, source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
  if (!tree ||
      mount_setattr(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &limits, sizeof limits) != 0) {
    return os_error("cannot show " + printable(source) + " in the sandbox");
  }
  return tree;
}

// Each comes after the one that it lies in.
Result<std::vector<Piece>> gather(const View& view) {
  std::vector<Piece> pieces;
  for (const Shown& shown : view.shown) {
    const std::string source = real_path(shown.source);
    if (shown.optional && source.empty()) continue;
    if (shown.optional && source.starts_with("/usr/") && source != shown.source) {
      pieces.push_back({.place = shown.place, .link = source});  // As /bin is, on most systems.
      continue;
    }
    Fd tree = SHEAF_TRY(clone_tree(shown.source, shown.use));
    pieces.push_back({.place = shown.place, .tree = std::move(tree)});
    for (const std::string& secret : view.secrets) {
      if (const auto rest = part_within(source, secret)) pieces.push_back({shown.place + *rest});
    }
  }
  for (const auto& [place, target] : kLinks) pieces.push_back({.place = place, .link = target});
  std::ranges::stable_sort(pieces, {}, &Piece::place);
  return pieces;
}

std::vector<Substitute> substitutes(const View& view, const RootPlan& plan) {
  std::vector<Substitute> files = {
      {"passwd", fmt::format("root:x:0:0::/:/bin/false\n{}:x:{}:{}::{}:/bin/sh\n"
                             "nobody:x:65534:65534::/:/bin/false\n",
                             kGuestName, plan.uid, plan.gid, kTmpPlace)},
      {"group", fmt::format("root:x:0:\n{}:x:{}:\nnogroup:x:65534:\n", kGuestName, plan.gid)}};
  if (view.network) {
    // Often a link into /run, which is not shown.
    files.push_back({"resolv.conf", text_of("/etc/resolv.conf")});
  } else {
    // MPI and Java look up the node's own name.
    utsname host{};
    uname(&host);
    files.push_back(
        {"hosts", fmt::format("127.0.0.1 localhost {}\n::1 localhost\n", host.nodename)});
  }
  return files;
}

// What goes wrong with these two shows when the place is used.
void make_folders(const fs::path& path) {
  std::error_code ignored;
  fs::create_directories(path, ignored);
}

void make_place(const fs::path& place, const Fd& tree) {
  struct stat root{};
  fstat(tree.get(), &root);
  make_folders(S_ISDIR(root.st_mode) ? place : place.parent_path());
  if (!S_ISDIR(root.st_mode)) mknod(place.c_str(), S_IFREG, 0);
}

Result<void> mount_new(const char* type, const std::string& place, unsigned long flags,
                       const std::string& options) {
  make_folders(place);
  if (mount(type, place.c_str(), type, MS_NOSUID | flags, options.c_str()) == 0) return {};
  return os_error("cannot mount " + printable(place));
}

Result<void> attach(const Fd& tree, const std::string& place, unsigned flags) {
  if (move_mount(tree.get(), "", AT_FDCWD, place.c_str(), MOVE_MOUNT_F_EMPTY_PATH | flags) == 0) {
    return {};
  }
  return os_error("cannot show " + printable(place) + " in the sandbox");
}

Result<void> put(const Piece& piece) {
  if (piece.tree) {
    make_place(piece.place, piece.tree);
    return attach(piece.tree, piece.place, MOVE_MOUNT_T_SYMLINKS);
  }
  if (piece.link.empty()) {
    return mount_new("tmpfs", piece.place, MS_NODEV, "size=4k,nr_inodes=64,mode=755");
  }
  make_folders(fs::path(piece.place).parent_path());
  if (symlink(piece.link.c_str(), piece.place.c_str()) == 0 || errno == EEXIST) return {};
  return os_error("cannot make " + printable(piece.place));
}

// Covers the file itself, even if that is a symbolic link.
Result<void> put(const Substitute& file) {
  const std::string place = "/etc/" + file.name;
  if (faccessat(AT_FDCWD, place.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) != 0) return {};
  const std::string draft = "/run/sheaf/" + file.name;
  make_folders("/run/sheaf");
  const Fd written = SHEAF_TRY(open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0444));
  SHEAF_TRY(write_all(written.get(), file.text, draft));
  return attach(SHEAF_TRY(clone_tree(draft, Shown::Use::read)), place, 0);
}

Result<void> switch_to_empty_root(const std::string& mount_point) {
  SHEAF_TRY(mount_new("tmpfs", mount_point, MS_NODEV, "mode=755"));
  // The kernel lets a user mount a /proc only while another is in view. This one hides pid 1.
  SHEAF_TRY(mount_new("proc", mount_point + "/proc", MS_NODEV | MS_NOEXEC, "hidepid=2"));
  if (chdir(mount_point.c_str()) != 0 || syscall(SYS_pivot_root, ".", ".") != 0 ||
      umount2(".", MNT_DETACH) != 0 || chdir("/") != 0) {
    return os_error("cannot change the root");
  }
  return {};
}

}  // namespace

Result<void> enter_new_root(const View& view, const RootPlan& plan) {
  // Nothing mounted here reaches the node, but its automounter still works in what is shown.
  if (mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) {
    return os_error("cannot make mounts private");
  }
  const std::vector<Piece> pieces = SHEAF_TRY(gather(view));
  const std::vector<Substitute> files = substitutes(view, plan);
  // Only now is anything made, so no link that an earlier step left can lead to the node's files.
  SHEAF_TRY(switch_to_empty_root(plan.mount_point));
  const std::string size =
      plan.shared_memory_mib ? fmt::format(",size={}m", *plan.shared_memory_mib) : "";
  SHEAF_TRY(mount_new("tmpfs", "/dev/shm", MS_NODEV, "mode=1777" + size));
  SHEAF_TRY(mount_new("devpts", "/dev/pts", MS_NOEXEC, "newinstance,ptmxmode=666,max=64"));
  make_folders("/sys/fs/cgroup");  // Podman will not start without it.
  for (const Piece& piece : pieces) SHEAF_TRY(put(piece));
  for (const Substitute& file : files) SHEAF_TRY(put(file));

  mount_attr read_only{.attr_set = MOUNT_ATTR_RDONLY};
  if (mount_setattr(AT_FDCWD, "/", 0, &read_only, sizeof read_only) == 0) return {};
  return os_error("cannot make the root read-only");
}

}  // namespace sheaf::keeper
