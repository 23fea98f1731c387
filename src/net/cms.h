// cms.h: signs bytes and encrypts them to several sites, as `openssl cms -sign` and `-encrypt`
// would.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sheaf::net {

// All are PEM text.
struct Signer {
  std::string key;
  std::string certificate;
  std::string authority;  // The certificate that vouches for that one.
};

// The name in the certificate with which a site lets a user sign.
[[nodiscard]] std::string signer_name(const std::string& user);

// Gives DER. `recipients` are certificates.
[[nodiscard]] Result<std::string> seal(std::string_view content, const Signer& signer,
                                       const std::vector<std::string>& recipients);

// `own` has a recipient's key and certificate. The signer must be this user, by the word of the
// authority with this fingerprint.
[[nodiscard]] Result<std::string> unseal(std::string_view sealed, std::string_view own,
                                         const std::string& user, const std::string& authority);

}  // namespace sheaf::net
