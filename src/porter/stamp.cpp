#include "porter/stamp.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <thread>

#include "files/beneath.h"
#include "files/check.h"

namespace sheaf::porter {
namespace {

constexpr int kLongestTickMs = 20;

std::int64_t nanoseconds_in(const timespec& time) {
  return (Seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec}).count();
}

std::optional<struct stat> facts_of(int folder, const std::string& path) {
  const Result<Fd> parent = files::open_folder(folder, files::parent_of(path));
  const std::string name(files::last_part(path));
  struct stat file{};
  if (!parent || fstatat(parent->get(), name.c_str(), &file, AT_SYMLINK_NOFOLLOW) != 0) return {};
  return file;
}

Stamp stamp_from(std::string path, const struct stat& file) {
  return {std::move(path), file.st_ino, file.st_size, nanoseconds_in(file.st_ctim)};
}

}  // namespace

std::optional<Stamp> stamp_of(int folder, const std::string& path) {
  const auto file = facts_of(folder, path);
  return file && S_ISREG(file->st_mode) ? std::optional(stamp_from(path, *file)) : std::nullopt;
}

std::vector<Stamp> stamps_in(int folder, Reach reach) {
  const bool takes_all = reach == Reach::everything;
  std::vector<Stamp> stamps;
  for (std::vector<std::string> folders{"."}; !folders.empty();) {
    const std::string here = std::move(folders.back());
    folders.pop_back();
    const auto names = files::names_in(folder, here).value_or(std::vector<std::string>());
    if (takes_all && names.empty() && here != ".") stamps.push_back({here});
    for (const std::string& name : names) {
      std::string path = files::joined(here, name);
      const auto file = takes_all || !name.starts_with('.') ? facts_of(folder, path) : std::nullopt;
      if (!file) continue;
      if (S_ISREG(file->st_mode) || (takes_all && S_ISLNK(file->st_mode))) {
        stamps.push_back(stamp_from(std::move(path), *file));
      } else if (S_ISDIR(file->st_mode) && reach != Reach::top &&
                 path.size() < files::kLongestPath) {
        folders.push_back(std::move(path));
      }
    }
  }
  std::ranges::sort(stamps);
  return stamps;
}

void let_age(const Stamp& stamp) {
  for (int waited = 0; waited < kLongestTickMs; ++waited) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (nanoseconds_in(now) > stamp.changed_ns) return;
    std::this_thread::sleep_for(Duration{1});
  }
}

}  // namespace sheaf::porter
