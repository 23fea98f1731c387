// enum.h: the names of described enumerations, as they appear in JSON and in the store.
#pragma once

#include <boost/describe.hpp>
#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace sheaf {

template <class Enum>
[[nodiscard]] std::string_view name_of(Enum value) {
  return boost::describe::enum_to_string(value, "");
}

template <class Enum>
[[nodiscard]] std::optional<Enum> named(std::string_view name) {
  Enum value{};
  if (!boost::describe::enum_from_string(std::string(name).c_str(), value)) return std::nullopt;
  return value;
}

}  // namespace sheaf
