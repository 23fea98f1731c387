#include "net/authority.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <initializer_list>

#include "base/posix.h"

namespace sheaf::net {
namespace {

constexpr int kLeastSecurityBits = 128;
constexpr std::chrono::years kAuthorityLife{100};

struct Extension {
  int id;
  const char* value;
};

template <class Write>
Result<std::string> as_pem(Write write) {
  const Owned<BIO> text(BIO_new(BIO_s_mem()));
  if (!text || write(text.get()) != 1) return openssl_error("cannot write PEM");
  return std::string(bytes_in(*text));
}

bool set_time(ASN1_TIME* field, Instant time) {
  return ASN1_TIME_set(field, std::chrono::ceil<Seconds>(time).time_since_epoch().count()) !=
         nullptr;
}

// All but the issuer and the signature.
Result<Owned<X509>> draft(EVP_PKEY& key, std::string name, Instant from, Instant until,
                          std::initializer_list<Extension> extensions) {
  name.resize(std::min(name.size(), kLongestCommonName));
  Owned<X509> made(X509_new());
  X509* const it = made.get();
  std::uint64_t serial = 0;
  bool good = made && X509_set_version(it, X509_VERSION_3) == 1 &&
              RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
              ASN1_INTEGER_set_uint64(X509_get_serialNumber(it), serial) == 1 &&
              X509_NAME_add_entry_by_NID(X509_get_subject_name(it), NID_commonName, MBSTRING_ASC,
                                         reinterpret_cast<const unsigned char*>(name.c_str()), -1,
                                         -1, 0) == 1 &&
              set_time(X509_getm_notBefore(it), from - Seconds{1}) &&
              set_time(X509_getm_notAfter(it), until) && X509_set_pubkey(it, &key) == 1;
  for (const auto& [id, value] : extensions) {
    X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, id, value);
    good = good && extension != nullptr && X509_add_ext(it, extension, -1) == 1;
    X509_EXTENSION_free(extension);
  }
  if (!good) return openssl_error("cannot make a certificate");
  return made;
}

Result<std::string> sign(X509& certificate, const X509& issuer, EVP_PKEY& issuer_key) {
  if (X509_set_issuer_name(&certificate, X509_get_subject_name(&issuer)) != 1 ||
      X509_sign(&certificate, &issuer_key, EVP_sha256()) <= 0) {
    return openssl_error("cannot sign a certificate");
  }
  return as_pem([&](BIO* out) { return PEM_write_bio_X509(out, &certificate); });
}

Result<std::string> make_authority(const std::string& name, Instant now) {
  const std::string pem = SHEAF_TRY(make_key());
  const auto key = SHEAF_TRY(private_key_in(pem));
  const auto certificate =
      SHEAF_TRY(draft(*key, "Sheaf site " + name, now, now + kAuthorityLife,
                      {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                       {NID_key_usage, "critical,keyCertSign,digitalSignature,keyAgreement"},
                       {NID_subject_alt_name, "DNS:sheaf"}}));
  return pem + SHEAF_TRY(sign(*certificate, *certificate, *key));
}

template <class Make>
Result<std::string> lasting(const std::string& path, Make make) {
  auto text = read_file(path);
  if (text || text.error().code != ErrorCode::not_found) return text;
  std::string fresh = SHEAF_TRY(make());
  SHEAF_TRY(save_secret(path, fresh));
  return fresh;
}

}  // namespace

Result<std::string> make_key() {
  start_openssl();
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  if (!key) return openssl_error("cannot make a key");
  return as_pem([&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

Result<std::string> lasting_key(const std::string& path) { return lasting(path, make_key); }

Result<std::string> public_part(std::string_view key) {
  const auto pair = SHEAF_TRY(private_key_in(key));
  return as_pem([&](BIO* out) { return PEM_write_bio_PUBKEY(out, pair.get()); });
}

Result<std::string> fingerprint_of_key(std::string_view public_key) {
  const auto key = SHEAF_TRY(public_key_in(public_key));
  if (EVP_PKEY_get_security_bits(key.get()) < kLeastSecurityBits)
    return invalid("the key is too weak");
  return fingerprint_of(*SHEAF_TRY(draft(*key, "any", {}, {}, {})));
}

std::string fingerprint_of_certificate(std::string_view certificate) {
  const auto read = certificate_in(certificate);
  return read ? fingerprint_of(**read) : "";
}

Result<Authority> Authority::open(const std::string& path, const std::string& name, Instant now) {
  const auto in_file = [&](Error error) {
    error.hint = "restore it from a backup: with a new one, every node and user must join again";
    return located(path, std::move(error));
  };
  Authority authority;
  authority.pem_ = SHEAF_TRY(lasting(path, [&] { return make_authority(name, now); }));
  authority.key_ = SHEAF_TRY(private_key_in(authority.pem_).map_error(in_file));
  authority.certificate_ = SHEAF_TRY(certificate_in(authority.pem_).map_error(in_file));
  return authority;
}

Result<std::string> Authority::certify(std::string_view public_key, const std::string& name,
                                       Instant from, Instant until) const {
  const auto key = SHEAF_TRY(public_key_in(public_key));
  const auto made = SHEAF_TRY(
      draft(*key, name, from, until,
            {{NID_basic_constraints, "critical,CA:FALSE"}, {NID_ext_key_usage, "clientAuth"}}));
  return sign(*made, *certificate_, *key_);
}

}  // namespace sheaf::net
