// task_files.h: the files of a TES task, which lie beneath one folder at their containers' paths.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "exec/sandbox.h"
#include "model/tes.h"

namespace sheaf::keeper {

class TaskFiles {
 public:
  // The task must outlast this.
  TaskFiles(const tes::Task& task, const std::string& directory, bool is_portable);

  // Brings the inputs, makes room for the rest, and gives what each container is to mount.
  [[nodiscard]] Result<std::vector<Mount>> lay_out() const;
  [[nodiscard]] std::string outside(const std::string& path) const;
  [[nodiscard]] Result<std::vector<tes::OutputLog>> hand_on_outputs() const;

 private:
  [[nodiscard]] Result<void> bring(const tes::Input& input) const;
  // Each file's path in the containers, and that beneath the output's URL.
  using Found = std::vector<std::pair<std::string, std::string>>;
  [[nodiscard]] Result<Found> find(const tes::Output& output) const;
  [[nodiscard]] Result<void> hand_on(const std::string& file, const std::string& url) const;

  const tes::Task& task_;
  std::filesystem::path directory_;
  std::string root_;
  bool is_portable_;
};

}  // namespace sheaf::keeper
