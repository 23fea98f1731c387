#include "store/digest.h"

// The newer calls first load OpenSSL's providers, which adds 2 MiB to an idle site.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

namespace sheaf::store {

std::string sha256(std::string_view bytes) {
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(reinterpret_cast<unsigned char*>(hash.data()), &context);
  return hash;
}

}  // namespace sheaf::store
