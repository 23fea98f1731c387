// The files of a spool that carry calls.
#include <fcntl.h>
#include <unistd.h>

#include "base/json_codec.h"
#include "base/posix.h"
#include "exec/spool.h"

namespace sheaf::spool {

void append_frames(const std::string& path, const std::vector<Frame>& frames) {
  std::string lines;
  for (const Frame& frame : frames) lines.append(to_json(frame)).push_back('\n');
  if (const Result<Fd> file =
          open_file(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK))
    std::ignore = write_all(file->get(), lines, path);
}

std::vector<Frame> read_frames(const std::string& path, std::int64_t& offset) {
  const Result<Fd> file = open_file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  const std::int64_t size = file ? std::max<off_t>(lseek(file->get(), 0, SEEK_END), 0) : 0;
  if (offset < 0) offset = size;
  if (size <= offset) return {};
  std::string text(static_cast<std::size_t>(std::min(size - offset, kMiB)), '\0');
  if (pread(file->get(), text.data(), text.size(), offset) != std::ssize(text)) return {};
  // No frame is as long as what was read, so a line that is has been damaged.
  if (text.size() < kMiB || text.find('\n') != std::string::npos) text.erase(text.rfind('\n') + 1);
  offset += std::ssize(text);
  std::vector<Frame> frames;
  for (const std::string_view line : split(text, '\n')) {
    if (Result<Frame> frame = from_json<Frame>(line); frame && frame->is_call)
      frames.push_back(*std::move(frame));
  }
  return frames;
}

}  // namespace sheaf::spool
