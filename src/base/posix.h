// posix.h: descriptors, whole files and the wall clock. The pure libraries never include this.
#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "base/time.h"

namespace sheaf {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  [[nodiscard]] int get() const { return fd_; }
  [[nodiscard]] int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// "<doing>: <what the error number means>"
[[nodiscard]] tl::unexpected<Error> os_error(std::string_view doing, int number = errno);

// Adds O_CLOEXEC.
[[nodiscard]] Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600);

// Both stop reading, and fail, as soon as there is more than `limit`.
inline constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();
[[nodiscard]] Result<std::string> read_all(int fd, std::string_view name,
                                           std::int64_t limit = kNoLimit);
[[nodiscard]] Result<std::string> read_file(const std::string& path, std::int64_t limit = kNoLimit);

[[nodiscard]] Result<void> write_all(int fd, std::string_view bytes, std::string_view name);

// The file appears whole or not at all. After a power cut, the old one may be back.
[[nodiscard]] Result<void> replace_file(const std::string& path, std::string_view bytes,
                                        mode_t mode = 0600);

// Renames a file within its file system, and returns once both it and its new name are on disk.
[[nodiscard]] Result<void> put_in_place(const std::string& draft, const std::string& path);

// Like replace_file(), for what others are about to rely on: no power cut undoes it.
[[nodiscard]] Result<void> save_secret(const std::string& path, std::string_view bytes);

// Makes missing parents too. A folder that is already there keeps its mode.
[[nodiscard]] Result<void> make_folder(const std::string& path, mode_t mode);

// Both take a path of any length, although a socket address holds only 107 bytes. Listening
// replaces whatever is at the path.
[[nodiscard]] Result<Fd> listen_unix(const std::string& path, mode_t mode);
[[nodiscard]] Result<Fd> connect_unix(const std::string& path);

[[nodiscard]] Instant wall_clock();

// 128 random bits in hexadecimal.
[[nodiscard]] std::string random_token();

// The token in this file, which is made if it is missing.
[[nodiscard]] Result<std::string> lasting_token(const std::string& path);

// Changes whenever the machine restarts.
[[nodiscard]] std::string boot_id();

}  // namespace sheaf
