// schemas.h: JSON Schema for described structs, by the very rules with which they are written.
#pragma once

#include <boost/core/demangle.hpp>
#include <typeinfo>

#include "base/json_codec.h"

namespace sheaf::site {

namespace json = boost::json;

// Adds each struct to `known`, and refers to it there. No member is required, since a request may
// leave out any.
template <class T>
json::object schema_of(json::object& known) {
  namespace describe = boost::describe;
  using codec::kIs;
  json::object schema;
  if constexpr (std::is_same_v<T, bool>) {
    schema["type"] = "boolean";
  } else if constexpr (std::is_floating_point_v<T>) {
    schema["type"] = "number";
  } else if constexpr (describe::has_describe_enumerators<T>::value) {
    schema["type"] = "string";
    json::array& names = schema["enum"].emplace_array();
    boost::mp11::mp_for_each<describe::describe_enumerators<T>>(
        [&](auto it) { names.emplace_back(it.name); });
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T> ||
                       kIs<T, std::chrono::duration>) {
    schema["type"] = "integer";
  } else if constexpr (std::is_same_v<T, Instant>) {
    schema["type"] = "string";
    schema["format"] = "date-time";
  } else if constexpr (std::is_same_v<T, std::string> || codec::Textual<T>) {
    schema["type"] = "string";
  } else if constexpr (kIs<T, std::optional>) {
    json::array either{schema_of<typename T::value_type>(known), json::object{{"type", "null"}}};
    schema["anyOf"] = std::move(either);
  } else if constexpr (kIs<T, std::vector>) {
    schema["type"] = "array";
    schema["items"] = schema_of<typename T::value_type>(known);
  } else {
    const std::string full = boost::core::demangle(typeid(T).name());
    const std::string name = full.substr(full.rfind(':') + 1);
    schema["$ref"] = "#/components/schemas/" + name;
    if (known.contains(name)) return schema;
    json::object members;
    static const T sample{};
    boost::mp11::mp_for_each<codec::Members<T>>([&](auto member) {
      members[codec::key_of(member, sample.*member.pointer)] =
          schema_of<std::remove_cvref_t<decltype(sample.*member.pointer)>>(known);
    });
    json::object& whole = known[name].emplace_object();
    whole["type"] = "object";
    whole["properties"] = std::move(members);
  }
  return schema;
}

}  // namespace sheaf::site
