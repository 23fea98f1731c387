// terminal.h: lends the user's terminal to a job.
#pragma once

#include <termios.h>

#include <cstdint>
#include <optional>

namespace sheaf::cli {

// While it lasts, every key goes to the job as it is typed.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

 private:
  std::optional<termios> before_;
};

// As a frame gives it.
[[nodiscard]] std::int64_t window_size();

}  // namespace sheaf::cli
