// cargo.h: a task's inputs in brief, so that a site can tell how much of them it lacks.
#pragma once

#include "files/blobs.h"
#include "model/grid.h"

namespace sheaf::files {

[[nodiscard]] Cargo cargo_of(const Tree& tree);

// Files that are not named are taken to be there in the same proportion as those that are.
[[nodiscard]] std::int64_t cached_bytes(const Cargo& cargo, const Blobs& blobs);

}  // namespace sheaf::files
