#include "site/secrets.h"

#include <openssl/crypto.h>

namespace sheaf::site {

bool same_secret(std::string_view one, std::string_view other) {
  return one.size() == other.size() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

}  // namespace sheaf::site
