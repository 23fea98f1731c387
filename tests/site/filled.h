// filled.h: a value of any described type in which no member has its default.
#pragma once

#include <boost/core/demangle.hpp>
#include <map>
#include <set>

#include "base/json_codec.h"

namespace sheaf {

// The names of each enumeration that has been met on the way.
using Vocabulary = std::map<std::string, std::set<std::string>>;

template <class T>
void fill(T& value, Vocabulary& words) {
  using codec::kIs;
  if constexpr (std::is_same_v<T, bool>) {
    value = !value;
  } else if constexpr (std::is_arithmetic_v<T>) {
    value += 7;
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = "text";
  } else if constexpr (boost::describe::has_describe_enumerators<T>::value) {
    const std::string type = boost::core::demangle(typeid(T).name());
    const T usual = value;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>([&](auto it) {
      words[type.substr(type.rfind(':') + 1)].insert(it.name);
      if (it.value != usual) value = it.value;
    });
  } else if constexpr (std::is_enum_v<T>) {
    value = T{7};
  } else if constexpr (std::is_same_v<T, Instant>) {
    value = Instant{std::chrono::hours{500'000}};
  } else if constexpr (kIs<T, std::chrono::duration>) {
    value += T{7};
  } else if constexpr (codec::Textual<T>) {
    value = T::parse("7").value();
  } else if constexpr (kIs<T, std::optional>) {
    fill(value.emplace(), words);
  } else if constexpr (kIs<T, std::vector>) {
    fill(value.emplace_back(), words);
  } else if constexpr (kIs<T, std::map>) {
    fill(value["key"], words);
  } else if constexpr (kIs<T, std::variant>) {
    std::visit([&](auto& it) { fill(it, words); }, value);
  } else {
    boost::mp11::mp_for_each<codec::Members<T>>(
        [&](auto member) { fill(value.*member.pointer, words); });
  }
}

}  // namespace sheaf
