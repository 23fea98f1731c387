// errand.h: one piece of blocking work at a time, which nobody has to wait for.
//
// Unlike a Worker it has a thread only while it is busy, and destroying it abandons the work: a
// dial that hangs in a name look-up must not keep a daemon from stopping.
#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "net/loop.h"

namespace sheaf::net {

class Errand {
 public:
  explicit Errand(Loop& loop) : sender_(std::make_shared<Sender>()) { sender_->loop = &loop; }
  Errand(const Errand&) = delete;
  Errand& operator=(const Errand&) = delete;
  ~Errand() {
    const std::scoped_lock lock(sender_->mutex);
    sender_->loop = nullptr;
  }

  [[nodiscard]] bool is_busy() const { return busy_; }

  // `work` must own all that it uses. `then` gets its result on the loop, if this still exists.
  template <class Work, class Then>
  void run(Work work, Then then) {
    busy_ = true;
    std::thread([this, sender = sender_, work = std::move(work), then = std::move(then)] {
      auto result = std::make_shared<decltype(work())>(work());
      const std::scoped_lock lock(sender->mutex);
      if (sender->loop == nullptr) return;
      sender->loop->post([this, sender, result = std::move(result), then] {
        if (sender->loop == nullptr) return;
        busy_ = false;
        then(std::move(*result));
      });
    }).detach();
  }

 private:
  struct Sender {
    std::mutex mutex;
    Loop* loop = nullptr;
  };

  std::shared_ptr<Sender> sender_;
  bool busy_ = false;
};

}  // namespace sheaf::net
