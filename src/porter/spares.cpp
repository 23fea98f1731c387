#include "porter/spares.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <set>

#include "base/size.h"
#include "base/text.h"
#include "exec/tree_walk.h"
#include "files/beneath.h"
#include "files/check.h"

namespace sheaf::porter {
namespace {

constexpr std::int64_t kWorthKeeping = 4 * kMiB;

bool is_worth_keeping(const Entry& entry) {
  return entry.kind == EntryKind::file && !entry.tasks && entry.size_bytes >= kWorthKeeping;
}

std::string content_of(const Entry& entry) { return entry.sha256 + (entry.executable ? "x" : ""); }

// On a tmpfs, a write through a mapping may leave a file's times as they were.
bool shows_every_change(int folder) {
  struct statfs disk{};
  return fstatfs(folder, &disk) == 0 && disk.f_type != TMPFS_MAGIC;
}

Result<void> move_in(const std::string& spare, int directory, const std::string& path) {
  const Fd parent = SHEAF_TRY(files::open_folder(directory, files::parent_of(path)));
  const std::string name(files::last_part(path));
  if (renameat(AT_FDCWD, spare.c_str(), parent.get(), name.c_str()) == 0) return {};
  return os_error("cannot write " + in_quotes(path));
}

}  // namespace

Result<std::vector<Loan>> fill(const Berth& berth, int directory, files::Parcel parcel,
                               const std::optional<files::Owner>& owner) {
  SHEAF_TRY(files::check_tree(parcel.tree));
  std::vector<Entry> large;
  std::ranges::copy_if(parcel.tree.entries, std::back_inserter(large), is_worth_keeping);
  std::set<std::string> used;
  for (const Entry& entry : large) {
    const std::string spare = berth.spares() + "/" + content_of(entry);
    if (access(spare.c_str(), F_OK) != 0) continue;
    if (const std::string parent(files::parent_of(entry.path)); parent != ".") {
      const Tree folder{.entries = {{.path = parent, .kind = EntryKind::folder}}};
      SHEAF_TRY(files::unpack({folder, parcel.open}, directory, {.owner = owner}));
    }
    SHEAF_TRY(move_in(spare, directory, entry.path));
    used.insert(entry.path);
  }
  remove_tree(berth.spares());
  std::erase_if(parcel.tree.entries, [&](const Entry& entry) { return used.contains(entry.path); });
  SHEAF_TRY(files::unpack(parcel, directory, {.owner = owner}));

  std::vector<Loan> loans;
  if (!shows_every_change(directory)) return loans;
  for (const Entry& entry : large) {
    if (const auto stamp = stamp_of(directory, entry.path)) {
      let_age(*stamp);
      loans.push_back({*stamp, content_of(entry)});
    }
  }
  return loans;
}

void keep_spares(const Berth& berth, const std::vector<Loan>& loans) {
  if (loans.empty() || !make_folder(berth.spares(), 0700)) return;
  const Result<Fd> directory = open_file(berth.directory(), O_PATH | O_DIRECTORY);
  if (!directory) return;
  for (const auto& [stamp, content] : loans) {
    const Result<Fd> parent = files::open_folder(directory->get(), files::parent_of(stamp.path));
    const std::string name(files::last_part(stamp.path));
    const std::string spare = berth.spares() + "/" + content;
    if (parent && stamp_of(directory->get(), stamp.path) == stamp) {
      renameat(parent->get(), name.c_str(), AT_FDCWD, spare.c_str());
    }
  }
}

// It has no name until it is whole.
Fd SparesFromTransfer::open(const Entry& entry, int original) {
  const std::string folder = trip_.berth.spares();
  if (!is_worth_keeping(entry) || entry.path == trip_.luggage.conda || !make_folder(folder, 0700)) {
    return {};
  }
  Fd twin(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, entry.executable ? 0777 : 0666));
  // Where blocks can be shared, a copy made afterwards costs neither time nor room.
  if (!twin || ioctl(twin.get(), FICLONE, original) == 0) return {};
  // It must not take the room that the original needs.
  std::error_code error;
  const std::uintmax_t room = std::filesystem::space(folder, error).available;
  if (error || room / 3 < static_cast<std::uintmax_t>(entry.size_bytes)) return {};
  const auto& owner = trip_.owner;
  return owner && fchown(twin.get(), owner->uid, owner->gid) != 0 ? Fd() : std::move(twin);
}

void SparesFromTransfer::keep(const Entry& entry, Fd twin) {
  const std::string nameless = "/proc/self/fd/" + std::to_string(twin.get());
  const std::string spare = trip_.berth.spares() + "/" + content_of(entry);
  linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, spare.c_str(), AT_SYMLINK_FOLLOW);
}

}  // namespace sheaf::porter
