#include "core/shortlist.h"

#include <algorithm>
#include <chrono>
#include <tuple>

#include "broker/survey.h"
#include "sched/pace.h"

namespace sheaf::core {
namespace {

// In seconds, as if every task that waits there were like this one.
double guess_delivery(const Peer& peer, const peer::Card& card) {
  const Request& request = card.terms.request;
  const peer::Summary summary = peer.heard.value_or(peer::Summary{});
  const double pace =
      request.benchmark ? sched::pace_with(peer.capability.best_scores, *request.benchmark) : 1;
  const double run = in_seconds(card.run) * pace;
  if (broker::might_fit(summary.load.free, request)) return run;
  const double turns = (static_cast<double>(summary.load.waiting) + 1) * request.cpus() /
                       std::max(summary.load.capacity.cpus, 1);
  return in_seconds(summary.wait.value_or(Duration{})) + (turns + 1) * run;
}

}  // namespace

void shortlist(std::vector<NodeId>& peers, const SiteState& state, const Round& round) {
  const peer::Card& card = round.ask.card;
  const auto trail = state.grid.trails.find(round.job);
  const NodeId holder = round.lodged ? state.attempts.at(*round.lodged).lead : NodeId{};
  const bool is_drawn = trail != state.grid.trails.end() && !trail->second.puller.empty() &&
                        (round.lodged || trail->second.own);
  std::vector<std::tuple<bool, bool, bool, double, std::size_t, NodeId>> ranked;
  for (const NodeId id : peers) {
    const Peer& peer = state.grid.peers.at(id);
    const bool has_called = trail != state.grid.trails.end() && trail->second.puller == peer.name;
    if (is_drawn && !has_called && id != holder) continue;
    ranked.emplace_back(id == holder, broker::might_hold(peer.capability, card.terms),
                        has_called || lists(card.terms.request.sites.preferred, peer.name),
                        -guess_delivery(peer, card),
                        (ranked.size() + round.ask.question * kPeersAtOnce) % peers.size(), id);
  }
  std::ranges::sort(ranked);
  peers.resize(ranked.size());
  std::ranges::transform(ranked, peers.begin(),
                         [](const auto& it) { return std::get<NodeId>(it); });
}

}  // namespace sheaf::core
