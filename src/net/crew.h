// crew.h: blocking work on connections, with a thread for each piece while it lasts.
//
// Work waits its turn in a lane, so that one caller's slow connections cannot take every thread.
// When the process has all the threads that it may, the lanes take turns.
#pragma once

#include <cstddef>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "net/channel.h"
#include "net/loop.h"

namespace sheaf::net {

class Crew {
 public:
  Crew(Loop& loop, std::size_t lane_width) : loop_(loop), lane_width_(lane_width), retry_(loop) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  // Cuts the leashes of the work that has begun, and waits for it. The loop must have stopped.
  ~Crew();

  // Runs `work` on a thread, then `then` with its result on the loop, where both are destroyed.
  template <class Work, class Then>
  void run(const std::string& lane, Work work, Then then, const Leash& leash = {}) {
    const auto result = std::make_shared<std::optional<decltype(work())>>();
    add(lane, {.work = [result, work = std::move(work)]() mutable { result->emplace(work()); },
               .then = [result, then = std::move(then)]() mutable { then(std::move(**result)); },
               .leash = leash});
  }

 private:
  struct Piece {
    Task work;
    Task then;
    Leash leash;
    std::thread thread;
  };
  struct Lane {
    std::list<Piece> running;
    std::list<Piece> waiting;
    bool has_turn = false;
  };

  void add(const std::string& lane, Piece piece);
  void line_up(const std::string& name);
  void advance();
  [[nodiscard]] bool start_next(const std::string& name);

  Loop& loop_;
  std::size_t lane_width_;
  std::map<std::string, Lane> lanes_;
  std::deque<std::string> turns_;  // The lanes that lack nothing but a thread.
  std::size_t threads_ = 0;
  Timer retry_;
};

}  // namespace sheaf::net
