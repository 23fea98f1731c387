// catalogue.h: a stored tree, read once and indexed, so that a task's part of it costs no more than
// that part. A sweep's tree has an entry for each of its tasks.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "files/blobs.h"

namespace sheaf::files {

// A tree's files by their digests. It points into the tree.
using FileIndex = std::unordered_map<std::string_view, const Entry*>;
[[nodiscard]] FileIndex index_of(const Tree& tree);

class Catalogue {
 public:
  Catalogue(Digest name, std::string manifest, Tree tree);
  Catalogue(const Catalogue&) = delete;
  Catalogue& operator=(const Catalogue&) = delete;

  [[nodiscard]] const Digest& name() const { return name_; }
  // As it was stored, with any fields that this version does not know.
  [[nodiscard]] const std::string& manifest() const { return manifest_; }
  [[nodiscard]] const FileIndex& files() const { return files_; }

  // What that task gets, or with none, all of it.
  [[nodiscard]] Tree part_for(std::optional<TaskIndex> task) const;
  // The most that one task needs of a cache. It leaves out what many tasks share, but not all.
  [[nodiscard]] std::int64_t largest_part_bytes() const;

 private:
  Digest name_;
  std::string manifest_;
  Tree tree_;
  FileIndex files_;
  std::vector<const Entry*> common_;  // For all tasks, or for too many to list.
  std::map<TaskIndex, std::vector<const Entry*>> own_;
};

// Remembers the last few that it has read. Any thread may call it.
class Catalogues {
 public:
  // The error is `not_found` if these blobs do not have it.
  [[nodiscard]] Result<std::shared_ptr<const Catalogue>> read(const Blobs& blobs,
                                                              const Digest& name);
  void forget();

 private:
  std::mutex mutex_;
  std::deque<std::shared_ptr<const Catalogue>> recent_;
};

}  // namespace sheaf::files
