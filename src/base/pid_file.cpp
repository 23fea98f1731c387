#include "base/pid_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace sheaf {

Result<Fd> claim_pid_file(const std::string& path) {
  Fd file = SHEAF_TRY(open_file(path, O_WRONLY | O_CREAT, 0600));
  struct flock whole{.l_type = F_WRLCK};
  if (fcntl(file.get(), F_SETLK, &whole) != 0) {
    return fail(ErrorCode::conflict, fmt::format("another process holds {}", path));
  }
  // Overwriting before truncating needs no new block, so a restart works on a full disk.
  const std::string text = fmt::format("{}\n", getpid());
  SHEAF_TRY(write_all(file.get(), text, path));
  if (ftruncate(file.get(), std::ssize(text)) != 0) return os_error("cannot write " + path);
  return file;
}

std::optional<pid_t> pid_file_holder(const std::string& path) {
  const auto file = open_file(path, O_RDONLY);
  struct flock whole{.l_type = F_RDLCK};
  if (!file || fcntl(file->get(), F_GETLK, &whole) != 0 || whole.l_type == F_UNLCK) return {};
  return whole.l_pid;
}

}  // namespace sheaf
