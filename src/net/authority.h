// authority.h: keys, and the authority that certifies them. Both travel as PEM text.
#pragma once

#include <string>
#include <string_view>

#include "base/time.h"
#include "net/openssl.h"

namespace sheaf::net {

// The private key in this file, which is made if it is missing.
[[nodiscard]] Result<std::string> lasting_key(const std::string& path);
[[nodiscard]] Result<std::string> make_key();
[[nodiscard]] Result<std::string> public_part(std::string_view key);

// As a Credential will name it. Refuses a weak key.
[[nodiscard]] Result<std::string> fingerprint_of_key(std::string_view public_key);

// Empty for text that holds none.
[[nodiscard]] std::string fingerprint_of_certificate(std::string_view certificate);

class Authority {
 public:
  // Makes the file if it is missing.
  [[nodiscard]] static Result<Authority> open(const std::string& path, const std::string& name,
                                              Instant now);

  // What a token carries, so that its holder can tell this site from any other.
  [[nodiscard]] std::string fingerprint() const { return fingerprint_of(*certificate_); }
  [[nodiscard]] std::string certificate() const {
    return pem_.substr(pem_.find("-----BEGIN CERTIFICATE"));
  }
  // Its key and certificate.
  [[nodiscard]] const std::string& pem() const { return pem_; }

  [[nodiscard]] Result<std::string> certify(std::string_view public_key, const std::string& name,
                                            Instant from, Instant until) const;

 private:
  std::string pem_;
  Owned<EVP_PKEY> key_;
  Owned<X509> certificate_;
};

}  // namespace sheaf::net
