// json_codec.h: the definitions behind json.h.
//
// A variant is an object whose "type" is the kType of its alternative. A class with text() and
// parse() is a string.
#pragma once

#include <fmt/core.h>

#include <array>
#include <boost/describe.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <boost/mp11.hpp>
#include <cmath>
#include <map>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "base/enum.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "base/time.h"

namespace sheaf::codec {

namespace json = boost::json;
namespace describe = boost::describe;

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

template <class T>
concept Textual = requires(const T& value) { T::parse(value.text()); };

template <class T>
using Members = describe::describe_members<T, describe::mod_public | describe::mod_inherited>;

template <class T>
constexpr std::string_view unit_of() {
  if constexpr (kIs<T, std::optional>) return unit_of<typename T::value_type>();
  if constexpr (std::is_same_v<T, Duration>) return "_ms";
  if constexpr (std::is_same_v<T, Seconds>) return "_s";
  return "";
}

template <class Descriptor, class Member>
std::string_view key_of(Descriptor described, const Member& /*member*/) {
  if constexpr (unit_of<Member>().empty()) {
    return described.name;
  } else {
    static const std::string key = std::string(described.name).append(unit_of<Member>());
    return key;
  }
}

// Holds the tree of a typical message, so that it needs no allocation.
class Arena {
 public:
  [[nodiscard]] json::storage_ptr storage() { return &resource_; }

 private:
  std::array<unsigned char, 8192> room_;
  json::monotonic_resource resource_{room_.data(), room_.size()};
};

template <class T>
void encode(const T& from, json::value& to) {
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    to = from;
  } else if constexpr (describe::has_describe_enumerators<T>::value) {
    to = name_of(from);
  } else if constexpr (std::is_enum_v<T>) {
    to = raw(from);
  } else if constexpr (std::is_same_v<T, Instant>) {
    to = to_rfc3339(from);
  } else if constexpr (kIs<T, std::chrono::duration>) {
    to = from.count();
  } else if constexpr (Textual<T>) {
    to = from.text();
  } else if constexpr (kIs<T, std::optional>) {
    if (from) encode(*from, to);
  } else if constexpr (kIs<T, std::vector>) {
    json::array& items = to.emplace_array();
    items.reserve(from.size());
    for (const auto& item : from) encode(item, items.emplace_back(nullptr));
  } else if constexpr (kIs<T, std::map>) {
    json::object& object = to.emplace_object();
    for (const auto& [key, item] : from) encode(item, object[key]);
  } else if constexpr (kIs<T, std::variant>) {
    std::visit(
        [&](const auto& alternative) {
          encode(alternative, to);
          to.as_object()["type"] = alternative.kType;
        },
        from);
  } else {
    json::object& object = to.emplace_object();
    object.reserve(boost::mp11::mp_size<Members<T>>::value + 1);
    boost::mp11::mp_for_each<Members<T>>([&](auto member) {
      encode(from.*member.pointer, object[key_of(member, from.*member.pointer)]);
    });
  }
}

template <class T>
bool is_blank(const T& value) {
  if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else if constexpr (kIs<T, std::optional>) {
    return !value;
  } else if constexpr (std::is_scalar_v<T> && !describe::has_describe_enumerators<T>::value) {
    return value == T{};
  } else {
    return false;
  }
}

// `fresh` is what decode() will start from.
template <class T>
void encode_sparsely(const T& from, const T& fresh, json::value& to) {
  if constexpr (describe::has_describe_members<T>::value && !Textual<T>) {
    json::object& object = to.emplace_object();
    object.reserve(boost::mp11::mp_size<Members<T>>::value);
    boost::mp11::mp_for_each<Members<T>>([&](auto member) {
      const auto& value = from.*member.pointer;
      if (is_blank(value) && is_blank(fresh.*member.pointer)) return;
      encode_sparsely(value, fresh.*member.pointer, object[key_of(member, value)]);
    });
  } else {
    encode(from, to);
  }
}

// Thrown inside this file only; the path grows as it unwinds.
struct Mismatch {
  std::string path;
  std::string problem;

  void lies_at(std::size_t index) { path.insert(0, fmt::format("[{}]", index)); }
};

template <class T>
const T& expect(const T* found, const char* what) {
  if (found == nullptr) throw Mismatch{.problem = fmt::format("expected {}", what)};
  return *found;
}

inline std::string_view string_in(const json::value& from) {
  const json::string& text = expect(from.if_string(), "a string");
  return {text.data(), text.size()};
}

template <class T>
T parsed(Result<T> result) {
  if (!result) throw Mismatch{.problem = result.error().message};
  return *std::move(result);
}

template <class T>
T number_in(const json::value& from) {
  json::error_code error;
  const T number = from.to_number<T>(error);
  // The parser reads 1e999 as infinity, which could not be written again.
  if (error || !std::isfinite(number)) throw Mismatch{.problem = "expected a number in range"};
  return number;
}

// `{},` is three bytes, and may stand for a struct of a thousand. What encode() writes, with every
// key, grows far less than this.
inline std::size_t room_for(std::string_view text) { return (16U << 20) + 16 * text.size(); }

// `room` is how many bytes the items of lists may still take.
template <class T>
void decode(const json::value& from, T& to, std::size_t& room) {
  if constexpr (std::is_same_v<T, bool>) {
    to = expect(from.if_bool(), "true or false");
  } else if constexpr (std::is_arithmetic_v<T>) {
    to = number_in<T>(from);
  } else if constexpr (std::is_same_v<T, std::string>) {
    to = string_in(from);
  } else if constexpr (describe::has_describe_enumerators<T>::value) {
    const auto value = named<T>(string_in(from));
    if (!value) throw Mismatch{.problem = "unknown value " + in_quotes(string_in(from))};
    to = *value;
  } else if constexpr (std::is_enum_v<T>) {
    to = T{number_in<std::underlying_type_t<T>>(from)};
  } else if constexpr (std::is_same_v<T, Instant>) {
    to = parsed(parse_rfc3339(string_in(from)));
  } else if constexpr (kIs<T, std::chrono::duration>) {
    to = T{number_in<typename T::rep>(from)};
  } else if constexpr (Textual<T>) {
    to = parsed(T::parse(string_in(from)));
  } else if constexpr (kIs<T, std::optional>) {
    to.reset();
    if (!from.is_null()) decode(from, to.emplace(), room);
  } else if constexpr (kIs<T, std::vector>) {
    const json::array& items = expect(from.if_array(), "an array");
    const std::size_t bytes = items.size() * sizeof(typename T::value_type);
    if (bytes > room) throw Mismatch{.problem = "the list has too many items"};
    room -= bytes;
    to.clear();
    to.reserve(items.size());
    try {
      for (const json::value& item : items) decode(item, to.emplace_back(), room);
    } catch (Mismatch& mismatch) {
      mismatch.lies_at(to.size() - 1);
      throw;
    }
  } else if constexpr (kIs<T, std::map>) {
    to.clear();
    for (const auto& entry : expect(from.if_object(), "an object"))
      decode(entry.value(), to[std::string(entry.key())], room);
  } else if constexpr (kIs<T, std::variant>) {
    const json::object& object = expect(from.if_object(), "an object");
    const std::string_view type = string_in(expect(object.if_contains("type"), "a type"));
    bool known = false;
    boost::mp11::mp_for_each<boost::mp11::mp_iota<boost::mp11::mp_size<T>>>([&](auto index) {
      if (type != std::variant_alternative_t<index, T>::kType) return;
      decode(from, to.template emplace<index>(), room);
      known = true;
    });
    if (!known) throw Mismatch{.problem = "unknown type " + in_quotes(type)};
  } else {
    const json::object& object = expect(from.if_object(), "an object");
    boost::mp11::mp_for_each<Members<T>>([&](auto member) {
      const std::string_view key = key_of(member, to.*member.pointer);
      try {
        if (const json::value* value = object.if_contains(key))
          decode(*value, to.*member.pointer, room);
      } catch (Mismatch& mismatch) {
        mismatch.path.insert(0, key).insert(0, ".");
        throw;
      }
    });
  }
}

}  // namespace sheaf::codec

namespace sheaf {

template <class T>
std::string to_json(const T& value) {
  codec::Arena arena;
  boost::json::value tree(arena.storage());
  codec::encode(value, tree);
  return boost::json::serialize(tree);
}

template <class T>
std::string to_sparse_json(const T& value) {
  codec::Arena arena;
  boost::json::value tree(arena.storage());
  codec::encode_sparsely(value, T{}, tree);
  return boost::json::serialize(tree);
}

template <class T>
Result<T> from_json(std::string_view text) {
  boost::json::error_code error;
  boost::json::parse_options options;
  options.allow_invalid_utf8 = true;
  codec::Arena arena;
  const boost::json::value tree = boost::json::parse(text, error, arena.storage(), options);
  if (error) return invalid("malformed JSON: " + error.message());
  T value{};
  try {
    std::size_t room = codec::room_for(text);
    codec::decode(tree, value, room);
  } catch (const codec::Mismatch& mismatch) {
    return invalid(fmt::format("JSON at ${}: {}", mismatch.path, mismatch.problem));
  }
  return value;
}

}  // namespace sheaf

#define SHEAF_JSON(...)                                                 \
  template std::string sheaf::to_json<__VA_ARGS__>(const __VA_ARGS__&); \
  template sheaf::Result<__VA_ARGS__> sheaf::from_json<__VA_ARGS__>(std::string_view)

#define SHEAF_SPARSE_JSON(...) \
  SHEAF_JSON(__VA_ARGS__);     \
  template std::string sheaf::to_sparse_json<__VA_ARGS__>(const __VA_ARGS__&)
