// json.h: described structs to and from JSON text.
//
// A member's name is its key; a duration's key also gets its unit (`time` becomes `time_s`).
// Unknown keys are ignored and missing ones keep their defaults, so old and new programs can talk.
// Strings are bytes, and pass through even when they are not UTF-8.
//
// Only declarations are here, to keep builds short: one source file includes json_codec.h and names
// each type with SHEAF_JSON.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf {

// Always one line.
template <class T>
[[nodiscard]] std::string to_json(const T& value);

// Without the members that are empty or zero, and would be so by default. See SHEAF_SPARSE_JSON.
template <class T>
[[nodiscard]] std::string to_sparse_json(const T& value);

template <class T>
[[nodiscard]] Result<T> from_json(std::string_view text);

}  // namespace sheaf
