#include "engines/premises.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/posix.h"
#include "base/process.h"
#include "base/sha256.h"
#include "base/text.h"
#include "exec/tree_walk.h"

namespace sheaf::engines {
namespace {

namespace fs = std::filesystem;

// Whoever owns one of these folders could replace the programs that everybody's jobs run.
Result<void> make_own(const std::string& path, mode_t mode) {
  SHEAF_TRY(make_folder(path, mode));
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return os_error("cannot use " + printable(path));
  if (facts.st_uid != geteuid()) {
    return fail(ErrorCode::forbidden, printable(path) + " does not belong to the site's account",
                "give it to that account, or choose another `spool` for the engine");
  }
  if (chmod(path.c_str(), mode) != 0) return os_error("cannot use " + printable(path));
  return {};
}

Result<std::string> install_programs(const std::string& folder) {
  const std::string daemon = SHEAF_TRY(read_file("/proc/self/exe"));
  const std::string keeper = SHEAF_TRY(read_file(sibling_program("sheaf-keeper")));
  const std::string client = SHEAF_TRY(read_file(sibling_program("sheaf")));
  std::string own = folder + "/" + sha256_hex(daemon + keeper + client).substr(0, 12);
  SHEAF_TRY(make_own(own, 0755));
  for (const auto& [name, bytes] :
       {std::pair("/sheafd", &daemon), {"/sheaf-keeper", &keeper}, {"/sheaf", &client}}) {
    const std::string path = own + name;
    if (access(path.c_str(), F_OK) != 0) SHEAF_TRY(replace_file(path, *bytes));
    if (chmod(path.c_str(), 0755) != 0) return os_error("cannot use " + printable(path));
  }
  return own;
}

}  // namespace

Result<Premises> open_premises(const std::string& spool, bool shared) {
  std::error_code error;
  SHEAF_TRY(make_folder(fs::path(spool).parent_path(), shared ? 0711 : 0700));
  SHEAF_TRY(make_own(spool, shared ? 0711 : 0700));
  SHEAF_TRY(make_own(spool + "/programs", 0755));
  SHEAF_TRY(make_own(jobs_folder(spool), shared ? 01733 : 0700));
  Premises premises{SHEAF_TRY(install_programs(spool + "/programs"))};

  for (const auto& account : fs::directory_iterator(jobs_folder(spool), error)) {
    struct stat facts{};
    if (lstat(account.path().c_str(), &facts) != 0 || !S_ISDIR(facts.st_mode)) continue;
    std::error_code closed;
    for (fs::directory_iterator at(account, closed), end; at != end; at.increment(closed)) {
      premises.leftovers.push_back({at->path().filename(), facts.st_uid});
    }
  }
  // A job that waits in the engine names the programs of the version that submitted it.
  if (!premises.leftovers.empty() || error) return premises;
  for (const auto& entry : fs::directory_iterator(spool + "/programs", error)) {
    if (entry.path() != premises.programs) remove_tree(entry.path());
  }
  return premises;
}

}  // namespace sheaf::engines
