#include "net/loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/system_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <map>

namespace sheaf::net {

namespace asio = boost::asio;
using boost::system::error_code;

struct Loop::Parts {
  asio::io_context context{1};
  asio::signal_set signals{context};
  std::map<int, Task> handlers;

  // This wait is always open, which also keeps run() from returning for lack of work.
  void await_signal() {
    signals.async_wait([this](error_code error, int number) {
      if (error) return;
      await_signal();
      handlers.at(number)();
    });
  }
};

Loop::Loop() : parts_(std::make_unique<Parts>()) { parts_->await_signal(); }
Loop::~Loop() = default;

void Loop::run() {
  parts_->context.run();
  parts_->context.restart();
}
void Loop::stop() { parts_->context.stop(); }
void Loop::post(Task task) { asio::post(parts_->context, std::move(task)); }
asio::io_context& Loop::context() { return parts_->context; }

void Loop::on_signal(int number, Task task) {
  parts_->handlers[number] = std::move(task);
  parts_->signals.add(number);
}

struct Timer::Parts : std::enable_shared_from_this<Parts> {
  explicit Parts(asio::io_context& context) : steady(context), wall(context) {}

  // A wait that has already expired cannot be cancelled, so each carries the number of its setting.
  auto arm(Task new_task) {
    task = std::move(new_task);
    return [self = shared_from_this(), mine = setting](error_code /*error*/) {
      if (self->setting == mine) std::exchange(self->task, nullptr)();
    };
  }

  asio::steady_timer steady;
  asio::system_timer wall;
  std::uint64_t setting = 0;
  Task task;
};

Timer::Timer(Loop& loop) : parts_(std::make_shared<Parts>(loop.context())) {}
// NOLINTNEXTLINE(bugprone-exception-escape): cancelling a timer cannot fail.
Timer::~Timer() { cancel(); }

void Timer::after(Duration delay, Task task) {
  cancel();
  parts_->steady.expires_after(delay);
  parts_->steady.async_wait(parts_->arm(std::move(task)));
}

void Timer::at(Instant wall_time, Task task) {
  cancel();
  // Nanoseconds since 1970 run out in 2262.
  constexpr auto kLatest = std::chrono::floor<Duration>(asio::system_timer::time_point::max());
  parts_->wall.expires_at(std::min(wall_time, kLatest));
  parts_->wall.async_wait(parts_->arm(std::move(task)));
}

void Timer::cancel() {
  ++parts_->setting;
  parts_->task = nullptr;
  parts_->steady.cancel();
  parts_->wall.cancel();
}

bool Timer::is_set() const { return parts_->task != nullptr; }

struct Worker::Parts {
  asio::thread_pool thread{1};
};

Worker::Worker(Loop& loop) : loop_(loop), parts_(std::make_unique<Parts>()) {}
Worker::~Worker() { parts_->thread.join(); }

// The task is destroyed on the loop, since it may hold the last reference to a connection.
void Worker::post(Task task) {
  asio::post(parts_->thread, [&loop = loop_, task = std::move(task)]() mutable {
    task();
    loop.post([spent = std::exchange(task, nullptr)] {});
  });
}

}  // namespace sheaf::net
