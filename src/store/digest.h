// digest.h: the hash by which scripts and environments are stored once.
#pragma once

#include <string>
#include <string_view>

namespace sheaf::store {

// 32 bytes, not text.
[[nodiscard]] std::string sha256(std::string_view bytes);

}  // namespace sheaf::store
