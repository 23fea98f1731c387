#include "base/posix.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/size.h"
#include "base/text.h"

namespace sheaf {
namespace {

Result<void> sync_folder_of(const std::string& path) {
  const Fd folder = SHEAF_TRY(open_file(std::filesystem::absolute(path).parent_path(), O_RDONLY));
  if (fsync(folder.get()) != 0) return os_error("cannot write " + printable(path));
  return {};
}

// Calls bind or connect through a descriptor for the folder, which keeps the address short.
Result<Fd> unix_socket(const std::filesystem::path& path, std::string_view verb,
                       int (*attach)(int, const sockaddr*, socklen_t)) {
  const std::string doing = fmt::format("cannot {} {}", verb, printable(path.string()));
  const Fd folder(open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
  if (!folder) return os_error(doing);
  Fd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!fd) return os_error(doing);
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to_n(address.sun_path, sizeof address.sun_path - 1, "/proc/self/fd/{}/{}",
                   folder.get(), path.filename().string());
  if (attach(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return os_error(doing);
  }
  return fd;
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

tl::unexpected<Error> os_error(std::string_view doing, int number) {
  const bool missing = number == ENOENT;
  return fail(missing ? ErrorCode::not_found : ErrorCode::system,
              fmt::format("{}: {}", doing, std::strerror(number)));
}

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd fd(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return os_error("cannot open " + printable(path));
  return fd;
}

Result<std::string> read_all(int fd, std::string_view name, std::int64_t limit) {
  std::string bytes;
  std::array<char, 16 * kKiB> block;
  while (true) {
    const ssize_t count = read(fd, block.data(), block.size());
    if (count == 0) return bytes;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return os_error("cannot read " + printable(name));
    bytes.append(block.data(), static_cast<std::size_t>(count));
    if (std::cmp_greater(bytes.size(), limit)) {
      return invalid(
          fmt::format("{} is larger than the limit of {}", printable(name), bytes_in_words(limit)));
    }
  }
}

Result<std::string> read_file(const std::string& path, std::int64_t limit) {
  const Fd fd = SHEAF_TRY(open_file(path, O_RDONLY));
  return read_all(fd.get(), path, limit);
}

Result<void> write_all(int fd, std::string_view bytes, std::string_view name) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = write(fd, &bytes[done], bytes.size() - done);
    if (count < 0 && errno != EINTR) return os_error("cannot write " + printable(name));
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return {};
}

Result<void> replace_file(const std::string& path, std::string_view bytes, mode_t mode) {
  const std::string draft = path + ".new";
  const Fd fd = SHEAF_TRY(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC, mode));
  Result<void> written = write_all(fd.get(), bytes, path);
  if (written && (fsync(fd.get()) != 0 || rename(draft.c_str(), path.c_str()) != 0)) {
    written = os_error("cannot write " + printable(path));
  }
  if (!written) unlink(draft.c_str());
  return written;
}

Result<void> put_in_place(const std::string& draft, const std::string& path) {
  const Fd file = SHEAF_TRY(open_file(draft, O_RDONLY));
  if (fsync(file.get()) != 0 || rename(draft.c_str(), path.c_str()) != 0)
    return os_error("cannot write " + printable(path));
  return sync_folder_of(path);
}

Result<void> save_secret(const std::string& path, std::string_view bytes) {
  SHEAF_TRY(replace_file(path, bytes));
  return sync_folder_of(path);
}

Result<void> make_folder(const std::string& path, mode_t mode) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) chmod(path.c_str(), mode);
  if (error) return os_error("cannot make " + printable(path), error.value());
  return {};
}

Result<Fd> listen_unix(const std::string& path, mode_t mode) {
  unlink(path.c_str());
  Fd fd = SHEAF_TRY(unix_socket(path, "listen on", bind));
  if (chmod(path.c_str(), mode) != 0 || listen(fd.get(), SOMAXCONN) != 0) {
    return os_error("cannot listen on " + printable(path));
  }
  return fd;
}

Result<Fd> connect_unix(const std::string& path) {
  return unix_socket(path, "connect to", connect);
}

Instant wall_clock() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

std::string random_token() {
  std::array<std::uint64_t, 2> bits{};
  if (getentropy(bits.data(), sizeof bits) != 0) std::abort();
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

Result<std::string> lasting_token(const std::string& path) {
  auto token = read_file(path);
  if (token || token.error().code != ErrorCode::not_found) return token;
  std::string fresh = random_token();
  SHEAF_TRY(save_secret(path, fresh));
  return fresh;
}

std::string boot_id() {
  return std::string(trim(read_file("/proc/sys/kernel/random/boot_id").value_or("")));
}

}  // namespace sheaf
