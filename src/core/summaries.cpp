#include "core/summaries.h"

#include <algorithm>

#include "broker/survey.h"
#include "sched/forecast.h"

namespace sheaf::core {
namespace {

constexpr Seconds kLeastInterval{1};
// With no more news, this often a few more of a large grid's sites get the last.
constexpr Seconds kCatchUpInterval{600};
// Its own name may come back to a gateway from another, and so on for ever.
constexpr std::size_t kMostAcquaintances = 256;

Capability own_capability(const SiteState& state) {
  Capability capability = broker::capability_of(state.hosts);
  if (!capability.is_gateway) return capability;
  const auto add = [&](const Acquaintance& site) {
    const bool is_known = site.certificate == state.grid.certificate ||
                          find_named(capability.beyond, site.name) != nullptr;
    if (!is_known && capability.beyond.size() < kMostAcquaintances)
      capability.beyond.push_back(site);
  };
  for (const auto& [id, peer] : state.grid.peers) {
    if (state.policy().for_peer(peer.name).send) add({peer.name, peer.certificate});
  }
  for (const auto& [id, peer] : state.grid.peers) {
    if (state.policy().for_peer(peer.name).send) std::ranges::for_each(peer.capability.beyond, add);
  }
  return capability;
}

// A gateway's is that of the sites to which it would pass jobs.
Load own_load(const SiteState& state, Instant now, NodeId hearer = {}) {
  Load load = broker::load_of(state, now);
  if (!state.hosts.empty()) return load;
  for (const auto& [id, peer] : state.grid.peers) {
    if (id == hearer || !peer.heard || !peer.heard->welcomes || peer.capability.is_gateway)
      continue;
    load.capacity = load.capacity + peer.heard->load.capacity;
    load.free = load.free + peer.heard->load.free;
  }
  return load;
}

bool is_underused(const Load& load, int per_cent) {
  const std::int64_t used = load.capacity.cpus - load.free.cpus;
  return 100 * used < std::int64_t{per_cent} * load.capacity.cpus;
}

// Those who have heard least lately. Idle room is first offered where jobs wait.
std::set<NodeId> audience_of(const Grid& grid, bool pulls) {
  std::vector<std::tuple<bool, std::uint64_t, NodeId>> behind;
  for (const auto& [id, peer] : grid.peers) {
    if (!peer.connected || peer.told_edition == grid.edition) continue;
    behind.emplace_back(!(pulls && peer.heard && peer.heard->load.waiting > 0), peer.told_edition,
                        id);
  }
  std::ranges::sort(behind);
  behind.resize(std::min(behind.size(), kPeersAtOnce));
  std::set<NodeId> ids;
  for (const auto& entry : behind) ids.insert(std::get<NodeId>(entry));
  return ids;
}

}  // namespace

std::optional<Duration> usual_wait(const SiteState& state, const Load& load, Instant now) {
  if (load.capacity.cpus == 0) return std::nullopt;
  if (load.free.cpus > 0) return Duration{};
  Instant first = Instant::max();
  for (const auto& [attempt, tenant] : state.tenants())
    first = std::min(first, sched::likely_end(state, tenant, now));
  for (const auto& [id, engine] : state.engines) {
    for (const Partition& partition : engine.partitions) {
      if (!partition.freed.empty()) first = std::min(first, partition.freed.front().time);
    }
  }
  return first == Instant::max() ? std::nullopt : std::optional(std::max(first, now) - now);
}

void send_summaries(Turn& turn) {
  SiteState& state = turn.state;
  Grid& grid = state.grid;
  const Load load = own_load(state, turn.now);
  const Capability capability = own_capability(state);
  const auto welcomes = [&](const Peer& peer) {
    return !state.stopping && state.policy().for_peer(peer.name).share != Sharing::none;
  };
  const auto is_owed = [&](const Peer& peer) {
    return peer.connected && peer.told_welcome != welcomes(peer);
  };
  const bool has_more = !grid.least_free.covers(load.free);
  grid.least_free = has_more ? grid.least_free : load.free;
  const bool is_urgent =
      std::ranges::any_of(grid.peers, [&](const auto& entry) { return is_owed(entry.second); });
  const bool is_news = has_more || load != grid.told_load || capability != grid.told_capability;
  const auto is_behind = [&](const auto& entry) {
    return entry.second.connected && entry.second.told_edition < grid.edition;
  };
  if (!is_urgent && !is_news && std::ranges::none_of(grid.peers, is_behind)) return;
  const Instant due = grid.told_time + (is_news ? kLeastInterval : kCatchUpInterval);
  if (!is_urgent && (!is_news || turn.now > grid.told_time) && turn.now < due)
    return grid.wake_by(due);
  if (is_news) ++grid.edition;

  const bool pulls = has_more && is_underused(load, state.policy().pull_below);
  const std::optional<Duration> wait = usual_wait(state, load, turn.now);
  const std::vector<PoolLoad> pools = broker::pools_of(state.hosts, turn.now);
  const std::set<NodeId> audience = audience_of(grid, pulls);
  for (auto& [id, peer] : grid.peers) {
    const bool must_know = is_owed(peer) || capability != grid.told_capability;
    if (!peer.connected || (!must_know && !audience.contains(id))) continue;
    peer.told_edition = grid.edition;
    peer::Summary summary{.load = capability.is_gateway ? own_load(state, turn.now, id) : load,
                          .wait = wait,
                          .welcomes = welcomes(peer),
                          .pulls = pulls,
                          .pools = pools};
    if (must_know) summary.capability = capability;
    peer.told_welcome = summary.welcomes;
    turn.tell(id, std::move(summary));
  }
  if (has_more && !grid.queued.empty() && !capability.is_gateway) grid.pulls[NodeId{}] = load.free;
  grid.told_load = load;
  grid.least_free = load.free;
  grid.told_capability = capability;
  grid.told_time = turn.now;
  if (std::ranges::any_of(grid.peers, is_behind)) grid.wake_by(turn.now + kCatchUpInterval);
}

void summary_heard(Turn& turn, Peer& peer, const peer::Summary& summary) {
  Grid& grid = turn.state.grid;
  const bool has_grown = peer.heard && !peer.heard->load.capacity.covers(summary.load.capacity);
  if (summary.capability || has_grown) grid.stirred = true;
  if (summary.capability && *summary.capability != peer.capability) {
    peer.capability = *summary.capability;
    turn.store(PeerRecord{peer});
  }
  peer.heard = {.load = summary.load,
                .wait = summary.wait,
                .welcomes = summary.welcomes,
                .pools = summary.pools};
  if (summary.pulls) grid.pulls[peer.id] = summary.load.free;
}

}  // namespace sheaf::core
