#include "exec/poll.h"

#include <algorithm>
#include <limits>
#include <vector>

namespace sheaf::keeper {
namespace {

int timeout_for(Moment until) {
  if (until == kNever) return -1;
  const Duration left = std::chrono::ceil<Duration>(until - Clock::now());
  return static_cast<int>(
      std::clamp<Duration::rep>(left.count(), 0, std::numeric_limits<int>::max()));
}

}  // namespace

void Poll::watch(int fd, short events) {
  if (fd >= 0) wanted_[fd] = static_cast<short>(wanted_[fd] | events);
}

void Poll::wait() {
  std::vector<pollfd> sources;
  sources.reserve(wanted_.size());
  for (const auto& [fd, events] : wanted_) sources.push_back({.fd = fd, .events = events});
  poll(sources.data(), sources.size(), timeout_for(until_));
  for (const pollfd& source : sources) {
    if (source.revents != 0) news_[source.fd] = source.revents;
  }
}

short Poll::news_of(int fd) const {
  const auto found = news_.find(fd);
  return found == news_.end() ? short{0} : found->second;
}

}  // namespace sheaf::keeper
