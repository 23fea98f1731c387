// task_files.h: the files of a TES task, which lie beneath one folder at their containers' paths.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "exec/sandbox.h"
#include "model/tes.h"

namespace sheaf::keeper {

// Whether an executor's stream goes to a file of the task's.
[[nodiscard]] inline bool is_file_stream(const std::string& path) {
  return !path.empty() && !path.starts_with("/dev/");
}

class TaskFiles {
 public:
  // The task must outlast this.
  TaskFiles(const tes::Task& task, const std::string& directory, bool is_portable);

  // Brings the inputs, makes room for the rest, and gives what each container is to mount.
  [[nodiscard]] Result<std::vector<Mount>> lay_out() const;
  // The node's path for it. Links are followed as a container would, and never leave the files.
  [[nodiscard]] std::string outside(const std::string& path) const;
  // Hands on all that it can, lists those in the log, and gives the first trouble.
  [[nodiscard]] Result<void> hand_on_outputs(tes::Log& log) const;

 private:
  [[nodiscard]] Result<void> bring(const tes::Input& input) const;
  // Each file's path in the containers, and that beneath the output's URL.
  using Found = std::vector<std::pair<std::string, std::string>>;
  [[nodiscard]] Result<Found> find(const tes::Output& output) const;
  [[nodiscard]] Result<void> walk(const std::string& folder, std::vector<std::string>& open,
                                  std::vector<std::string>& files) const;
  [[nodiscard]] Result<void> hand_on_output(std::size_t at, tes::Log& log) const;
  [[nodiscard]] Result<void> hand_on(const std::string& file, const std::string& url) const;

  const tes::Task& task_;
  std::filesystem::path directory_;
  std::string root_;
  bool is_portable_;
};

}  // namespace sheaf::keeper
