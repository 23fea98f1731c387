// agenda.h: the one clock and the one source of chance, on which all else in the world depends.
#pragma once

#include <functional>
#include <map>
#include <random>

#include "base/time.h"

namespace sheaf::faults {

using namespace std::chrono_literals;
using Task = std::function<void()>;

class Agenda {
 public:
  explicit Agenda(std::uint64_t seed) : random_(seed) {}

  // The true time, which no machine knows.
  [[nodiscard]] Instant now() const { return now_; }
  void after(Duration delay, Task task) { tasks_.emplace(now_ + delay, std::move(task)); }

  // Gives false if nothing is due by then, and it is that time.
  bool step(Instant until) {
    if (tasks_.empty() || tasks_.begin()->first > until) {
      now_ = until;
      return false;
    }
    const auto next = tasks_.extract(tasks_.begin());
    now_ = next.key();
    next.mapped()();
    return true;
  }

  // Not the standard distributions, which differ between libraries.
  [[nodiscard]] int below(std::size_t end) { return static_cast<int>(random_() % end); }
  [[nodiscard]] bool one_in(std::size_t count) { return below(count) == 0; }
  [[nodiscard]] Duration up_to(Duration most) { return Duration{random_() % (most.count() + 1)}; }
  // Mostly short, and now and then a hundred times as long.
  [[nodiscard]] Duration lag(Duration usual) {
    return up_to(is_stormy && one_in(30) ? 100 * usual : usual);
  }

  bool is_stormy = true;  // Faults may still happen.

 private:
  std::mt19937_64 random_;
  Instant now_{500'000h};
  std::multimap<Instant, Task> tasks_;  // Those of one instant run in the order of their coming.
};

// Tasks that are bound to it never run once it has been renewed, as when a process dies.
class Life {
 public:
  void renew() { ++number_; }
  [[nodiscard]] Task bind(Task task) {
    return [this, number = number_, task = std::move(task)] {
      if (number == number_) task();
    };
  }

 private:
  int number_ = 0;
};

}  // namespace sheaf::faults
