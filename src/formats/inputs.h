// inputs.h: the submitter's files that a portable job takes, and which of its tasks get each.
//
// Whatever is in the list exists and can be read, and no task gets two files in one place.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/draft.h"

namespace sheaf {

// One task of an array, or else all of the job.
using ForTask = std::optional<TaskIndex>;

struct WantedFile {
  std::string written;  // As the user named it.
  std::string base;     // Where that starts, if it is relative.
  std::string path;     // In the job's directory.
  ForTask task;
  bool executable = false;
};

class Inputs {
 public:
  // A missing file is refused with the nearest name.
  [[nodiscard]] Result<void> add(const WantedFile& file);
  // Keeps the place for a file that the node downloads.
  [[nodiscard]] Result<void> reserve(const std::string& path, ForTask task, const std::string& url);

  // What these tasks all get becomes the whole job's.
  void share_if_for(const IndexSet& tasks);

  // The file or URL that the task finds at this path, by itself or in a folder.
  [[nodiscard]] std::optional<std::string> source_of(const std::string& path, ForTask task) const;

  [[nodiscard]] std::vector<LocalInput> list() const;

 private:
  [[nodiscard]] Result<void> claim(const std::string& path, ForTask task,
                                   const std::string& source);

  std::map<std::pair<std::string, std::string>, LocalInput> files_;  // By path and source.
  std::multimap<std::pair<std::string, ForTask>, std::string> sources_;
};

}  // namespace sheaf
