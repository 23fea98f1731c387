// keepsake.h: files that a step has left in one task's directory, kept in the cache for others.
#pragma once

#include <string>

#include "files/parcel.h"
#include "porter/cache.h"

namespace sheaf::porter {

// Copies the parcel's files into the product, but for those in `inputs`, and seals it.
[[nodiscard]] Result<void> keep(Cache& cache, Product& product, const std::string& key,
                                const files::Parcel& made, const Tree& inputs);

// What was kept. The same inputs must be in the cache.
[[nodiscard]] Result<files::Parcel> recall(const Cache& cache, const Product& product);

}  // namespace sheaf::porter
