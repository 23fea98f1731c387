#include "formats/token.h"

#include <gtest/gtest.h>

namespace sheaf {
namespace {

Token token_for(std::string host) {
  return {MemberKind::user,
          std::string(32, '0') + std::string(32, 'f'),
          "00112233445566778899aabbccddeeff",
          {std::move(host) + ":7400", "[fd00::1]:7400"}};
}

TEST(Token, ReadsBackWhateverItsLength) {
  for (std::size_t length = 1; length < 12; ++length) {
    const Token token = token_for(std::string(length, 'h'));
    EXPECT_TRUE(Token::parse(token.text()) == token);
  }
}

TEST(Token, NoticesAnyOneCharacterChangedOrLostAndAnyCut) {
  const std::string text = token_for("head").text();
  for (std::size_t at = 0; at < text.size(); ++at) {
    EXPECT_FALSE(Token::parse(std::string(text).replace(at, 1, text[at] == 'a' ? "b" : "a"))) << at;
    EXPECT_FALSE(Token::parse(std::string(text).erase(at, 1))) << at;
    EXPECT_FALSE(Token::parse(text.substr(0, at))) << at;
  }
}

}  // namespace
}  // namespace sheaf
