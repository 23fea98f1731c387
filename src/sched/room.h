// room.h: what is free on a node at some moment, and what a job would take of it.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "model/node.h"
#include "model/policy.h"

namespace sheaf::sched {

// An attempt with no time limit is taken to end after this, the oldest first. So the set that a job
// waits for only ever shrinks, while a job with a limit may always pass one that waits for them.
inline constexpr Instant kNoEnd{std::chrono::years{100'000}};
inline constexpr Instant kForever = kNoEnd + std::chrono::years{100'000};

[[nodiscard]] constexpr Instant end_without_limit(AttemptId attempt) {
  return kNoEnd + Duration{raw(attempt)};
}

// What an attempt takes from one node.
struct Hold {
  Resources resources;
  std::vector<std::string> gpu_ids;
  int gpu_permille = kWholeGpu;  // Of each.
  const Queue* queue = nullptr;  // Set only if the queue limits its jobs on a node.
  Instant until = kForever;      // At the latest.
};

class Room {
 public:
  // Of a node with nothing on it, for a job of this queue.
  Room(const NodeSpec& node, const std::vector<std::string>& busy_gpus, const Queue* queue);

  void take(const Hold& hold) { add(hold, -1); }
  void give_back(const Hold& hold) { add(hold, 1); }
  void take(const Resources& resources) { free_ = free_ - resources; }
  // Keeps what both have.
  void narrow_to(const Room& other);
  // Has just what the hold has, of each thing that the hold has any of.
  void confine_to(const Hold& hold);
  // Whether more has been taken than there is, of something that the hold has.
  [[nodiscard]] bool lacks_any_of(const Hold& hold) const;

  // Counts the GPUs that would do for the request.
  [[nodiscard]] Resources free_for(const Request& request) const;
  [[nodiscard]] bool takes_another_job() const { return jobs_left_ > 0; }
  [[nodiscard]] bool fits(const Request& request) const { return fits(request, need_of(request)); }
  // For a caller that asks many rooms of one node.
  [[nodiscard]] Resources need_of(const Request& request) const;
  [[nodiscard]] bool fits(const Request& request, const Resources& need) const {
    return takes_another_job() && (need.gpus == 0 ? free_ : free_for(request)).covers(need);
  }
  [[nodiscard]] bool fits_but_for_cpus(const Request& request) const;

  // For a request that fits. Of the GPUs that would do, it gets those that are fullest in
  // `present`, which keeps whole cards whole and leaves to others those that are free now.
  [[nodiscard]] Hold hold_for(const Request& request, const Room& present) const;

 private:
  void add(const Hold& hold, int sign) {
    free_ = sign > 0 ? free_ + hold.resources : free_ - hold.resources;
    if (queue_ != nullptr && hold.queue == queue_) jobs_left_ += sign;
    if (!hold.gpu_ids.empty()) add_cards(hold, sign);
  }
  void add_cards(const Hold& hold, int sign);
  [[nodiscard]] bool card_fits(std::size_t card, const Request& request) const;

  const NodeSpec* node_;
  const Queue* queue_;      // Null if it may have any number of jobs here.
  int jobs_left_ = 1;       // That the queue may still have here.
  Resources free_;          // Its GPUs are not used.
  std::vector<int> cards_;  // In thousandths.
};

}  // namespace sheaf::sched
