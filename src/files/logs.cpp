#include "files/logs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "files/beneath.h"
#include "model/link.h"

namespace sheaf::files {
namespace {

constexpr Duration kFileClockSlack{20};

}  // namespace

Result<LogSlice> slice_of(int file, std::string_view name, std::int64_t offset) {
  struct stat status{};
  if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return LogSlice{};
  LogSlice slice{.size_bytes = status.st_size};
  if (offset < 0 || offset >= slice.size_bytes) return slice;
  const std::int64_t end = std::min(slice.size_bytes, offset + link::kLargestLogPiece);
  SHEAF_TRY(read_blocks(file, name, offset, end, [&](std::string_view block) -> Result<void> {
    slice.bytes += block;
    return {};
  }));
  return slice;
}

Result<LogSlice> read_log(const LogQuestion& question) {
  // Without blocking, in case it is a FIFO.
  const auto file = open_file(question.path, O_RDONLY | O_NONBLOCK);
  const auto& since = question.running_since;
  if (!file && file.error().code == ErrorCode::not_found && since) return LogSlice{};
  if (!file) return fail(file.error());
  struct stat status{};
  if (since && fstat(file->get(), &status) == 0 &&
      write_time_of(status) + kFileClockSlack < *since) {
    return LogSlice{};
  }
  return slice_of(file->get(), question.path, question.offset);
}

}  // namespace sheaf::files
