#include "cli/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/size.h"
#include "cli/output.h"

namespace sheaf::cli {
namespace {

constexpr std::int64_t kBarWidth = 20;
constexpr std::int64_t kWorthShowing = 8 * kMiB;
constexpr Duration kRedrawPause{100};

}  // namespace

void draw_bar(std::string_view title, std::int64_t done, std::int64_t total,
              std::string_view detail) {
  winsize window{.ws_col = 80};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  const std::string bar(static_cast<std::size_t>(kBarWidth * std::min(done, total) / total), '#');
  std::string line = fmt::format("{} [{:.<{}}] {}", title, bar, kBarWidth, detail);
  // A line that wraps cannot be drawn over.
  if (window.ws_col > 0) line.resize(std::min<std::size_t>(line.size(), window.ws_col - 1U));
  fmt::print(stderr, "\r{}\033[K", line);
}

TransferBar::~TransferBar() {
  if (!drawn_) return;
  draw();
  std::ignore = std::fputc('\n', stderr);
}

files::Progress TransferBar::progress() {
  if (!is_chatty()) return {};
  return [this](std::int64_t done, std::int64_t total) -> Result<void> {
    if (total < kWorthShowing) return {};
    done_bytes_ = done;
    total_bytes_ = total;
    if (!drawn_ || Clock::now() >= *drawn_ + kRedrawPause) draw();
    return {};
  };
}

void TransferBar::draw() {
  drawn_ = Clock::now();
  draw_bar(title_, done_bytes_, total_bytes_,
           bytes_in_words(done_bytes_) + " of " + bytes_in_words(total_bytes_));
}

}  // namespace sheaf::cli
