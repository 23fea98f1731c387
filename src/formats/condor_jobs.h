// condor_jobs.h: gathers the commands and files of a submit file's jobs into one array.
//
// What all the jobs share goes into the program. What differs becomes a column of a sweep, whose
// tasks are numbered as $(Process) is.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/wishes.h"

namespace sheaf::condor {

// A command's value for one job. Its text is empty if the file does not have the command.
struct Said {
  std::string text;
  std::string place;  // "job.sub:3: output"
};

// The commands that may differ from one job to the next.
struct Job {
  Said executable, arguments, environment, initialdir, input, output, error;
  Said input_files, output_files, remaps;
};

// What the file says of all its jobs' files.
struct Habits {
  bool shared_files = false;  // should_transfer_files = NO
  bool transfer_executable = true;
  bool preserve_relative_paths = false;
};

class Jobs {
 public:
  explicit Jobs(Wishes& wishes) : wishes_(wishes) {}

  [[nodiscard]] Result<void> add(const Job& job, const Habits& habits);
  // Sets the array, the sweep, the command, the variables, the paths and the luggage.
  [[nodiscard]] Result<void> settle(const Habits& habits);

 private:
  // One value for each job.
  struct Slot {
    std::vector<std::string> values;
    std::string place;
  };

  void note(const std::string& slot, std::string value, const Said& said);
  [[nodiscard]] Result<void> add_input(const std::string& written, const std::string& folder,
                                       const Said& said, const Habits& habits, int& downloads);
  [[nodiscard]] Result<void> add_inputs(const Job& job, const std::string& folder,
                                        const Habits& habits);
  [[nodiscard]] Result<void> add_outputs(const Job& job, const std::string& folder,
                                         const Habits& habits);
  [[nodiscard]] std::string column(const std::string& name, const std::vector<std::string>& values);
  [[nodiscard]] Result<std::string> pattern_for(const std::string& slot, bool is_result = false);
  [[nodiscard]] Result<void> settle_directory(const Habits& habits);
  [[nodiscard]] Result<void> settle_command();
  [[nodiscard]] Result<void> settle_luggage();

  Wishes& wishes_;
  std::map<std::string, Slot, std::less<>> slots_;
  TaskIndex count_ = 0;
  std::int64_t bytes_ = 0;
  std::int64_t inputs_ = 0;
};

}  // namespace sheaf::condor
