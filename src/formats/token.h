// token.h: an invitation as one word, "sheaf_node_1...", made to be pasted.
//
// It has only letters, digits and '_', so a double click takes all of it and no shell minds it.
// Reading passes over letter case and every other character, and a checksum catches the rest.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/trust.h"

namespace sheaf {

struct Token {
  MemberKind kind = MemberKind::node;
  std::string authority;  // The site's fingerprint: 32 bytes, in hexadecimal.
  std::string secret;     // 16 bytes, in hexadecimal.
  std::vector<std::string> addresses;

  [[nodiscard]] static Result<Token> parse(std::string_view pasted);
  [[nodiscard]] std::string text() const;
  bool operator==(const Token&) const = default;
};

}  // namespace sheaf
