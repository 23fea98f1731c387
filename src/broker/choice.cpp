#include "broker/choice.h"

#include <algorithm>

namespace sheaf::broker {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLeastGain = 100ms;
constexpr Duration kLeastGainForAnotherQueue = 5s;
constexpr int kPartOfWait = 4;
// Estimates of a run differ by this part for no good reason.
constexpr int kPartOfRun = 20;

// A job that is to start at once cannot bounce, so any real gain will do.
Duration margin_for(const Delivery& present, const Delivery& next, bool is_settled) {
  const Duration least = std::max(
      kLeastGain, (present.run - next.run) > Duration{} ? present.run / kPartOfRun : Duration{});
  if (!is_settled || next.wait < kLeastGainForAnotherQueue) return least;
  return std::max({least, kLeastGainForAnotherQueue, present.wait / kPartOfWait});
}

}  // namespace

std::optional<std::string_view> ruled_out(const SiteWishes& wishes, std::string_view site) {
  if (!wishes.sealed_to.empty() && !lists(wishes.sealed_to, site))
    return "the job is not sealed to it";
  if (lists(wishes.never, site)) return "the job excludes it";
  if (!wishes.only.empty() && !lists(wishes.only, site)) return "the job names other sites";
  return std::nullopt;
}

Duration cost_of(const Delivery& delivery, bool preferred, Brokerage broker) {
  const Duration time =
      broker == Brokerage::earliest ? delivery.stage_in + delivery.wait : delivery.total();
  return preferred ? time / 2 : time;
}

void sort_bids(std::vector<Bid>& bids, Brokerage broker) {
  std::ranges::stable_sort(bids, {}, [&](const Bid& bid) {
    const auto& delivery = bid.offer.delivery;
    return delivery ? cost_of(*delivery, bid.preferred, broker) : Duration::max();
  });
}

bool is_worth_moving(const Bid& present, const Bid& other, Brokerage broker) {
  const auto& here = present.offer.delivery;
  const auto& there = other.offer.delivery;
  if (!here || !there) return there.has_value();
  return cost_of(*there, other.preferred, broker) +
             std::max<Duration>(margin_for(*here, *there, true), 1s) <=
         cost_of(*here, present.preferred, broker);
}

std::vector<Award> award(std::span<const Bid> bids, const Fallback& fallback, std::int64_t tasks,
                         Brokerage broker) {
  std::vector<Award> places;
  for (const Bid& bid : bids) {
    if (&bid == fallback.bid || bid.peer == NodeId{} || !bid.offer.delivery) continue;
    Delivery delivery = *bid.offer.delivery;
    places.push_back({&bid, delivery});
    for (const Duration wait : bid.offer.later_waits) {
      delivery.wait = wait;
      places.push_back({&bid, delivery});
    }
  }
  const auto cost = [&](const Award& it) {
    return cost_of(it.delivery, it.bid->preferred, broker);
  };
  std::ranges::stable_sort(places, {}, cost);

  std::vector<Award> awards;
  for (auto place = places.begin(); place != places.end() && std::ssize(awards) < tasks; ++place) {
    std::optional<Duration> rival;
    if (fallback.bid != nullptr && fallback.bid->offer.delivery) {
      Award stay{fallback.bid, *fallback.bid->offer.delivery};
      if (const Starts* starts = fallback.starts) {
        stay.delivery.wait += starts->of(tasks - 1 - std::ssize(awards)) - starts->of(0);
      }
      rival = cost(stay);
      if (cost(*place) + margin_for(stay.delivery, place->delivery, fallback.is_settled) > *rival)
        break;
    }
    // The best place at another peer that no task gets.
    const auto spare =
        std::find_if(places.begin() + std::min(tasks, std::ssize(places)), places.end(),
                     [&](const Award& it) { return it.bid->peer != place->bid->peer; });
    if (spare != places.end()) rival = std::min(cost(*spare), rival.value_or(Duration::max()));
    if (rival) {
      const Duration slack = (*rival - cost(*place)) * (place->bid->preferred ? 2 : 1);
      place->longest_wait = place->delivery.wait + slack + Seconds{1};
    }
    awards.push_back(*place);
  }
  return awards;
}

}  // namespace sheaf::broker
