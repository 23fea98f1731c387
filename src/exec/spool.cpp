#include "exec/spool.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/enum.h"
#include "base/json_codec.h"
#include "base/posix.h"
#include "base/text.h"

SHEAF_JSON(sheaf::spool::Order);
SHEAF_JSON(sheaf::spool::Steering);
SHEAF_JSON(sheaf::spool::Report);

namespace sheaf::spool {
namespace {

Result<Fd> write_new(const std::string& path, std::string_view bytes) {
  Fd file = SHEAF_TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL));
  SHEAF_TRY(write_all(file.get(), bytes, path));
  return file;
}

}  // namespace

Result<bool> Folder::claim(Claimant who) const {
  const std::string own = path_ + "/claim-" + random_token();
  const Result<Fd> file = write_new(own, name_of(who));
  if (!file) unlink(own.c_str());
  if (!file) return fail(file.error());
  fsync(file->get());
  const int error = link(own.c_str(), (path_ + "/claim").c_str()) == 0 ? 0 : errno;
  // Over NFS a link can be made although the call fails, and then only the count shows it.
  struct stat facts{};
  const bool won = error == 0 || (stat(own.c_str(), &facts) == 0 && facts.st_nlink == 2);
  unlink(own.c_str());
  if (!won && error != EEXIST) return os_error("cannot claim " + printable(path_), error);
  if (const Result<Fd> folder = open_file(path_, O_RDONLY | O_DIRECTORY)) fsync(folder->get());
  return won;
}

Result<Claimant> Folder::claimant() const {
  SHEAF_TRY(open_file(path_, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
  const Result<std::string> text = read(path_ + "/claim", 16);
  if (!text && text.error().code == ErrorCode::not_found) return Claimant::nobody;
  if (!text && text.error().code == ErrorCode::system) return fail(text.error());
  // Whatever else is there, the site has not put it there, so the attempt may have begun.
  return text == std::string(name_of(Claimant::site)) ? Claimant::site : Claimant::keeper;
}

Result<std::string> read(const std::string& path, std::int64_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file && errno != ELOOP && errno != EACCES && errno != ENXIO) {
    return os_error("cannot open " + printable(path));
  }
  struct stat facts{};
  if (!file || fstat(file.get(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
    return invalid(printable(path) + " is no plain file");
  }
  return read_all(file.get(), path, limit);
}

}  // namespace sheaf::spool
