#include "sched/room.h"

#include <algorithm>

#include "sched/matching.h"

namespace sheaf::sched {

Room::Room(const NodeSpec& node, const std::vector<std::string>& busy_gpus, const Queue* queue)
    : node_(&node), queue_(nullptr), free_(node.capacity()) {
  if (queue != nullptr && queue->jobs_per_node) {
    queue_ = queue;
    jobs_left_ = *queue->jobs_per_node;
  }
  cards_.reserve(node.gpus.size());
  for (const Gpu& gpu : node.gpus) {
    cards_.push_back(std::ranges::count(busy_gpus, gpu.id) > 0 ? 0 : kWholeGpu);
  }
}

void Room::add_cards(const Hold& hold, int sign) {
  for (const std::string& id : hold.gpu_ids) {
    const auto card = std::ranges::find(node_->gpus, id, &Gpu::id) - node_->gpus.begin();
    if (card < std::ssize(cards_)) cards_[card] += sign * hold.gpu_permille;
  }
}

void Room::narrow_to(const Room& other) {
  free_.cpus = std::min(free_.cpus, other.free_.cpus);
  free_.memory_mib = std::min(free_.memory_mib, other.free_.memory_mib);
  free_.tmp_mib = std::min(free_.tmp_mib, other.free_.tmp_mib);
  jobs_left_ = std::min(jobs_left_, other.jobs_left_);
  for (std::size_t card = 0; card < cards_.size(); ++card) {
    cards_[card] = std::min(cards_[card], other.cards_[card]);
  }
}

void Room::confine_to(const Hold& hold) {
  const Resources& kept = hold.resources;
  free_.cpus = kept.cpus;
  if (kept.memory_mib > 0) free_.memory_mib = kept.memory_mib;
  if (kept.tmp_mib > 0) free_.tmp_mib = kept.tmp_mib;
  if (kept.gpus == 0) return;
  std::ranges::fill(cards_, 0);
  add_cards(hold, 1);
}

bool Room::lacks_any_of(const Hold& hold) const {
  for (std::size_t card = 0; card < cards_.size(); ++card) {
    if (cards_[card] < 0 && std::ranges::count(hold.gpu_ids, node_->gpus[card].id) > 0) return true;
  }
  const Resources& has = hold.resources;
  return (has.cpus > 0 && free_.cpus < 0) || (has.memory_mib > 0 && free_.memory_mib < 0) ||
         (has.tmp_mib > 0 && free_.tmp_mib < 0);
}

bool Room::card_fits(std::size_t card, const Request& request) const {
  const Gpu& gpu = node_->gpus[card];
  return cards_[card] >= permille_of(gpu, request, *node_) && suits(gpu, request);
}

Resources Room::free_for(const Request& request) const {
  Resources free = free_;
  free.gpus = 0;
  for (std::size_t card = 0; request.gpus > 0 && card < cards_.size(); ++card) {
    if (card_fits(card, request)) ++free.gpus;
  }
  return free;
}

Resources Room::need_of(const Request& request) const { return demand(request, *node_); }

bool Room::fits_but_for_cpus(const Request& request) const {
  Resources need = demand(request, *node_);
  need.cpus = 0;
  return fits(request, need);
}

Hold Room::hold_for(const Request& request, const Room& present) const {
  Hold hold{.resources = demand(request, *node_), .queue = queue_};
  if (request.gpus == 0) return hold;
  std::vector<std::size_t> fitting;
  for (std::size_t card = 0; card < cards_.size(); ++card) {
    if (card_fits(card, request)) fitting.push_back(card);
  }
  std::ranges::stable_sort(fitting, {}, [&](std::size_t card) { return present.cards_[card]; });
  fitting.resize(static_cast<std::size_t>(request.gpus));
  for (const std::size_t card : fitting) hold.gpu_ids.push_back(node_->gpus[card].id);
  hold.gpu_permille = permille_of(node_->gpus[fitting.front()], request, *node_);
  return hold;
}

}  // namespace sheaf::sched
