// choice.h: which offers a job's tasks take, and when one is worth leaving its place for.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "broker/outlook.h"
#include "model/grid.h"

namespace sheaf::broker {

// Why the job's wishes rule a site out, if they do.
[[nodiscard]] std::optional<std::string_view> ruled_out(const SiteWishes& wishes,
                                                        std::string_view site);

struct Bid {
  NodeId peer{};  // Zero for the site's own.
  SiteOffer offer;
  bool preferred = false;
};

// What is minimised. A preferred site's time counts half.
[[nodiscard]] Duration cost_of(const Delivery& delivery, bool preferred, Brokerage broker);

// Those that are out come last.
void sort_bids(std::vector<Bid>& bids, Brokerage broker);

struct Award {
  const Bid* bid = nullptr;
  Delivery delivery;                     // For this task.
  std::optional<Duration> longest_wait;  // Past which it would be better off elsewhere.
};

// What staying is worth: `delivery` is for the job's next task, and `starts` for all of them.
struct Fallback {
  const Bid* bid = nullptr;  // Null if it cannot stay.
  const Starts* starts = nullptr;
  bool is_settled = false;  // It has had a place in a queue, which it leaves only for a clear gain.
};

// For a task that waits under the first offer.
[[nodiscard]] bool is_worth_moving(const Bid& present, const Bid& other, Brokerage broker);

// The tasks that should go to peers now. Each must beat the last task that would otherwise stay,
// and a peer gets only those that it can start about as soon as its first, so shares follow
// progress.
[[nodiscard]] std::vector<Award> award(std::span<const Bid> bids, const Fallback& fallback,
                                       std::int64_t tasks, Brokerage broker);

}  // namespace sheaf::broker
