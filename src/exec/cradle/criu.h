// criu.h: CRIU's commands, for the cradle's pid 1 to run. An error is in CRIU's words.
#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

#include "base/result.h"

namespace sheaf::keeper {

// CRIU's names for the output and the error output, which were opened outside the sandbox.
using StreamNames = std::array<std::string, 2>;
[[nodiscard]] StreamNames own_stream_names();

class Criu {
 public:
  Criu(std::string program, std::string images)
      : program_(std::move(program)), images_(std::move(images)) {}

  [[nodiscard]] Result<void> check() const;
  // Both leave the processes stopped. The restored ones get our streams in place of those named.
  [[nodiscard]] Result<void> dump(pid_t root) const;
  [[nodiscard]] Result<void> restore(const StreamNames& streams) const;

 private:
  [[nodiscard]] Result<void> run(std::vector<std::string> words) const;

  std::string program_;
  std::string images_;
};

}  // namespace sheaf::keeper
