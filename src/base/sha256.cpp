#include "base/sha256.h"

// The newer calls first load OpenSSL's providers, which adds 2 MiB to an idle site.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

namespace sheaf {

Sha256::Sha256() : state_(std::make_unique<SHA256_CTX>()) { SHA256_Init(state_.get()); }
Sha256::~Sha256() = default;

void Sha256::add(std::string_view bytes) {
  SHA256_Update(state_.get(), bytes.data(), bytes.size());
}

std::string Sha256::bytes() {
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(reinterpret_cast<unsigned char*>(hash.data()), state_.get());
  return hash;
}

std::string Sha256::hex() {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes()) text += {kHexDigits[byte / 16], kHexDigits[byte % 16]};
  return text;
}

std::string sha256(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.bytes();
}

std::string sha256_hex(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.hex();
}

}  // namespace sheaf
