// openssl.h: ownership of OpenSSL's objects, and its errors as values. For this folder only.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf::net {

inline constexpr std::size_t kLongestCommonName = 64;

struct OpenSslDeleter {
  void operator()(BIO* object) const;
  void operator()(EVP_PKEY* object) const;
  void operator()(SSL* object) const;
  void operator()(SSL_CTX* object) const;
  void operator()(X509* object) const;
};

template <class T>
using Owned = std::unique_ptr<T, OpenSslDeleter>;

// Comes before any other call into the library, which until then has cost nothing.
void start_openssl();

// "<doing>: <the library's reason>"
[[nodiscard]] tl::unexpected<Error> openssl_error(std::string_view doing,
                                                  ErrorCode code = ErrorCode::system);

// Neither copies the bytes. The second is for a BIO_s_mem().
[[nodiscard]] Owned<BIO> reader_of(std::string_view bytes);
[[nodiscard]] std::string_view bytes_in(BIO& memory);

// Each finds its own kind of block in PEM text.
[[nodiscard]] Result<Owned<EVP_PKEY>> private_key_in(std::string_view pem);
[[nodiscard]] Result<Owned<EVP_PKEY>> public_key_in(std::string_view pem);
[[nodiscard]] Result<Owned<X509>> certificate_in(std::string_view pem);

// The SHA-256 of the certificate's public key, in hexadecimal.
[[nodiscard]] std::string fingerprint_of(const X509& certificate);

}  // namespace sheaf::net
