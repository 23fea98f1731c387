// parcel.h: a tree together with the way to its files' bytes.
#pragma once

#include <cstdint>
#include <functional>

#include "base/posix.h"
#include "model/tree.h"

namespace sheaf::files {

struct Parcel {
  Tree tree;
  // Opens a file that starts with the entry's bytes.
  std::function<Result<Fd>(const Entry&)> open;
};

// Told often, on the thread that does the work. An error stops that work, and is its result.
using Progress = std::function<Result<void>(std::int64_t done_bytes, std::int64_t total_bytes)>;

}  // namespace sheaf::files
