// meter.h: counts the bytes of some work, and tells its Progress.
#pragma once

#include "files/parcel.h"

namespace sheaf::files {

struct Meter {
  Progress progress;
  std::int64_t total_bytes = 0;
  std::int64_t done_bytes = 0;

  // Adding nothing still gives the owner of the work a chance to stop it.
  [[nodiscard]] Result<void> add(std::int64_t bytes) {
    done_bytes += bytes;
    return progress ? progress(done_bytes, total_bytes) : Result<void>();
  }
};

[[nodiscard]] inline std::int64_t bytes_in(const Tree& tree) {
  std::int64_t sum = 0;
  for (const Entry& entry : tree.entries) {
    if (entry.kind == EntryKind::file) sum += entry.size_bytes;
  }
  return sum;
}

}  // namespace sheaf::files
