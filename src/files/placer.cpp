#include "files/placer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/sha256.h"
#include "base/text.h"
#include "files/beneath.h"

namespace sheaf::files {
namespace {

std::string hidden_name(std::string_view token) {
  return fmt::format(".sheaf-{}.part", token.substr(0, 16));
}

auto cannot_write(std::string_view path) { return os_error("cannot write " + in_quotes(path)); }

Result<bool> is_right(int parent, const Entry& entry, const std::function<Result<void>()>& busy) {
  const std::string name(last_part(entry.path));
  struct stat status{};
  if (fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return false;
  if (S_ISDIR(status.st_mode)) return os_error("cannot write " + in_quotes(entry.path), EISDIR);
  if (!S_ISREG(status.st_mode) || status.st_size != entry.size_bytes ||
      (entry.executable && (status.st_mode & S_IXUSR) == 0)) {
    return false;
  }
  const auto file = open_regular(parent, name);
  if (!file) return false;
  Sha256 hash;
  SHEAF_TRY(read_blocks(file->get(), entry.path, 0, entry.size_bytes, [&](std::string_view block) {
    hash.add(block);
    return busy();
  }));
  return hash.hex() == entry.sha256;
}

// What replaces a file is open to nobody whom that was closed to.
mode_t widest_mode(int parent, const Entry& entry) {
  struct stat old{};
  const std::string name(last_part(entry.path));
  if (fstatat(parent, name.c_str(), &old, AT_SYMLINK_NOFOLLOW) != 0) return 0777;
  const mode_t readers_may_run = (old.st_mode & (S_IRGRP | S_IROTH)) >> 2;
  return S_IRWXU | old.st_mode | readers_may_run;
}

// Whether the open file is ours alone, and still has that name.
bool take_over(int parent, const std::string& name, int file) {
  struct stat opened{};
  struct stat named{};
  return flock(file, LOCK_EX | LOCK_NB) == 0 && fstat(file, &opened) == 0 &&
         fstatat(parent, name.c_str(), &named, AT_SYMLINK_NOFOLLOW) == 0 &&
         opened.st_ino == named.st_ino && S_ISREG(opened.st_mode) && opened.st_nlink == 1 &&
         opened.st_uid == geteuid();
}

}  // namespace

Unfinished::~Unfinished() {
  if (parent && file && !name.empty()) unlinkat(parent.get(), name.c_str(), 0);
}

bool Placer::hand_over(int parent, const char* name) const {
  return !owner_ ||
         fchownat(parent, name, owner_->uid, owner_->gid, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
}

void Placer::note_change(std::string_view path) {
  if (durable_) changed_.emplace(parent_of(path));
}

Result<int> Placer::reach(std::string_view path) {
  if (path == ".") return folder_;
  if (path == last_path_) return last_.get();
  Fd here;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = path.find('/', end + 1);
    const std::string_view step = path.substr(0, end);
    const int parent = here ? here.get() : folder_;
    auto next = enter(parent, step);
    if (!next && next.error().code == ErrorCode::not_found) {
      const bool made = mkdirat(parent, std::string(last_part(step)).c_str(), 0777) == 0;
      if (!made && errno != EEXIST) return cannot_write(step);
      note_change(step);
      next = enter(parent, step);
      if (made && next && !hand_over(next->get(), "")) return cannot_write(step);
    }
    here = SHEAF_TRY(std::move(next));
  }
  last_path_ = path;
  last_ = std::move(here);
  return last_.get();
}

Result<void> Placer::place_link(int parent, const Entry& link) {
  const std::string name(last_part(link.path));
  std::string present(link.target.size() + 1, '\0');
  if (readlinkat(parent, name.c_str(), present.data(), present.size()) == std::ssize(link.target) &&
      present.starts_with(link.target)) {
    return {};
  }
  const std::string draft = hidden_name(random_token());
  if (symlinkat(link.target.c_str(), parent, draft.c_str()) != 0) return cannot_write(link.path);
  if (!hand_over(parent, draft.c_str()) ||
      renameat(parent, draft.c_str(), parent, name.c_str()) != 0) {
    auto error = cannot_write(link.path);
    unlinkat(parent, draft.c_str(), 0);
    return error;
  }
  note_change(link.path);
  return {};
}

Result<bool> Placer::prepare(const Entry& entry, const std::function<Result<void>()>& busy) {
  const bool is_folder = entry.kind == EntryKind::folder;
  const int parent = SHEAF_TRY(reach(is_folder ? entry.path : parent_of(entry.path)));
  if (entry.kind == EntryKind::link) SHEAF_TRY(place_link(parent, entry));
  return entry.kind == EntryKind::file && !SHEAF_TRY(is_right(parent, entry, busy));
}

Result<Unfinished> Placer::begin(const Entry& entry, bool resume) {
  const int parent = SHEAF_TRY(reach(parent_of(entry.path)));
  Unfinished draft(entry, SHEAF_TRY(enter(parent, ".")));
  constexpr int kFlags = O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  const mode_t mode = (entry.executable ? 0777 : 0666) &
                      (private_files_.contains(entry.path) ? 0700 : widest_mode(parent, entry));
  if (resume) {
    draft.name = hidden_name(sha256_hex(fmt::format("{} {} {}", entry.path, entry.sha256, mode)));
    Fd file(openat(parent, draft.name.c_str(), kFlags, mode));
    draft.resumable = file && take_over(parent, draft.name, file.get());
    if (draft.resumable) draft.file = std::move(file);
  }
  if (!draft.file) {
    draft.name = hidden_name(random_token());
    draft.file = Fd(openat(parent, draft.name.c_str(), kFlags | O_EXCL, mode));
  }
  if (!draft.file) return cannot_write(entry.path);
  return draft;
}

Result<void> Placer::commit(Unfinished& draft) {
  const std::string& path = draft.entry->path;
  const std::string name(last_part(path));
  const int parent = draft.parent.get();
  if (!hand_over(draft.file.get(), "") || (durable_ && fdatasync(draft.file.get()) != 0) ||
      renameat(parent, draft.name.c_str(), parent, name.c_str()) != 0) {
    return cannot_write(path);
  }
  draft.name.clear();
  note_change(path);
  return {};
}

Result<void> Placer::finish() {
  for (const std::string& path : std::exchange(changed_, {})) {
    const Fd place = SHEAF_TRY(open_folder(folder_, path));
    const Fd readable(openat(place.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    // A folder that may be written but not read cannot be synced, nor can some file systems'
    // folders.
    if (readable && fsync(readable.get()) != 0 && errno != EINVAL) return cannot_write(path);
  }
  return {};
}

}  // namespace sheaf::files
