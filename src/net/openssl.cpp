#include "net/openssl.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <array>

namespace sheaf::net {
namespace {

// Without it, an encrypted block would make the library ask on the terminal.
int no_password(char* /*room*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

template <class T>
Result<Owned<T>> read_pem(std::string_view pem, std::string_view what,
                          T* (*read)(BIO*, T**, pem_password_cb*, void*)) {
  start_openssl();
  const Owned<BIO> text = reader_of(pem);
  Owned<T> found(text ? read(text.get(), nullptr, no_password, nullptr) : nullptr);
  ERR_clear_error();
  if (!found) return invalid(fmt::format("its {} is missing or damaged", what));
  return found;
}

}  // namespace

void OpenSslDeleter::operator()(BIO* object) const { BIO_free(object); }
void OpenSslDeleter::operator()(EVP_PKEY* object) const { EVP_PKEY_free(object); }
void OpenSslDeleter::operator()(SSL* object) const { SSL_free(object); }
void OpenSslDeleter::operator()(SSL_CTX* object) const { SSL_CTX_free(object); }
void OpenSslDeleter::operator()(X509* object) const { X509_free(object); }

// No clean-up at exit, because a thread may still be dialling then.
void start_openssl() { OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr); }

tl::unexpected<Error> openssl_error(std::string_view doing, ErrorCode code) {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return fail(code, reason == nullptr ? std::string(doing) : fmt::format("{}: {}", doing, reason));
}

Owned<BIO> reader_of(std::string_view bytes) {
  return Owned<BIO>(BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())));
}

std::string_view bytes_in(BIO& memory) {
  char* start = nullptr;
  const long length = BIO_get_mem_data(&memory, &start);
  return {start, static_cast<std::size_t>(length)};
}

Result<Owned<EVP_PKEY>> private_key_in(std::string_view pem) {
  return read_pem(pem, "private key", PEM_read_bio_PrivateKey);
}

Result<Owned<EVP_PKEY>> public_key_in(std::string_view pem) {
  return read_pem(pem, "public key", PEM_read_bio_PUBKEY);
}

Result<Owned<X509>> certificate_in(std::string_view pem) {
  return read_pem(pem, "certificate", PEM_read_bio_X509);
}

std::string fingerprint_of(const X509& certificate) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  if (X509_pubkey_digest(&certificate, EVP_sha256(), hash.data(), nullptr) != 1) return "";
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

}  // namespace sheaf::net
