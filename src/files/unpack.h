// unpack.h: writes a tree beneath an open folder.
//
// It never writes through a link that is there already: one in the place of a folder is refused,
// and one in the place of a file is replaced. Each file appears whole or not at all, and one that
// is right already is left alone. Files are copies or reflinks, so nothing can write to their
// source.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>

#include "files/parcel.h"

namespace sheaf::files {

struct Owner {
  uid_t uid = 0;
  gid_t gid = 0;
};

struct UnpackOptions {
  std::optional<Owner> owner;  // Of all that it makes. Modes follow the process's umask.
  bool durable = false;        // Everything is on the disk when it returns.
  Progress progress;
  std::set<std::string> private_files;  // Paths that only their owner may read, whatever the umask.
};

// Checks the tree first. If its entries name tasks, pick one with Catalogue::part_for().
[[nodiscard]] Result<void> unpack(const Parcel& parcel, int folder,
                                  const UnpackOptions& options = {});

}  // namespace sheaf::files
