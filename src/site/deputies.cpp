#include "site/deputies.h"

namespace sheaf::site {
namespace {

constexpr std::size_t kDeputiesForEachUser = 4;
constexpr Duration kIdleTime{1000};

}  // namespace

Deputies::Deputies(net::Loop& loop, bool sudo)
    : sudo_(sudo), dismissal_(loop), crew_(loop, kDeputiesForEachUser) {}

Deputies::~Deputies() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  for (const net::Leash& leash : busy_) leash.cut();
}

Result<Deputy> Deputies::take(const User& user) {
  std::unique_lock lock(mutex_);
  // The one that was used last, so that the others are let go.
  const auto [first, last] = idle_.equal_range(user.uid);
  auto kept = first == last ? decltype(idle_)::node_type() : idle_.extract(std::prev(last));
  lock.unlock();
  Deputy deputy = kept ? std::move(kept.mapped().deputy) : SHEAF_TRY(Deputy::start(user, sudo_));
  lock.lock();
  if (stopping_) return fail(ErrorCode::conflict, "the site is stopping");
  busy_.push_back(deputy.leash());
  return deputy;
}

void Deputies::give_back(const User& user, Deputy deputy, bool sound) {
  const std::scoped_lock lock(mutex_);
  busy_.remove(deputy.leash());
  if (sound) idle_.emplace(user.uid, Idle{std::move(deputy), std::chrono::steady_clock::now()});
}

void Deputies::dismiss_later() {
  if (dismissal_.is_set()) return;
  dismissal_.after(kIdleTime, [this] {
    const std::scoped_lock lock(mutex_);
    const auto too_long = std::chrono::steady_clock::now() - kIdleTime;
    std::erase_if(idle_, [&](const auto& entry) { return entry.second.since <= too_long; });
    if (!idle_.empty()) dismiss_later();
  });
}

}  // namespace sheaf::site
