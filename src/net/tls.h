// tls.h: TLS 1.3 between a site and those who have joined it, on a socket that never blocks.
//
// The site shows its authority's own certificate, which callers know by its fingerprint, so no host
// name, clock or system CA store has a say. A caller shows a certificate that the authority signed,
// or none. Whether that has expired is left to the site, which may still want to renew it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "net/channel.h"
#include "net/openssl.h"

namespace sheaf::net {

class TlsContext {
 public:
  // Both take a key and its certificate as PEM text. A caller that has not joined has none.
  [[nodiscard]] static Result<TlsContext> for_site(std::string_view authority);
  [[nodiscard]] static Result<TlsContext> for_caller(std::string_view credentials,
                                                     std::string site_fingerprint);

  // The portal is a web site like any other: it shows its administrator's certificate, from these
  // files, and its callers check that against the system's authorities.
  [[nodiscard]] static Result<TlsContext> for_portal(const std::string& chain,
                                                     const std::string& key);
  [[nodiscard]] static Result<TlsContext> for_portals_caller(std::string host);

  // Of the certificate that it shows.
  [[nodiscard]] Instant expiry() const;

 private:
  friend class TlsSession;

  struct Parts {
    Owned<SSL_CTX> context;
    bool is_site = false;
    std::function<bool(X509&)> accepts;
    std::string host;  // Of the portal that is called.
  };
  [[nodiscard]] static Result<TlsContext> plain(Parts parts);
  [[nodiscard]] static Result<TlsContext> make(Parts parts, std::string_view credentials);

  std::shared_ptr<Parts> parts_;
};

// What Channel does for a connection that is secured. The members are as there.
class TlsSession {
 public:
  [[nodiscard]] static Result<std::unique_ptr<TlsSession>> start(const TlsContext& context,
                                                                 int socket);

  [[nodiscard]] Result<Step> try_handshake();
  [[nodiscard]] Result<Step> try_read(std::span<char> room);
  [[nodiscard]] Result<Step> try_write(std::string_view bytes);
  [[nodiscard]] bool has_read_ahead() const;
  [[nodiscard]] std::optional<Credential> credential() const;

  struct Socket {
    int descriptor = -1;
    bool more_follows = false;  // Lets the kernel join a long write's records into full segments.
  };

 private:
  [[nodiscard]] Result<Step> stalled(int status) const;

  TlsContext context_;
  Socket socket_;
  Owned<SSL> ssl_;
};

}  // namespace sheaf::net
