// folder.h: a keeper's private folder, which holds the script, the node file and TMPDIR.
//
// The folder itself belongs to the keeper, so another user's job cannot put a link in place of
// anything in it. What is in it belongs to the job's user, and nobody else can read it.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>

#include "exec/protocol.h"

namespace sheaf::keeper {

class Folder {
 public:
  // Only names it. It may be there already, left by a keeper that died.
  Folder(const std::string& scratch, const std::string& name) : path_(scratch + "/" + name) {}
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  // Makes what the attempt needs, with an empty TMPDIR.
  [[nodiscard]] Result<void> prepare(const Setup& setup, const Invocation& invocation);

  [[nodiscard]] std::string script() const { return path_ + "/script"; }
  [[nodiscard]] std::string node_file() const { return path_ + "/nodes"; }
  [[nodiscard]] const std::string& tmp() const { return tmp_; }

 private:
  [[nodiscard]] bool script_is_intact() const;

  std::string path_;
  std::string tmp_;
  std::uint64_t attempts_ = 0;
  struct stat script_as_written_{};
};

}  // namespace sheaf::keeper
