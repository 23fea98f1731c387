// lexer.h: cuts an expression's text into tokens, dropping spaces and comments.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "classad/value.h"

namespace sheaf::classad {

// Whether to refuse what the language allows but nobody means.
enum class Slips : std::uint8_t { allowed, refused };

struct Token {
  enum class Kind : std::uint8_t { end, symbol, name, constant };

  Kind kind = Kind::end;
  std::string_view text;  // As it is written, and a part of the source.
  std::string name;       // Without its quotes and escapes.
  Value constant;

  [[nodiscard]] bool is(std::string_view symbol) const {
    return kind == Kind::symbol && text == symbol;
  }
};

// The last token is always of kind `end`.
[[nodiscard]] Result<std::vector<Token>> tokenize(std::string_view source, Slips slips);

// An error that says where in `source` its part `place` starts.
[[nodiscard]] tl::unexpected<Error> fault(std::string_view source, std::string_view place,
                                          std::string_view cause, std::string hint = {});

// `\n` stands for a line feed, and so on: the letters, and what they stand for.
inline constexpr std::string_view kEscapeLetters = "abfnrtv";
inline constexpr std::string_view kEscapedControls = "\a\b\f\n\r\t\v";

}  // namespace sheaf::classad
