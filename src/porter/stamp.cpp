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

}  // namespace

std::optional<Stamp> stamp_of(int folder, const std::string& path) {
  const Result<Fd> parent = files::open_folder(folder, files::parent_of(path));
  const std::string name(files::last_part(path));
  struct stat file{};
  if (!parent || fstatat(parent->get(), name.c_str(), &file, AT_SYMLINK_NOFOLLOW) != 0 ||
      !S_ISREG(file.st_mode)) {
    return std::nullopt;
  }
  return Stamp{path, file.st_ino, file.st_size, nanoseconds_in(file.st_ctim)};
}

std::vector<Stamp> stamps_in(int folder, bool deep) {
  std::vector<Stamp> stamps;
  for (std::vector<std::string> folders{"."}; !folders.empty();) {
    const std::string here = std::move(folders.back());
    folders.pop_back();
    // Whatever is not a folder has no names.
    for (const std::string& name :
         files::names_in(folder, here).value_or(std::vector<std::string>())) {
      if (name.starts_with('.')) continue;
      std::string path = files::joined(here, name);
      if (auto stamp = stamp_of(folder, path)) {
        stamps.push_back(*std::move(stamp));
      } else if (deep && path.size() < files::kLongestPath) {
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
