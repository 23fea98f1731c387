// turnstile.h: lets users take turns at a thread, so that however many questions one of them asks,
// another waits for only one.
#pragma once

#include <deque>
#include <map>
#include <utility>

#include "net/loop.h"
#include "site/call.h"

namespace sheaf::site {

class Turnstile {
 public:
  explicit Turnstile(net::Worker& worker) : worker_(worker) {}

  // As Worker::run().
  template <class Work, class Then>
  void run(const Call& call, Work work, Then then) {
    enter(call, [this, work = std::move(work), then = std::move(then)]() mutable {
      worker_.run(std::move(work), [this, then = std::move(then)](auto&& result) mutable {
        admit_next();
        then(std::forward<decltype(result)>(result));
      });
    });
  }

 private:
  void enter(const Call& call, net::Task start);
  void admit_next();

  net::Worker& worker_;
  std::map<std::uint32_t, std::deque<net::Task>> lines_;  // By uid.
  std::uint32_t served_ = 0;
  bool is_busy_ = false;
};

}  // namespace sheaf::site
