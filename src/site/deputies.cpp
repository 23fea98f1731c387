#include "site/deputies.h"

namespace sheaf::site {
namespace {

constexpr std::size_t kDeputiesForEachUser = 4;
constexpr Duration kIdleTime{1000};

}  // namespace

Deputies::Deputies(net::Loop& loop) : dismissal_(loop), crew_(loop, kDeputiesForEachUser) {}

Deputies::~Deputies() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  for (const net::Leash& leash : busy_) leash.cut();
}

Result<Deputy> Deputies::take(const User& user) {
  std::unique_lock lock(mutex_);
  auto kept = idle_.extract(key_of(user));
  lock.unlock();
  Deputy deputy = kept ? std::move(kept.mapped()) : SHEAF_TRY(Deputy::start(user));
  lock.lock();
  if (stopping_) return fail(ErrorCode::conflict, "the site is stopping");
  busy_.push_back(deputy.leash());
  return deputy;
}

void Deputies::give_back(const User& user, Deputy deputy, bool sound) {
  const std::scoped_lock lock(mutex_);
  busy_.remove(deputy.leash());
  if (sound) idle_.emplace(key_of(user), std::move(deputy));
}

void Deputies::dismiss_later() {
  if (dismissal_.is_set()) return;
  dismissal_.after(kIdleTime, [this] {
    const std::scoped_lock lock(mutex_);
    idle_.clear();
  });
}

}  // namespace sheaf::site
