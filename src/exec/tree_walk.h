// tree_walk.h: measures or removes a folder that a job has filled, a little at a time.
//
// The tree is not trusted and may be changing. The walk follows no symbolic link, enters no mount,
// and holds one folder open however deep it goes. What cannot be read or removed is passed over.
#pragma once

#include <dirent.h>

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

namespace sheaf {

class TreeWalk {
 public:
  // Removing changes modes by name, so nothing else may be at work in the tree.
  enum class Purpose : std::uint8_t { measure, remove };

  TreeWalk(std::string path, Purpose purpose);

  // Does a few milliseconds of work. Returns whether the walk is over.
  bool advance();

  // The disk space taken by what has been seen so far inside the folder.
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  struct Level {
    std::string name;
    std::uint64_t inode = 0;
    bool listed = false;
    std::vector<std::string> subfolders;  // Still to be entered.
  };
  struct Close {
    void operator()(DIR* folder) const { closedir(folder); }
  };

  void visit_next();
  void enter(int parent, std::string name);
  void leave();

  bool removing_;
  std::uint64_t device_ = 0;
  std::vector<Level> levels_;
  std::unique_ptr<DIR, Close> folder_;  // The last level's.
  std::unordered_set<std::uint64_t> counted_;
  std::int64_t bytes_ = 0;
};

void remove_tree(const std::string& path);

}  // namespace sheaf
