#include "site/throttle.h"

#include <algorithm>

namespace sheaf::site {

std::optional<Duration> Throttle::take(const std::string& key, Moment now) {
  constexpr std::size_t kFewKeys = 64;
  if (whole_at_.size() >= prune_at_) {
    std::erase_if(whole_at_, [&](const auto& it) { return it.second <= now; });
    prune_at_ = 2 * whole_at_.size() + kFewKeys;
  }
  Moment& whole_at = whole_at_[key];
  const Moment after = std::max(whole_at, now) + pace_;
  if (after > now + burst_ * pace_)
    return std::chrono::ceil<Duration>(after - now - burst_ * pace_);
  whole_at = after;
  return std::nullopt;
}

void Throttle::give_back(const std::string& key) {
  if (const auto found = whole_at_.find(key); found != whole_at_.end()) found->second -= pace_;
}

}  // namespace sheaf::site
