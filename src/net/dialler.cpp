#include "net/dialler.h"

#include "base/log.h"
#include "net/membership.h"

namespace sheaf::net {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFirstRedial = 20ms;
constexpr Duration kLongestLocalRedial = 2s;
constexpr Duration kLongestRedial = 8s;
constexpr Duration kRedialWhenRefused = 5min;
constexpr Duration kDialPatience = 10s;
constexpr Duration kRenewalRetry = 30s;

// Gives the time of the next renewal.
Result<Instant> renew_if(bool forced, const Endpoint& site) {
  Membership membership = SHEAF_TRY(Membership::behind(site));
  if (forced || membership.is_due()) SHEAF_TRY(membership.renew());
  return membership.renewal_time;
}

}  // namespace

Dialler::Dialler(Loop& loop, Endpoint site, std::string path, std::string whom, Handlers handlers)
    : site_(std::move(site)),
      path_(std::move(path)),
      whom_(std::move(whom)),
      handlers_(std::move(handlers)),
      redial_(loop),
      renewal_(loop),
      pause_(kFirstRedial),
      jitter_(std::random_device()()),
      dialler_(loop),
      renewer_(loop) {
  redial_.after({}, [this] { dial(); });
}

void Dialler::heard() {
  if (std::exchange(pause_, kFirstRedial) != kFirstRedial) log::info("back with {}", whom_);
  trouble_.clear();
}

void Dialler::lost() {
  if (!std::exchange(linked_, false)) return;
  if (site_.is_remote()) log::info("the link to {} has broken", whom_);
  renewal_.cancel();
  dial_later();
}

void Dialler::hurry() {
  pause_ = kFirstRedial;
  dial();
}

void Dialler::dial() {
  if (linked_ || dialler_.is_busy()) return;
  redial_.cancel();
  dialler_.run(
      [site = site_, path = path_] { return open_as_member(site, {.path = path}, kDialPatience); },
      std::bind_front(&Dialler::dialled, this));
}

void Dialler::dialled(Result<Channel> channel) {
  if (!channel) {
    const Error& error = channel.error();
    if (std::exchange(trouble_, error.message) != error.message) {
      log::info("not with {}: {}", whom_, error.message);
    }
    if (site_.is_remote() && error.code == ErrorCode::forbidden) pause_ = kRedialWhenRefused;
    if (handlers_.on_failure) handlers_.on_failure(error);
    dial_later();
    return;
  }
  linked_ = true;
  handlers_.on_channel(*std::move(channel));
  if (!site_.credentials_file.empty()) renew(false);
}

// At a random point in the second half of the pause, so that a whole lab does not dial at once.
void Dialler::dial_later() {
  std::uniform_int_distribution wait(pause_.count() / 2, pause_.count());
  redial_.after(Duration{wait(jitter_)}, [this] { dial(); });
  pause_ = std::min(2 * pause_, site_.is_remote() ? kLongestRedial : kLongestLocalRedial);
}

// Only while linked, because dialling renews too.
void Dialler::renew(bool is_due) {
  if (!linked_ || renewer_.is_busy()) return;
  renewer_.run([is_due, site = site_] { return renew_if(is_due, site); },
               [this](const Result<Instant>& next) {
                 if (!next) log::warn("cannot renew the certificate: {}", next.error().message);
                 // Not by the wall clock, which may be set back.
                 renewal_.after(next ? *next - wall_clock() : kRenewalRetry,
                                [this] { renew(true); });
               });
}

}  // namespace sheaf::net
