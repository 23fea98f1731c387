#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <ctime>

#include "base/size.h"

namespace sheaf::net {
namespace {

constexpr std::size_t kReadAhead = 128 * kKiB;
constexpr long kLongestChain = 8 * kKiB;
constexpr const char* kCiphers = "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256";

const TlsSession::Socket& socket_of(BIO* bio) {
  BIO_clear_retry_flags(bio);
  return *static_cast<TlsSession::Socket*>(BIO_get_data(bio));
}

int receive_bytes(BIO* bio, char* room, int size) {
  const ssize_t count =
      recv(socket_of(bio).descriptor, room, static_cast<std::size_t>(size), MSG_DONTWAIT);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) BIO_set_retry_read(bio);
  return static_cast<int>(count);
}

int send_bytes(BIO* bio, const char* bytes, int size) {
  const TlsSession::Socket& socket = socket_of(bio);
  const ssize_t count = send(socket.descriptor, bytes, static_cast<std::size_t>(size),
                             MSG_DONTWAIT | MSG_NOSIGNAL | (socket.more_follows ? MSG_MORE : 0));
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) BIO_set_retry_write(bio);
  return static_cast<int>(count);
}

// The library's own kind raises SIGPIPE.
const BIO_METHOD* quiet_socket() {
  static const BIO_METHOD* const kind = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "sheaf");
    BIO_meth_set_read(made, receive_bytes);
    BIO_meth_set_write(made, send_bytes);
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) -> long {
      return command == BIO_CTRL_FLUSH ? 1 : 0;
    });
    return made;
  }();
  return kind;
}

std::optional<Instant> expiry_of(const X509* certificate) {
  std::tm fields{};
  if (certificate == nullptr || ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &fields) != 1)
    return {};
  return Instant{Seconds{timegm(&fields)}};
}

int judge_certificate(X509_STORE_CTX* chain, void* accepts) {
  X509* shown = X509_STORE_CTX_get0_cert(chain);
  if (shown != nullptr && (*static_cast<std::function<bool(X509&)>*>(accepts))(*shown)) return 1;
  X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
  return 0;
}

}  // namespace

Result<TlsContext> TlsContext::for_site(std::string_view authority) {
  const std::shared_ptr<X509> own = SHEAF_TRY(certificate_in(authority));
  const auto accepts = [own](X509& it) {
    return X509_verify(&it, X509_get0_pubkey(own.get())) == 1;
  };
  return make({.is_site = true, .accepts = accepts}, authority);
}

Result<TlsContext> TlsContext::for_caller(std::string_view credentials,
                                          std::string site_fingerprint) {
  return make(
      {.accepts = [wanted = std::move(site_fingerprint)](
                      X509& it) { return !wanted.empty() && fingerprint_of(it) == wanted; }},
      credentials);
}

Result<TlsContext> TlsContext::for_portal(const std::string& chain, const std::string& key) {
  TlsContext made = SHEAF_TRY(plain({.is_site = true}));
  SSL_CTX* const it = made.parts_->context.get();
  SSL_CTX_set_default_passwd_cb(it, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(it, chain.c_str()) != 1)
    return openssl_error("cannot use the certificate " + chain);
  if (SSL_CTX_use_PrivateKey_file(it, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(it) != 1)
    return openssl_error("cannot use the key " + key);
  return made;
}

Result<TlsContext> TlsContext::for_portals_caller(std::string host) {
  TlsContext made = SHEAF_TRY(plain({.host = std::move(host)}));
  SSL_CTX_set_default_verify_paths(made.parts_->context.get());
  SSL_CTX_set_verify(made.parts_->context.get(), SSL_VERIFY_PEER, nullptr);
  return made;
}

Instant TlsContext::expiry() const {
  return expiry_of(SSL_CTX_get0_certificate(parts_->context.get())).value_or(Instant{});
}

Result<TlsContext> TlsContext::plain(Parts parts) {
  start_openssl();
  TlsContext made;
  made.parts_ = std::make_shared<Parts>(std::move(parts));
  made.parts_->context.reset(SSL_CTX_new(TLS_method()));
  SSL_CTX* const it = made.parts_->context.get();
  if (it == nullptr || SSL_CTX_set_min_proto_version(it, TLS1_2_VERSION) != 1)
    return openssl_error("cannot set up TLS");
  SSL_CTX_set_mode(it, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_NO_AUTO_CHAIN);
  return made;
}

Result<TlsContext> TlsContext::make(Parts parts, std::string_view credentials) {
  TlsContext made = SHEAF_TRY(plain(std::move(parts)));
  SSL_CTX* const it = made.parts_->context.get();
  if (SSL_CTX_set_min_proto_version(it, TLS1_3_VERSION) != 1 ||
      SSL_CTX_set_ciphersuites(it, kCiphers) != 1) {
    return openssl_error("cannot set up TLS");
  }
  SSL_CTX_set_verify(it, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_cert_verify_callback(it, judge_certificate, &made.parts_->accepts);
  SSL_CTX_set_max_cert_list(it, kLongestChain);
  // With no session to resume, every connection proves its key afresh.
  SSL_CTX_set_num_tickets(it, 0);
  SSL_CTX_set_session_cache_mode(it, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_read_ahead(it, 1);
  SSL_CTX_set_default_read_buffer_len(it, kReadAhead);
  if (credentials.empty()) return made;

  const auto certificate = SHEAF_TRY(certificate_in(credentials));
  const auto key = SHEAF_TRY(private_key_in(credentials));
  if (SSL_CTX_use_certificate(it, certificate.get()) != 1 ||
      SSL_CTX_use_PrivateKey(it, key.get()) != 1) {
    return openssl_error("cannot use the certificate");
  }
  return made;
}

Result<std::unique_ptr<TlsSession>> TlsSession::start(const TlsContext& context, int socket) {
  auto session = std::make_unique<TlsSession>();
  session->context_ = context;
  session->socket_.descriptor = socket;
  session->ssl_.reset(SSL_new(context.parts_->context.get()));
  SSL* const ssl = session->ssl_.get();
  BIO* const bio = ssl == nullptr ? nullptr : BIO_new(quiet_socket());
  if (bio == nullptr) return openssl_error("cannot start TLS");
  BIO_set_data(bio, &session->socket_);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl, bio, bio);
  if (const std::string& host = context.parts_->host; !host.empty()) {
    if (SSL_set1_host(ssl, host.c_str()) != 1) return openssl_error("cannot start TLS");
    SSL_set_tlsext_host_name(ssl, host.c_str());
  }
  context.parts_->is_site ? SSL_set_accept_state(ssl) : SSL_set_connect_state(ssl);
  return session;
}

Result<Step> TlsSession::try_handshake() {
  ERR_clear_error();
  const int status = SSL_do_handshake(ssl_.get());
  if (status == 1) return Step{};
  const long verdict = SSL_get_verify_result(ssl_.get());
  if (verdict == X509_V_OK) return stalled(status);
  if (!context_.parts_->host.empty()) {
    return fail(
        ErrorCode::conflict,
        std::string("its certificate is not trusted: ") + X509_verify_cert_error_string(verdict),
        "SSL_CERT_FILE can name the authority that has signed it");
  }
  return fail(ErrorCode::conflict, "a different site answers there");
}

// The library gives one record at a time, so this takes all that have arrived and fit.
Result<Step> TlsSession::try_read(std::span<char> room) {
  ERR_clear_error();
  std::size_t total = 0;
  do {
    std::size_t count = 0;
    const int status = SSL_read_ex(ssl_.get(), &room[total], room.size() - total, &count);
    if (status != 1) return total > 0 ? Step{.bytes = total} : stalled(status);
    total += count;
  } while (total < room.size() && has_read_ahead());
  return Step{.bytes = total};
}

Result<Step> TlsSession::try_write(std::string_view bytes) {
  ERR_clear_error();
  std::size_t count = 0;
  socket_.more_follows = bytes.size() > SSL3_RT_MAX_PLAIN_LENGTH;
  const int status = SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &count);
  socket_.more_follows = false;
  return status == 1 ? Step{.bytes = count} : stalled(status);
}

Result<Step> TlsSession::stalled(int status) const {
  const int cause = SSL_get_error(ssl_.get(), status);
  if (cause == SSL_ERROR_WANT_READ) return Step{.awaits = POLLIN};
  if (cause == SSL_ERROR_WANT_WRITE) return Step{.awaits = POLLOUT};
  return openssl_error("the connection broke", ErrorCode::unreachable);
}

bool TlsSession::has_read_ahead() const { return SSL_has_pending(ssl_.get()) == 1; }

std::optional<Credential> TlsSession::credential() const {
  const X509* shown = SSL_get0_peer_certificate(ssl_.get());
  const std::optional<Instant> expiry = expiry_of(shown);
  if (!expiry) return {};
  return Credential{fingerprint_of(*shown), *expiry};
}

}  // namespace sheaf::net
