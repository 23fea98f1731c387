#include "files/relay.h"

namespace sheaf::files {
namespace {

constexpr std::size_t kMostWaiting = 8;

}  // namespace

Result<void> Relay::hand(std::string& block) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return waiting_.size() < kMostWaiting; });
  waiting_.push_back(std::exchange(block, {}));
  if (!spare_.empty()) {
    block = std::move(spare_.back());
    spare_.pop_back();
  }
  changed_.notify_one();
  return result_;
}

Result<void> Relay::finish() {
  {
    const std::scoped_lock lock(mutex_);
    finished_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
  return result_;
}

void Relay::work() {
  Result<void> taken;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return finished_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    std::string block = std::move(waiting_.front());
    waiting_.pop_front();
    // Woken only when there is room for several, the other thread switches less often.
    if (waiting_.size() == kMostWaiting / 2) changed_.notify_one();
    lock.unlock();
    if (taken) taken = take_(block);
    lock.lock();
    result_ = taken;
    spare_.push_back(std::move(block));
  }
}

}  // namespace sheaf::files
