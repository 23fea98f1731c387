#include "site/portal.h"

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "formats/destinations.h"
#include "model/portal.h"
#include "site/pages.h"

namespace sheaf::site {
namespace {

using namespace std::chrono_literals;

constexpr std::uint16_t kUsualPort = 7480;
constexpr Duration kLinkLife = 5min;
constexpr const char* kHeaders =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Referrer-Policy: same-origin\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Cache-Control: no-store\r\n";

std::string_view host_in(std::string_view url) { return split(url, '/').back(); }

}  // namespace

Result<void> Portal::start() {
  if (!settings_.enabled || settings_.listen.empty()) return {};
  const auto blame = std::bind_front(located, "portal");
  if (!settings_.certificate.empty()) {
    tls_ = std::make_shared<net::TlsContext>(SHEAF_TRY(
        net::TlsContext::for_portal(settings_.certificate, settings_.key).map_error(blame)));
    renew_later();
  }
  return net::Address::parse_or_host(settings_.listen, kUsualPort)
      .and_then(std::bind_front(&Portal::open, this))
      .map_error(blame);
}

Route Portal::route() {
  return {"POST", "/v1/portal/link", {Role::user}, std::bind_front(&Portal::give_link, this)};
}

Result<void> Portal::open(net::Address address) {
  Fd listener = SHEAF_TRY(net::listen_tcp(address));
  address.port = net::port_of(listener);
  if (address.is_wildcard()) address.host = host_name();
  url_ = settings_.url.empty() ? (tls_ ? "https://" : "http://") + address.text() : settings_.url;
  const auto knows = [this](const std::string& bearer) {
    return bearer.starts_with(kTesTokenStart) ? gate_.holder_of_tes_token(bearer).has_value()
                                              : gate_.sessions.find(bearer).has_value();
  };
  server_.emplace(
      loop_, std::move(listener), std::bind_front(&Portal::serve, this),
      net::HttpServer::Security{.context = tls_, .knows_bearer = knows, .headers = kHeaders});
  log::info("the portal is at {}", url_);
  return {};
}

// Certificates are often replaced by a script, which should not have to restart the site.
void Portal::renew_later() {
  renewal_.after(1h, [this] {
    const auto fresh = net::TlsContext::for_portal(settings_.certificate, settings_.key);
    fresh ? void(*tls_ = *fresh)
          : log::warn("the portal keeps its certificate: {}", fresh.error().message);
    renew_later();
  });
}

Result<void> Portal::give_link(const Call& call) {
  if (!settings_.enabled)
    return fail(ErrorCode::forbidden, "this site has no portal",
                "its administrator has switched it off");
  // Or a session would never have to end.
  if (call.exchange->web_caller) return fail(ErrorCode::forbidden, "a session cannot make links");
  if (!server_ && !open({"127.0.0.1", kUsualPort})) SHEAF_TRY(open({"127.0.0.1", 0}));
  // A browser sends no fragment, so the code is in no log.
  call.answer<PortalLink>(
      PortalLink{url_ + "/#code=" + gate_.links.issue(call.warrant.uid, call.warrant, kLinkLife),
                 wall_clock() + kLinkLife, names_loopback(host_in(url_))});
  return {};
}

void Portal::serve(std::shared_ptr<net::Exchange> exchange) {
  const net::Request& request = exchange->request;
  if (const Result<void> fit = check_origin(request); !fit)
    return exchange->respond(net::refusal(fit.error()));
  if (request.method == "GET") {
    if (auto page = page_at(request.path)) return exchange->respond(*std::move(page));
    if (request.path == "/metrics" && settings_.public_metrics)
      return exchange->respond(metrics_());
  }
  api_(std::move(exchange));
}

Result<void> Portal::check_origin(const net::Request& request) const {
  const std::string host = lower(request.host);
  // Any other name is one that a stranger's page has pointed at this machine.
  if (!tls_ && !names_loopback(host) && host != host_in(url_)) {
    return fail(ErrorCode::forbidden, "the portal is not known as " + in_quotes(host),
                "it is at " + url_);
  }
  const std::string origin = lower(request.origin);
  if (origin.empty() || origin == url_ || origin == (tls_ ? "https://" : "http://") + host)
    return {};
  return fail(ErrorCode::forbidden, "the portal takes no requests from other pages");
}

}  // namespace sheaf::site
