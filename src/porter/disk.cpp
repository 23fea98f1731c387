#include "porter/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdio>

#include "base/text.h"

namespace sheaf::porter {

Disk::Disk(const std::string& path) {
  struct statvfs sizes{};
  struct stat folder{};
  if (statvfs(path.c_str(), &sizes) != 0 || stat(path.c_str(), &folder) != 0) return;
  if (sizes.f_blocks == 0) return;
  free = static_cast<std::int64_t>(sizes.f_bavail * sizes.f_frsize);
  size = static_cast<std::int64_t>(sizes.f_blocks * sizes.f_frsize);
  device = folder.st_dev;
}

Result<void> make_for(const std::optional<keeper::Account>& account, const std::string& path) {
  if (mkdir(path.c_str(), S_IRWXU) != 0 ||
      (account && lchown(path.c_str(), account->uid, account->gid) != 0)) {
    return os_error("cannot make " + printable(path));
  }
  return {};
}

Result<void> write_file(const std::string& path, std::string_view bytes) {
  const std::string draft = path + ".new";
  const Fd file = SHEAF_TRY(open_file(draft, O_WRONLY | O_CREAT | O_TRUNC));
  Result<void> written = write_all(file.get(), bytes, path);
  // A rename over an old file would make ext4 write the new one out first.
  if (written) unlink(path.c_str());
  if (written && rename(draft.c_str(), path.c_str()) != 0) {
    written = os_error("cannot write " + printable(path));
  }
  if (!written) unlink(draft.c_str());
  return written;
}

}  // namespace sheaf::porter
