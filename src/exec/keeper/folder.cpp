#include "exec/keeper/folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <tuple>
#include <utility>

#include "base/process.h"
#include "base/text.h"
#include "exec/tree_walk.h"

namespace sheaf::keeper {

Result<void> give_to(const std::optional<Account>& account, const std::string& path) {
  if (!account || lchown(path.c_str(), account->uid, account->gid) == 0) return {};
  return os_error("cannot change the owner of " + printable(path));
}

Result<void> write_for(const std::optional<Account>& account, const std::string& path,
                       std::string_view bytes, mode_t mode) {
  unlink(path.c_str());
  const Fd file = SHEAF_TRY(open_file(path, O_WRONLY | O_CREAT | O_EXCL, mode));
  SHEAF_TRY(write_all(file.get(), bytes, path));
  return give_to(account, path);
}

Result<Fd> listen_as(const std::optional<Account>& account, const std::string& path) {
  Fd listener = SHEAF_TRY(listen_unix(path, 0600));
  fcntl(listener.get(), F_SETFL, O_NONBLOCK);
  SHEAF_TRY(give_to(account, path));
  return listener;
}

Folder::Folder(const std::string& scratch, const std::string& name) : path_(scratch + "/" + name) {
  remove_tree(path_);
}

Folder::~Folder() { remove_tree(path_); }

Result<void> Folder::prepare(const Setup& setup, const Invocation& invocation) {
  if (mkdir(path_.c_str(), setup.account ? 0711 : 0700) != 0 && errno != EEXIST) {
    return os_error("cannot make " + printable(path_));
  }
  if (!invocation.interpreter.empty() && !script_is_intact()) {
    SHEAF_TRY(write_for(setup.account, script(), setup.payload.script, 0500));
    lstat(script().c_str(), &script_as_written_);
  }
  if (!invocation.node_file_variables.empty()) {
    std::string lines;
    for (const std::string& line : invocation.node_file_lines) lines.append(line).append("\n");
    SHEAF_TRY(write_for(setup.account, node_file(), lines, 0400));
  }
  if (std::exchange(tmp_is_ready_, false)) return {};
  ++tmp_number_;
  if (mkdir(tmp().c_str(), S_IRWXU) != 0) return os_error("cannot make " + printable(tmp()));
  return give_to(setup.account, tmp());
}

bool Folder::recycle_tmp() {
  const std::string used = tmp();
  struct stat folder{};
  std::error_code error;
  if (lstat(used.c_str(), &folder) != 0 || folder.st_mode != (S_IFDIR | S_IRWXU) ||
      !std::filesystem::is_empty(used, error)) {
    return false;
  }
  ++tmp_number_;
  tmp_is_ready_ = rename(used.c_str(), tmp().c_str()) == 0;
  if (!tmp_is_ready_) --tmp_number_;
  return tmp_is_ready_;
}

void Folder::remove_tmp() {
  remove_tree(tmp());
  tmp_is_ready_ = false;
}

// An earlier task may have changed or removed its own script.
bool Folder::script_is_intact() const {
  const auto marks = [](const struct stat& file) {
    return std::tuple(file.st_ino, file.st_mode, file.st_size, file.st_ctim.tv_sec,
                      file.st_ctim.tv_nsec);
  };
  struct stat now{};
  return lstat(script().c_str(), &now) == 0 && marks(now) == marks(script_as_written_);
}

Places places_of(const Folder& folder, const std::optional<Sandbox>& sandbox) {
  if (!sandbox || !sandbox->has_own_root()) {
    return {folder.script(), folder.node_file(), folder.tmp(), folder.kit(), folder.socket()};
  }
  return {std::string(kScriptPlace), std::string(kNodeFilePlace), std::string(kTmpPlace),
          std::string(kKitPlace), std::string(kSocketPlace)};
}

std::string keeper_place(const std::optional<Sandbox>& sandbox) {
  return sandbox && sandbox->has_own_root() ? std::string(kKeeperPlace)
                                            : sibling_program("sheaf-keeper");
}

}  // namespace sheaf::keeper
