#include "agent/site_link.h"

#include <csignal>

#include "base/json.h"
#include "base/log.h"
#include "net/membership.h"

namespace sheaf::agent {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstRedial = 20ms;
constexpr Duration kLongestLocalRedial = 2s;
constexpr Duration kLongestRedial = 8s;
constexpr Duration kRedialWhenRefused = 5min;
constexpr Duration kDialPatience = 10s;
constexpr Duration kRenewalRetry = 30s;

// Gives the time of the next renewal.
Result<Instant> renew_if(bool forced, const net::Endpoint& site) {
  net::Membership membership = SHEAF_TRY(net::Membership::behind(site));
  if (forced || membership.is_due()) SHEAF_TRY(membership.renew());
  return membership.renewal_time;
}

}  // namespace

Result<net::Endpoint> site_of(const Home& home) {
  const auto membership = SHEAF_TRY(net::Membership::recall(home.node()));
  if (membership) return membership->site;
  return net::Endpoint{.socket = home.socket(), .key_file = home.agent_key()};
}

SiteLink::SiteLink(net::Loop& loop, net::Endpoint site, Handlers handlers)
    : loop_(loop),
      site_(std::move(site)),
      handlers_(std::move(handlers)),
      redial_(loop),
      renewal_(loop),
      pause_(kFirstRedial),
      jitter_(std::random_device()()),
      dialler_(loop),
      renewer_(loop) {
  loop.on_signal(SIGHUP, [this] {
    pause_ = kFirstRedial;
    dial();
  });
  loop.post([this] { dial(); });
}

void SiteLink::send(const link::ToSite& message) {
  if (link_) link_->send(to_json(message));
}

void SiteLink::dial() {
  if (link_ || dialler_.is_busy()) return;
  redial_.cancel();
  dialler_.run(
      [site = site_] {
        return net::open_as_member(site, {.path = std::string(link::kPath)}, kDialPatience);
      },
      std::bind_front(&SiteLink::dialled, this));
}

void SiteLink::dialled(Result<net::Channel> channel) {
  if (!channel) {
    const Error& error = channel.error();
    if (std::exchange(trouble_, error.message) != error.message) {
      log::info("not with the site: {}", error.message);
    }
    if (site_.is_remote() && error.code == ErrorCode::forbidden) pause_ = kRedialWhenRefused;
    if (error.field == kRevokedField) handlers_.on_removed();
    dial_later();
    return;
  }
  const auto on_close = [this] {
    if (site_.is_remote()) log::info("the link to the site has broken");
    handlers_.on_unlinked();
    link_.reset();
    renewal_.cancel();
    dial_later();
  };
  link_.emplace(loop_, *std::move(channel),
                net::Link::Handlers{std::bind_front(&SiteLink::hear, this), on_close});
  handlers_.on_linked();
  if (!site_.credentials_file.empty()) renew(false);
}

// At a random point in the second half of the pause, so that a whole lab does not dial at once.
void SiteLink::dial_later() {
  std::uniform_int_distribution wait(pause_.count() / 2, pause_.count());
  redial_.after(Duration{wait(jitter_)}, [this] { dial(); });
  pause_ = std::min(2 * pause_, site_.is_remote() ? kLongestRedial : kLongestLocalRedial);
}

void SiteLink::hear(std::string_view line) {
  auto message = from_json<link::ToAgent>(line);
  if (!message) {
    log::warn("passing over a message from the site: {}", message.error().message);
    return;
  }
  // Not when the link opens: a site that cannot store our report drops it again at once.
  if (std::exchange(pause_, kFirstRedial) != kFirstRedial) log::info("back with the site");
  trouble_.clear();
  handlers_.on_message(*std::move(message));
}

// Only while linked, because dialling renews too.
void SiteLink::renew(bool is_due) {
  if (!link_ || renewer_.is_busy()) return;
  renewer_.run([is_due, site = site_] { return renew_if(is_due, site); },
               [this](const Result<Instant>& next) {
                 if (!next) log::warn("cannot renew the certificate: {}", next.error().message);
                 // Not by the wall clock, which may be set back.
                 renewal_.after(next ? *next - wall_clock() : kRenewalRetry,
                                [this] { renew(true); });
               });
}

}  // namespace sheaf::agent
