// portal.h: the listener that browsers call, and the links that lead to it.
//
// It serves the pages itself, and hands the rest to the same router as the site's other listeners.
#pragma once

#include "net/http_server.h"
#include "net/tcp.h"
#include "net/tls.h"
#include "site/gate.h"
#include "site/route.h"

namespace sheaf::site {

class Portal {
 public:
  Portal(net::Loop& loop, Gate& gate, const PortalSettings& settings, net::HttpServer::Handler api,
         std::function<net::Response()> metrics)
      : loop_(loop),
        gate_(gate),
        settings_(settings),
        api_(std::move(api)),
        metrics_(std::move(metrics)),
        renewal_(loop) {}

  // Listens only if the settings say where.
  [[nodiscard]] Result<void> start();
  [[nodiscard]] Route route();

 private:
  [[nodiscard]] Result<void> open(net::Address address);
  void renew_later();
  [[nodiscard]] Result<void> give_link(const Call& call);
  void serve(std::shared_ptr<net::Exchange> exchange);
  [[nodiscard]] Result<void> check_origin(const net::Request& request) const;

  net::Loop& loop_;
  Gate& gate_;
  const PortalSettings& settings_;
  net::HttpServer::Handler api_;
  std::function<net::Response()> metrics_;
  std::shared_ptr<net::TlsContext> tls_;
  std::string url_;
  net::Timer renewal_;
  std::optional<net::HttpServer> server_;
};

}  // namespace sheaf::site
