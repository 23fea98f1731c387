// folder.h: a keeper's private folder, which holds the script, the node file and TMPDIR.
//
// The folder itself belongs to the keeper, so another user's job cannot put a link in place of
// anything in it. What is in it belongs to the job's user, and nobody else can read it.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/posix.h"
#include "exec/protocol.h"

namespace sheaf::keeper {

// A new file that is the account's.
[[nodiscard]] Result<void> write_for(const std::optional<Account>& account, const std::string& path,
                                     std::string_view bytes, mode_t mode);
[[nodiscard]] Result<void> give_to(const std::optional<Account>& account, const std::string& path);
// A Unix socket that only the account can reach. Accepting from it never waits.
[[nodiscard]] Result<Fd> listen_as(const std::optional<Account>& account, const std::string& path);

class Folder {
 public:
  // Removes whatever a keeper that died left under this name, and makes nothing yet.
  Folder(const std::string& scratch, const std::string& name);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  // Makes what the attempt needs, with an empty TMPDIR.
  [[nodiscard]] Result<void> prepare(const Setup& setup, const Invocation& invocation);

  // If the attempt left TMPDIR as it found it, renames it for the next: on a disk, that takes a
  // tenth of the time of removing a folder and making another. Says whether it did.
  [[nodiscard]] bool recycle_tmp();

  // Leaves TMPDIR as it is, for the next step of the same attempt.
  void keep_tmp() { tmp_is_ready_ = true; }
  void remove_tmp();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string kit() const { return path_ + "/kit"; }
  [[nodiscard]] std::string socket() const { return path_ + "/socket"; }
  [[nodiscard]] std::string script() const { return path_ + "/script"; }
  [[nodiscard]] std::string node_file() const { return path_ + "/nodes"; }
  [[nodiscard]] std::string tmp() const { return path_ + "/tmp" + std::to_string(tmp_number_); }

 private:
  [[nodiscard]] bool script_is_intact() const;

  std::string path_;
  std::uint64_t tmp_number_ = 0;  // A new name each time, in case a mount pins the last one.
  bool tmp_is_ready_ = false;
  struct stat script_as_written_{};
};

// The paths of a Folder's files, as an attempt or a step sees them.
struct Places {
  std::string script;
  std::string node_file;
  std::string tmp;
  std::string kit;
  std::string socket;
};
[[nodiscard]] Places places_of(const Folder& folder, const std::optional<Sandbox>& sandbox);
// That of this program.
[[nodiscard]] std::string keeper_place(const std::optional<Sandbox>& sandbox);

}  // namespace sheaf::keeper
