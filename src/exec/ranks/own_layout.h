// own_layout.h: how a process of a job finds its attempt's nodes, by way of the keeper's kit.
#pragma once

#include <string>
#include <string_view>

#include "exec/roster.h"

namespace sheaf::keeper {

// In the kit, beside the host files.
inline constexpr std::string_view kLayoutFile = "/layout";
inline constexpr std::string_view kDoorFile = "/door";    // Gives the job's processes the keys.
inline constexpr std::string_view kFallsFile = "/falls";  // Takes "RANK STATUS" lines.

// The folder. Empty if the attempt has one CPU, and so needs none.
[[nodiscard]] std::string own_kit();

// Of the attempt that this process belongs to.
[[nodiscard]] Result<Layout> own_layout();
// With its keys, which only a process of the attempt gets.
[[nodiscard]] Result<Layout> own_layout_with_keys();

}  // namespace sheaf::keeper
