// kit.h: the folder in which a job finds its host files, its topology and the commands of tools.h.
#pragma once

#include <map>
#include <string>

#include "exec/keeper/folder.h"
#include "exec/keeper/launcher.h"
#include "exec/roster.h"

namespace sheaf::keeper {

class Kit {
 public:
  Kit(const Setup& setup, const Folder& folder) : setup_(setup), folder_(folder) {}

  // For a program that has yet to begin. It is alone until it has a roster.
  void seat(const Start& program);
  [[nodiscard]] Result<void> set_roster(Roster roster);
  [[nodiscard]] const Layout& layout() const { return layout_; }

  // Writes what the step needs, if anything, and says how it is to find that.
  [[nodiscard]] Result<void> prepare(const Start& start, Fittings& fittings);

  // Whether the files hold the keys. Otherwise only the door gives them out.
  [[nodiscard]] bool is_private() const { return is_private_; }
  [[nodiscard]] const Fd& falls() const { return falls_; }

 private:
  [[nodiscard]] Result<void> make(const std::string& keeper);
  [[nodiscard]] Result<void> write_files();

  const Setup& setup_;
  const Folder& folder_;
  Seat seat_;
  Layout layout_;
  std::string topology_;
  bool is_private_ = false;
  std::map<std::string, std::string> written_;  // The next task needs most of it unchanged.
  Fd falls_;
};

}  // namespace sheaf::keeper
