#include "agent/site_link.h"

#include <csignal>

#include "base/json.h"
#include "base/log.h"
#include "net/membership.h"
#include "net/tcp.h"

namespace sheaf::agent {

Result<net::Endpoint> site_of(const Home& home) {
  const auto membership = SHEAF_TRY(net::Membership::recall(home.node()));
  if (membership) return membership->site;
  return net::Endpoint{.socket = home.socket(), .key_file = home.agent_key()};
}

SiteLink::SiteLink(net::Loop& loop, net::Endpoint site, Handlers handlers)
    : loop_(loop),
      handlers_(std::move(handlers)),
      dialler_(loop, std::move(site), std::string(link::kPath), "the site",
               {std::bind_front(&SiteLink::linked, this), [this](const Error& error) {
                  if (error.field == kRevokedField) handlers_.on_removed();
                }}) {
  loop.on_signal(SIGHUP, [this] { dialler_.hurry(); });
}

void SiteLink::send(const link::ToSite& message) {
  if (link_) link_->send(to_json(message));
}

void SiteLink::linked(net::Channel channel) {
  const auto on_close = [this] {
    handlers_.on_unlinked();
    link_.reset();
    dialler_.lost();
  };
  own_address_ = net::outward_address_of(channel.descriptor());
  link_.emplace(loop_, std::move(channel),
                net::Link::Handlers{std::bind_front(&SiteLink::hear, this), on_close});
  handlers_.on_linked();
}

void SiteLink::hear(std::string_view line) {
  auto message = from_json<link::ToAgent>(line);
  if (!message) {
    log::warn("passing over a message from the site: {}", message.error().message);
    return;
  }
  dialler_.heard();
  handlers_.on_message(*std::move(message));
}

}  // namespace sheaf::agent
