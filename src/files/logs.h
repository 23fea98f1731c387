// logs.h: reads a job's log a slice at a time, while it may still be growing.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>

#include "base/result.h"
#include "model/file_views.h"

namespace sheaf::files {

// Anything but a regular file reads as empty.
[[nodiscard]] Result<LogSlice> slice_of(int file, std::string_view name, std::int64_t offset);

// The log of a job that runs in place.
struct LogQuestion {
  std::string path;
  std::int64_t offset = 0;
  // Of a task that has not ended. Until it has made or emptied its file, that reads as empty.
  std::optional<Instant> running_since;
};
BOOST_DESCRIBE_STRUCT(LogQuestion, (), (path, offset, running_since))

[[nodiscard]] Result<LogSlice> read_log(const LogQuestion& question);

}  // namespace sheaf::files
