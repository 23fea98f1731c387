// text.h: small operations on byte strings. Letter case means ASCII case.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sheaf {

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower(std::string_view text);
[[nodiscard]] std::string upper(std::string_view text);

// Keeps empty parts, so the result always has at least one.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::string join(std::span<const std::string> parts, std::string_view separator);

// Replaces each byte that is no part of a UTF-8 character with U+FFFD.
[[nodiscard]] std::string as_utf8(std::string_view text);

// A user's text made safe for a terminal or a log: control characters are spelled out.
[[nodiscard]] std::string printable(std::string_view text);

// A user's text inside a message: printable, in quotes, and cut short when long.
[[nodiscard]] std::string in_quotes(std::string_view text);

// "1 task", "2 tasks"
[[nodiscard]] std::string counted(std::int64_t count, std::string_view noun);

// The candidate that `word` is most likely a slip for, if any is close.
[[nodiscard]] std::optional<std::string_view> nearest(std::string_view word,
                                                      std::span<const std::string_view> candidates);

// The whole of `text` as a decimal integer that fits T.
template <class T>
[[nodiscard]] std::optional<T> parse_integer(std::string_view text) {
  T value{};
  const char* const first = text.data();
  const auto [end, error] = std::from_chars(first, first + text.size(), value);
  if (error != std::errc{} || end != first + text.size()) return std::nullopt;
  return value;
}

// Removes an unsigned number such as "12", "1.5" or ".7" from the front of `text`.
[[nodiscard]] std::optional<double> take_decimal(std::string_view& text);

inline constexpr std::string_view kDigits = "0123456789";

// What stands before and after the first separator. Without one, the second part is empty.
[[nodiscard]] std::pair<std::string_view, std::string_view> cut(std::string_view text,
                                                                char separator);
[[nodiscard]] std::vector<std::string_view> words_in(std::string_view text,
                                                     std::string_view separators = " \t");
// Whether `word` is among the words of `list`.
[[nodiscard]] bool is_one_of(std::string_view word, std::string_view list);

// Each once, in order, with the rest counted if there are many: "a, b, c and 12 more".
[[nodiscard]] std::string some_of(std::vector<std::string> names);

}  // namespace sheaf
