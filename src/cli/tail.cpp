#include "cli/tail.h"

#include <fmt/core.h>

#include "cli/wait.h"
#include "files/logs.h"

namespace sheaf::cli {

Result<void> Tail::read_new(const LogFiles& task, bool errors, const Sink& sink) {
  const std::string& path = errors ? task.error : task.output;
  if (path.empty()) return {};
  // Each attempt of a portable task has logs of its own, which only grow. Those of one that resumes
  // begin with what has been shown, and go on to repeat what was lost since its checkpoint.
  const auto key_of = [&](int attempt) {
    return fmt::format("{} {} {}", task.id.text(), attempt, errors);
  };
  const auto [entry, is_new] = shown_.try_emplace(task.portable ? key_of(task.attempt) : path);
  std::int64_t& shown = entry->second;
  for (int before = task.attempt - 1; is_new && task.resumed && shown == 0 && before > 0;
       --before) {
    if (const auto found = shown_.find(key_of(before)); found != shown_.end())
      shown = found->second;
  }
  // A job may write faster than this reads, so what comes after the first look waits for the next.
  for (std::optional<std::int64_t> end; !end || shown < *end;) {
    const LogSlice slice = SHEAF_TRY(read(task, errors, shown));
    if (!end) end = slice.size_bytes;
    if (slice.size_bytes < shown && !task.portable) {
      shown = 0;
    } else if (slice.bytes.empty()) {
      break;
    }
    SHEAF_TRY(sink(slice.bytes));
    shown += std::ssize(slice.bytes);
  }
  return {};
}

Result<LogSlice> Tail::read(const LogFiles& task, bool errors, std::int64_t offset) {
  const auto from_file = [&] {
    return files::read_log({errors ? task.error : task.output, offset,
                            has_ended(task.state) ? std::nullopt : std::optional(task.start_time)});
  };
  if (!task.portable && !client_.is_remote()) return from_file();
  auto slice = client_.get<LogSlice>(
      job_path(task.id, "log"),
      {{"stream", errors ? "error" : "output"}, {"offset", std::to_string(offset)}},
      {.retry_for = kRestartAllowance});
  // The copy that was delivered outlasts the site's.
  if (!slice && slice.error().code == ErrorCode::not_found && !client_.is_remote()) {
    if (auto delivered = from_file()) return delivered;
  }
  return slice;
}

}  // namespace sheaf::cli
