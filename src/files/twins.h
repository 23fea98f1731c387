// twins.h: takes second copies of files while they arrive. A twin that fails is simply dropped.
#pragma once

#include "base/posix.h"
#include "model/tree.h"

namespace sheaf::files {

class Twins {
 public:
  virtual ~Twins() = default;
  // Gives an empty file, or none if no twin is wanted. `original` is empty too.
  [[nodiscard]] virtual Fd open(const Entry& entry, int original) = 0;
  // It is whole, and its hash was right.
  virtual void keep(const Entry& entry, Fd twin) = 0;
};

}  // namespace sheaf::files
