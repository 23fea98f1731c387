#include "exec/cradle/criu.h"

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"
#include "exec/kernel_files.h"

namespace sheaf::keeper {
namespace {

constexpr int kFirstLentFd = STDERR_FILENO + 1;

// Lets a program that we run keep these, which count only in the cradle's own namespaces.
Result<void> pass_on_rights() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  syscall(SYS_capget, &header, sets.data());
  for (auto& set : sets) set.inheritable = set.permitted;
  syscall(SYS_capset, &header, sets.data());
  for (const int right : {CAP_CHECKPOINT_RESTORE, CAP_SYS_PTRACE}) {
    if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, right, 0, 0) != 0)
      return os_error("cannot give CRIU its rights");
  }
  return {};
}

// The first error is the cause, and the others follow from it.
std::string complaint_in(std::string_view log) {
  for (const std::string_view line : split(log, '\n')) {
    const std::size_t error = line.find("Error (");
    const std::size_t text = line.find("): ", error);
    if (text != std::string_view::npos) return printable(line.substr(text + 3));
  }
  return printable(split(trim(log), '\n').front());
}

}  // namespace

StreamNames own_stream_names() {
  const auto name = [](int stream) {
    struct stat file{};
    fstat(stream, &file);
    const auto mount = field_of(text_of(fmt::format("/proc/self/fdinfo/{}", stream)), "mnt_id");
    return fmt::format("file[{:x}:{:x}]", mount.value_or(0), file.st_ino);
  };
  return {name(STDOUT_FILENO), name(STDERR_FILENO)};
}

Result<void> Criu::check() const { return run({"check"}); }

Result<void> Criu::dump(pid_t root) const {
  const auto [output, errors] = own_stream_names();
  return run({"dump", "--tree", std::to_string(root), "--images-dir", images_, "--leave-stopped",
              "--external", output, "--external", errors, "--ghost-limit", "4G"});
}

Result<void> Criu::restore(const StreamNames& streams) const {
  // Files travel with no more of their mode than whether they are programs.
  std::vector<std::string> words{"restore",         "--images-dir",       images_,
                                 "--leave-stopped", "--restore-detached", "--skip-file-rwx-check"};
  for (int fd = kFirstLentFd; const std::string& name : streams)
    words.insert(words.end(), {"--inherit-fd", fmt::format("fd[{}]:{}", fd++, name)});
  return run(std::move(words));
}

Result<void> Criu::run(std::vector<std::string> words) const {
  SHEAF_TRY(pass_on_rights());
  words.insert(words.begin(), program_);
  words.insert(words.end(), {"--unprivileged", "--no-default-config", "--manage-cgroups=ignore",
                             "--file-locks", "-v1"});
  const Fd log = SHEAF_TRY(file_in_memory(""));
  const pid_t pid =
      SHEAF_TRY(spawn({std::move(words),
                       {-1, log.get(), log.get(), STDOUT_FILENO, STDERR_FILENO},
                       std::vector<std::string>{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}}));
  int status = 0;
  waitpid(pid, &status, 0);
  if (status == 0) return {};
  lseek(log.get(), 0, SEEK_SET);
  return invalid("CRIU says: " + complaint_in(read_all(log.get(), "CRIU's log").value_or("")));
}

}  // namespace sheaf::keeper
