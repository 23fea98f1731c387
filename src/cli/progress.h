// progress.h: a line on a terminal that shows how far some work has got.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "files/parcel.h"

namespace sheaf::cli {

// Draws "title [###...] detail" over the last such line.
void draw_bar(std::string_view title, std::int64_t done, std::int64_t total,
              std::string_view detail);

// For bytes. It shows nothing for a few, or unless stderr is a terminal.
class TransferBar {
 public:
  explicit TransferBar(std::string title) : title_(std::move(title)) {}
  TransferBar(const TransferBar&) = delete;
  TransferBar& operator=(const TransferBar&) = delete;
  ~TransferBar();

  // Good for as long as the bar is.
  [[nodiscard]] files::Progress progress();

 private:
  using Clock = std::chrono::steady_clock;
  void draw();

  std::string title_;
  std::int64_t done_bytes_ = 0;
  std::int64_t total_bytes_ = 0;
  std::optional<Clock::time_point> drawn_;
};

}  // namespace sheaf::cli
