#include "net/cms.h"

#include <openssl/cms.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>

#include "base/sha256.h"
#include "net/openssl.h"

namespace sheaf::net {
namespace {

constexpr unsigned kFlags = CMS_BINARY | CMS_NOSMIMECAP;

template <auto Free>
struct Freer {
  void operator()(auto* object) const { Free(object); }
};
void free_certificates(STACK_OF(X509) * stack) { sk_X509_pop_free(stack, X509_free); }

using Cms = std::unique_ptr<CMS_ContentInfo, Freer<CMS_ContentInfo_free>>;
using Certificates = std::unique_ptr<STACK_OF(X509), Freer<free_certificates>>;
using Trust = std::unique_ptr<X509_STORE, Freer<X509_STORE_free>>;

Result<Certificates> stack_of(const std::vector<std::string>& pems) {
  Certificates stack(sk_X509_new_null());
  for (const std::string& pem : pems)
    sk_X509_push(stack.get(), SHEAF_TRY(certificate_in(pem)).release());
  return stack;
}

Result<Owned<BIO>> encoded(Cms cms, std::string_view doing) {
  Owned<BIO> out(BIO_new(BIO_s_mem()));
  if (!cms || i2d_CMS_bio(out.get(), cms.get()) != 1) return openssl_error(doing);
  return out;
}

tl::unexpected<Error> refuse(std::string why) {
  ERR_clear_error();
  return fail(ErrorCode::forbidden, std::move(why));
}

Trust trust_in(CMS_ContentInfo& message, const std::string& authority) {
  Trust trust(X509_STORE_new());
  // A job may wait for longer than a certificate lasts, and the sites' clocks need not agree.
  X509_STORE_set_flags(trust.get(), X509_V_FLAG_NO_CHECK_TIME);
  X509_STORE_set_purpose(trust.get(), X509_PURPOSE_ANY);
  const Certificates enclosed(CMS_get1_certs(&message));
  for (int at = 0; at < sk_X509_num(enclosed.get()); ++at) {
    X509* const certificate = sk_X509_value(enclosed.get(), at);
    if (fingerprint_of(*certificate) == authority) X509_STORE_add_cert(trust.get(), certificate);
  }
  return trust;
}

std::string name_of_signer(CMS_ContentInfo& verified) {
  STACK_OF(X509)* const signers = CMS_get0_signers(&verified);
  std::array<char, 2 * kLongestCommonName> name{};
  if (sk_X509_num(signers) == 1) {
    X509_NAME_get_text_by_NID(X509_get_subject_name(sk_X509_value(signers, 0)), NID_commonName,
                              name.data(), name.size());
  }
  sk_X509_free(signers);
  return name.data();
}

}  // namespace

// A name that a certificate would cut short, or spell differently, goes by its hash.
std::string signer_name(const std::string& user) {
  const std::string name = "signer " + user;
  const bool fits = name.size() <= kLongestCommonName &&
                    std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~'; });
  return fits ? name : ("signer# " + sha256_hex(user)).substr(0, kLongestCommonName);
}

Result<std::string> seal(std::string_view content, const Signer& signer,
                         const std::vector<std::string>& recipients) {
  const auto key = SHEAF_TRY(private_key_in(signer.key));
  const auto certificate = SHEAF_TRY(certificate_in(signer.certificate));
  const auto chain = SHEAF_TRY(stack_of({signer.authority}));
  const auto readers = SHEAF_TRY(stack_of(recipients));
  const auto signed_data = SHEAF_TRY(encoded(
      Cms(CMS_sign(certificate.get(), key.get(), chain.get(), reader_of(content).get(), kFlags)),
      "cannot sign the job"));
  const auto sealed = SHEAF_TRY(
      encoded(Cms(CMS_encrypt(readers.get(), signed_data.get(), EVP_aes_256_gcm(), kFlags)),
              "cannot encrypt the job"));
  return std::string(bytes_in(*sealed));
}

Result<std::string> unseal(std::string_view sealed, std::string_view own, const std::string& user,
                           const std::string& authority) {
  const auto key = SHEAF_TRY(private_key_in(own));
  const auto certificate = SHEAF_TRY(certificate_in(own));
  Cms message(d2i_CMS_bio(reader_of(sealed).get(), nullptr));
  Owned<BIO> inside(BIO_new(BIO_s_mem()));
  if (!message || CMS_decrypt(message.get(), key.get(), certificate.get(), nullptr, inside.get(),
                              kFlags) != 1) {
    return refuse("it has been changed since it was sealed, or was not sealed to this site");
  }
  message.reset(d2i_CMS_bio(inside.get(), nullptr));
  inside.reset(BIO_new(BIO_s_mem()));
  if (!message || CMS_verify(message.get(), nullptr, trust_in(*message, authority).get(), nullptr,
                             inside.get(), kFlags) != 1) {
    return refuse("its signature is not one that its home site vouches for");
  }
  if (name_of_signer(*message) != signer_name(user))
    return refuse("it was not signed by its user, " + user);
  return std::string(bytes_in(*inside));
}

}  // namespace sheaf::net
