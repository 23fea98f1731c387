// file_views.h: the JSON about stored files and logs. Fields may be added, never changed.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace sheaf {

// The Error::field of a refusal because a job's inputs are not at the site.
inline constexpr std::string_view kInputsField = "inputs";
// The Error::field of a log that cannot be read for now, because its node is down.
inline constexpr std::string_view kNodeField = "node";

// What a site keeps for one user.
struct StorageView {
  std::int64_t used_bytes = 0;
  std::int64_t quota_bytes = 0;
  Seconds keep{};  // After a job has ended.
};
BOOST_DESCRIBE_STRUCT(StorageView, (), (used_bytes, quota_bytes, keep))

// Part of a log, from the offset that was asked for.
struct LogSlice {
  std::string bytes;
  std::int64_t size_bytes = 0;  // Of the whole log.
};
BOOST_DESCRIBE_STRUCT(LogSlice, (), (bytes, size_bytes))

// What the nodes of a job's running tasks have just sent to the site.
struct SnapshotReceipt {
  std::int64_t tasks = 0;
  std::vector<std::string> notes;  // About tasks whose results could not be had.
};
BOOST_DESCRIBE_STRUCT(SnapshotReceipt, (), (tasks, notes))

// What `sheaf fetch` did.
struct Fetched {
  std::string directory;
  std::int64_t files = 0;  // That were written.
  std::int64_t size_bytes = 0;
  std::int64_t unchanged = 0;
};
BOOST_DESCRIBE_STRUCT(Fetched, (), (directory, files, size_bytes, unchanged))

}  // namespace sheaf
