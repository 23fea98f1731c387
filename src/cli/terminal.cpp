#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace sheaf::cli {

RawTerminal::RawTerminal() {
  termios modes{};
  if (tcgetattr(STDIN_FILENO, &modes) != 0) return;
  before_ = modes;
  cfmakeraw(&modes);
  tcsetattr(STDIN_FILENO, TCSADRAIN, &modes);
}

RawTerminal::~RawTerminal() {
  if (before_) tcsetattr(STDIN_FILENO, TCSADRAIN, &*before_);
}

std::int64_t window_size() {
  winsize window{.ws_row = 24, .ws_col = 80};
  for (const int stream : {STDERR_FILENO, STDOUT_FILENO, STDIN_FILENO})
    ioctl(stream, TIOCGWINSZ, &window);
  return std::int64_t{window.ws_row} << 16 | window.ws_col;
}

}  // namespace sheaf::cli
