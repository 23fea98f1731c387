#include "site/turnstile.h"

namespace sheaf::site {

void Turnstile::enter(const Call& call, net::Task start) {
  lines_[call.actor.user.uid].push_back(std::move(start));
  if (!is_busy_) admit_next();
}

void Turnstile::admit_next() {
  is_busy_ = !lines_.empty();
  if (!is_busy_) return;
  auto line = lines_.upper_bound(served_);
  if (line == lines_.end()) line = lines_.begin();
  served_ = line->first;
  const net::Task start = std::move(line->second.front());
  line->second.pop_front();
  if (line->second.empty()) lines_.erase(line);
  start();
}

}  // namespace sheaf::site
