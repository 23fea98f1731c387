// images.h: reads --container.
#pragma once

#include <string_view>

#include "formats/wishes.h"

namespace sheaf {

[[nodiscard]] Result<void> set_container(Wishes& wishes, std::string_view value);

// Once it is known whether the job is portable, and before its inputs are settled.
[[nodiscard]] Result<void> settle_image(Wishes& wishes);

}  // namespace sheaf
