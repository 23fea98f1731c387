#include "net/crew.h"

#include <system_error>
#include <utility>

namespace sheaf::net {
namespace {

constexpr std::size_t kMostThreads = 512;
constexpr Duration kRetryPause{100};

}  // namespace

Crew::~Crew() {
  for (auto& [name, lane] : lanes_) {
    for (const Piece& piece : lane.running) piece.leash.cut();
  }
  for (auto& [name, lane] : lanes_) {
    for (Piece& piece : lane.running) piece.thread.join();
  }
}

void Crew::add(const std::string& lane, Piece piece) {
  lanes_[lane].waiting.push_back(std::move(piece));
  line_up(lane);
  advance();
}

void Crew::line_up(const std::string& name) {
  Lane& lane = lanes_.at(name);
  if (lane.waiting.empty()) {
    if (lane.running.empty()) lanes_.erase(name);
  } else if (lane.running.size() < lane_width_ && !std::exchange(lane.has_turn, true)) {
    turns_.push_back(name);
  }
}

void Crew::advance() {
  while (!turns_.empty() && threads_ < kMostThreads) {
    const std::string name = turns_.front();
    if (!start_next(name)) return retry_.after(kRetryPause, [this] { advance(); });
    turns_.pop_front();
    lanes_.at(name).has_turn = false;
    line_up(name);
  }
}

bool Crew::start_next(const std::string& name) {
  Lane& lane = lanes_.at(name);
  const auto piece = lane.waiting.begin();
  const auto finish = [this, name, piece] {
    piece->thread.join();
    --threads_;
    const Task then = std::move(piece->then);
    lanes_.at(name).running.erase(piece);
    line_up(name);
    advance();
    then();
  };
  try {
    piece->thread = std::thread([this, piece, finish] {
      piece->work();
      loop_.post(finish);
    });
  } catch (const std::system_error&) {
    return false;
  }
  lane.running.splice(lane.running.end(), lane.waiting, piece);
  ++threads_;
  return true;
}

}  // namespace sheaf::net
