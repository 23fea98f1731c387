// ids.h: identifiers, each with a type of its own. A site never gives the same one out twice.
#pragma once

#include <cstdint>
#include <type_traits>

namespace sheaf {

enum class JobId : std::uint64_t {};
enum class AttemptId : std::uint64_t {};
enum class NodeId : std::uint32_t {};

// The index of a task in its array. A job that is no array has the one task 0.
using TaskIndex = std::uint32_t;

template <class Id>
  requires std::is_enum_v<Id>
[[nodiscard]] constexpr auto raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

}  // namespace sheaf
