#include "net/crew.h"

namespace sheaf::net {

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
  advance(lane);
}

void Crew::advance(const std::string& name) {
  Lane& lane = lanes_[name];
  for (; !lane.waiting.empty() && lane.running.size() < lane_width_; lane.waiting.pop_front()) {
    const auto piece = lane.running.insert(lane.running.end(), std::move(lane.waiting.front()));
    piece->thread = std::thread([this, name, piece] {
      piece->work();
      loop_.post([this, name, piece] {
        piece->thread.join();
        const Task then = std::move(piece->then);
        lanes_.at(name).running.erase(piece);
        advance(name);
        then();
      });
    });
  }
  if (lane.running.empty()) lanes_.erase(name);
}

}  // namespace sheaf::net
