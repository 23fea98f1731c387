// new_root.h: replaces a process's root with one that holds a View and nothing else.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "exec/keeper/view.h"

namespace sheaf::keeper {

struct RootPlan {
  std::string mount_point;  // Any folder, on which the root is put together.
  uid_t uid = 0;            // These two get a name.
  gid_t gid = 0;
  std::optional<std::int64_t> shared_memory_mib;
};

// The process must have mount and pid namespaces of its own. Fails with ErrorCode::not_found if
// something to be shown is missing.
[[nodiscard]] Result<void> enter_new_root(const View& view, const RootPlan& plan);

}  // namespace sheaf::keeper
