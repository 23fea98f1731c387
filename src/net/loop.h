// loop.h: a daemon's event loop, its timers and its helper threads.
//
// Asio stays behind this interface, because it adds seconds to every file that includes it. An idle
// loop sleeps: nothing here polls.
#pragma once

#include <functional>
#include <memory>

#include "base/time.h"

namespace boost::asio {
class io_context;
}

namespace sheaf::net {

using Task = std::function<void()>;

class Loop {
 public:
  Loop();
  ~Loop();

  // Returns after stop().
  void run();
  void stop();
  // The only member that another thread may call.
  void post(Task task);
  void on_signal(int number, Task task);

  [[nodiscard]] boost::asio::io_context& context();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// Setting it again, cancelling it or destroying it all make sure that the old task never runs.
class Timer {
 public:
  explicit Timer(Loop& loop);
  ~Timer();

  void after(Duration delay, Task task);
  void at(Instant wall_time, Task task);  // Follows the clock if it is set.
  void cancel();
  [[nodiscard]] bool is_set() const;

 private:
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

// A thread for work that may block. Tasks run in order, and all of them before it is destroyed.
class Worker {
 public:
  explicit Worker(Loop& loop);
  ~Worker();

  // Runs `work` on the thread, then `then` with its result on the loop.
  template <class Work, class Then>
  void run(Work work, Then then) {
    post([&loop = loop_, work = std::move(work), then = std::move(then)]() mutable {
      loop.post([result = work(), then = std::move(then)]() mutable { then(std::move(result)); });
    });
  }

 private:
  void post(Task task);

  struct Parts;
  Loop& loop_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sheaf::net
