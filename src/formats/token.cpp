#include "formats/token.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <boost/crc.hpp>
#include <cctype>

#include "base/enum.h"
#include "base/text.h"

namespace sheaf {
namespace {

constexpr std::string_view kPrefix = "sheaf_";
constexpr char kVersion = '1';
// Crockford's base 32, which has no two digits that look alike.
constexpr std::string_view kAlphabet = "0123456789abcdefghjkmnpqrstvwxyz";
constexpr unsigned kDigitBits = 5;
constexpr unsigned kByteBits = 8;
constexpr std::size_t kAuthorityBytes = 32;
constexpr std::size_t kSecretBytes = 16;
constexpr std::size_t kChecksumDigits = 8;

// Deals the bits of each value out again, in values of another width. The last may be padded.
std::string regrouped(std::string_view values, unsigned from, unsigned to) {
  std::string result;
  unsigned bits = 0;
  unsigned count = 0;
  const auto take = [&](unsigned value) { result += static_cast<char>(value & ((1U << to) - 1)); };
  for (const char value : values) {
    bits = bits << from | static_cast<unsigned char>(value);
    for (count += from; count >= to; count -= to) take(bits >> (count - to));
  }
  if (count > 0 && to < from) take(bits << (to - count));
  return result;
}

std::string checksum_of(std::string_view text) {
  boost::crc_32_type sum;
  sum.process_bytes(text.data(), text.size());
  return fmt::format("{:08x}", sum.checksum());
}

auto damaged() {
  return invalid("the token is damaged: part of it is missing or has changed",
                 "copy all of it again");
}

}  // namespace

std::string Token::text() const {
  const std::string bytes = boost::algorithm::unhex(authority + secret) + join(addresses, " ");
  std::string word = fmt::format("{}{}_{}", kPrefix, name_of(kind), kVersion);
  for (const char value : regrouped(bytes, kByteBits, kDigitBits)) {
    word += kAlphabet[static_cast<unsigned char>(value)];
  }
  return word + checksum_of(word);
}

Result<Token> Token::parse(std::string_view pasted) {
  std::string word = lower(pasted);
  std::erase_if(word, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
  word.erase(0, word.find(kPrefix));
  if (word.empty()) {
    return invalid("that is not a token, or its start is missing",
                   "a token starts with sheaf_, and `sheaf invite` at the site prints one");
  }
  const std::string_view body =
      std::string_view(word).substr(0, word.size() - std::min(word.size(), kChecksumDigits));
  const auto parts = split(body, '_');
  if (parts.size() != 3 || !word.ends_with(checksum_of(body))) return damaged();
  const auto kind = named<MemberKind>(parts[1]);
  if (!kind || !parts[2].starts_with(kVersion)) {
    return invalid("the token is from a later version of Sheaf", "upgrade Sheaf on this machine");
  }

  std::string values;
  for (const char digit : parts[2].substr(1)) {
    const std::size_t value = kAlphabet.find(digit);
    if (value == std::string_view::npos) return damaged();
    values += static_cast<char>(value);
  }
  const std::string bytes = regrouped(values, kDigitBits, kByteBits);
  if (bytes.size() <= kAuthorityBytes + kSecretBytes) return damaged();
  const auto addresses = split(std::string_view(bytes).substr(kAuthorityBytes + kSecretBytes), ' ');
  return Token{.kind = *kind,
               .authority = boost::algorithm::hex_lower(bytes.substr(0, kAuthorityBytes)),
               .secret = boost::algorithm::hex_lower(bytes.substr(kAuthorityBytes, kSecretBytes)),
               .addresses = {addresses.begin(), addresses.end()}};
}

}  // namespace sheaf
