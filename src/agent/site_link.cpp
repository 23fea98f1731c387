#include "agent/site_link.h"

#include <csignal>

#include "base/json.h"
#include "base/log.h"

namespace sheaf::agent {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstRedial = 20ms;
constexpr Duration kLongestRedial = 2s;
constexpr Duration kDialPatience = 2s;

}  // namespace

SiteLink::SiteLink(net::Loop& loop, net::Endpoint site, Handlers handlers)
    : loop_(loop),
      site_(std::move(site)),
      handlers_(std::move(handlers)),
      redial_(loop),
      pause_(kFirstRedial) {
  loop.on_signal(SIGHUP, [this] {
    if (!link_) dial();
  });
  loop.post([this] { dial(); });
}

void SiteLink::send(const link::ToSite& message) {
  if (link_) link_->send(to_json(message));
}

void SiteLink::dial() {
  redial_.cancel();
  auto channel = net::open_stream(site_, {.path = std::string(link::kPath)}, kDialPatience);
  if (!channel) {
    if (pause_ == kFirstRedial) log::info("cannot reach the site: {}", channel.error().message);
    dial_later();
    return;
  }
  const auto on_close = [this] {
    handlers_.on_unlinked();
    link_.reset();
    dial_later();
  };
  link_.emplace(loop_, *std::move(channel),
                net::Link::Handlers{std::bind_front(&SiteLink::hear, this), on_close});
  handlers_.on_linked();
}

void SiteLink::dial_later() {
  redial_.after(pause_, [this] { dial(); });
  pause_ = std::min(2 * pause_, kLongestRedial);
}

void SiteLink::hear(std::string_view line) {
  auto message = from_json<link::ToAgent>(line);
  if (!message) {
    log::warn("passing over a message from the site: {}", message.error().message);
    return;
  }
  // Not when the link opens: a site that cannot store our report drops it again at once.
  if (std::exchange(pause_, kFirstRedial) != kFirstRedial) log::info("back with the site");
  handlers_.on_message(*std::move(message));
}

}  // namespace sheaf::agent
