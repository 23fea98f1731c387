#include "files/beneath.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/size.h"
#include "base/text.h"
#include "files/check.h"

namespace sheaf::files {
namespace {

constexpr std::int64_t kBlockBytes = 256 * kKiB;  // Small enough to stay in a processor's cache.

Result<Fd> open_last(int parent, std::string_view path, int flags) {
  const std::string name(last_part(path));
  Fd fd(openat(parent, name.c_str(), flags | O_NOFOLLOW | O_CLOEXEC));
  if (fd) return fd;
  const int cause = errno;
  struct stat status{};
  if (fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode)) {
    return invalid(in_quotes(path) + " is a symbolic link, and no file travels through one");
  }
  return os_error("cannot open " + in_quotes(path), cause);
}

}  // namespace

std::string_view parent_of(std::string_view path) {
  const auto slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : path.substr(0, slash);
}

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string joined(std::string_view folder, std::string_view path) {
  if (folder == "." || path == ".") return std::string(folder == "." ? path : folder);
  return fmt::format("{}/{}", folder, path);
}

Result<Fd> enter(int parent, std::string_view path) {
  return open_last(parent, path, O_PATH | O_DIRECTORY);
}

Result<Fd> open_folder(int folder, std::string_view path) {
  if (path == ".") return enter(folder, path);
  SHEAF_TRY(check_path(path));
  Fd here;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = path.find('/', end + 1);
    here = SHEAF_TRY(enter(here ? here.get() : folder, path.substr(0, end)));
  }
  return here;
}

Result<Fd> open_regular(int folder, std::string_view path) {
  SHEAF_TRY(check_path(path));
  const Fd parent = SHEAF_TRY(open_folder(folder, parent_of(path)));
  Fd file = SHEAF_TRY(open_last(parent.get(), path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return invalid(in_quotes(path) + " is not an ordinary file");
  }
  return file;
}

Instant write_time_of(const struct stat& status) {
  const auto fraction = std::chrono::nanoseconds{status.st_mtim.tv_nsec};
  return Instant(Seconds{status.st_mtim.tv_sec} + std::chrono::floor<Duration>(fraction));
}

Result<std::vector<std::string>> names_in(int folder, std::string_view path) {
  const Fd place = SHEAF_TRY(open_folder(folder, path));
  Fd readable(openat(place.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  DIR* const listing = readable ? fdopendir(readable.get()) : nullptr;
  if (listing == nullptr) return os_error("cannot list " + in_quotes(path));
  static_cast<void>(readable.release());
  std::vector<std::string> names;
  errno = 0;
  while (const dirent* found = readdir(listing)) {
    const std::string_view name = found->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
    errno = 0;
  }
  const int cause = errno;
  closedir(listing);
  if (cause != 0) return os_error("cannot list " + in_quotes(path), cause);
  std::ranges::sort(names);
  return names;
}

Result<std::int64_t> read_blocks(int file, std::string_view name, std::int64_t offset,
                                 std::int64_t end, const TakeBlock& take) {
  std::string block(
      static_cast<std::size_t>(std::clamp<std::int64_t>(end - offset, 0, kBlockBytes)), '\0');
  while (offset < end) {
    const auto wanted = std::min(block.size(), static_cast<std::size_t>(end - offset));
    const ssize_t count = pread(file, block.data(), wanted, offset);
    if (count == 0) break;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return os_error("cannot read " + in_quotes(name));
    SHEAF_TRY(take({block.data(), static_cast<std::size_t>(count)}));
    offset += count;
  }
  return offset;
}

}  // namespace sheaf::files
