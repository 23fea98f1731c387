#include "sched/census.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "sched/crowd.h"

namespace sheaf::sched {

Census::Census() = default;
Census::Census(const Census& /*other*/) {}
Census::~Census() = default;

Census& Census::operator=(const Census& other) {
  if (this != &other) nodes_changed();
  return *this;
}

void Census::nodes_changed() {
  all_.clear();
  crowds_.clear();
  presence_changed();
}

const std::vector<const Host*>& Census::all(const Hosts& hosts) {
  if (all_.size() == hosts.size()) return all_;
  nodes_changed();
  ids_.clear();
  for (const auto& [id, host] : hosts) {
    all_.push_back(&host);
    ids_.push_back(id);
  }
  return all_;
}

std::vector<NodeId> Census::absent(const Hosts& hosts) {
  if (std::exchange(absent_at_, presence_) == presence_) return absent_;
  absent_.clear();
  for (const auto& [id, host] : hosts) {
    if (!host.connected) absent_.push_back(id);
  }
  return absent_;
}

std::size_t Census::index_of(NodeId node) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(ids_, node) - ids_.begin());
}

Crowd& Census::crowd_of(const Candidates& candidates) {
  if (crowds_.empty()) {
    changed_.clear();
    free_.resize(all_.size());
    first_end_.resize(all_.size());
    for (std::vector<Instant>& times : first_with_) times.resize(all_.size());
    for (std::size_t index = 0; index < all_.size(); ++index) measure(index);
  }
  std::unique_ptr<Crowd>& crowd = crowds_[candidates.begin()];
  if (!crowd) crowd = std::make_unique<Crowd>(candidates, all_, *this);
  return *crowd;
}

void Census::tidy() {
  std::erase_if(crowds_, [](const auto& entry) { return !entry.second->is_wanted(); });
  const bool has_changed = std::exchange(crowds_at_, presence_) != presence_;
  for (const auto& [list, crowd] : crowds_) crowd->tidy(has_changed);
  catch_up();
}

void Census::catch_up() {
  if (crowds_.empty()) changed_.clear();
  if (changed_.empty()) return;
  std::vector<std::size_t> gained;
  for (const NodeId node : changed_) {
    const std::size_t index = index_of(node);
    const Resources before = free_[index];
    measure(index);
    if (!before.covers(free_[index])) gained.push_back(index);
  }
  changed_.clear();
  if (gained.empty()) return;
  for (const auto& [list, crowd] : crowds_) crowd->room_grew(gained);
}

void Census::measure(std::size_t index) {
  const Host& host = *all_[index];
  Resources& free = free_[index] = host.spec.capacity() - host.allocated();
  if (host.spec.share_gpus) free.gpus = host.spec.capacity().gpus;
  int cpus = free.cpus;
  Instant time = Instant::min();
  auto hold = host.holds().begin();
  first_end_[index] = hold == host.holds().end() ? time : hold->second.until;
  for (std::size_t size = 0; size < kSizes; ++size) {
    for (; cpus < 1 << size && hold != host.holds().end(); ++hold) {
      cpus += hold->second.resources.cpus;
      time = hold->second.until;
    }
    first_with_.at(size)[index] = time;
  }
}

const std::vector<Instant>& Census::first_with(int cpus) const {
  const auto width = static_cast<std::size_t>(std::bit_width(static_cast<unsigned>(cpus)));
  return first_with_.at(std::clamp<std::size_t>(width, 1, kSizes) - 1);
}

}  // namespace sheaf::sched
