#include "sched/crowd.h"

#include <algorithm>
#include <limits>

namespace sheaf::sched {
namespace {

constexpr std::uint32_t kNowhere = std::numeric_limits<std::uint32_t>::max();
constexpr std::size_t kMostSizes = 4096;
constexpr std::size_t kMostCrewSizes = 64;

bool is_plain_node(const Candidate& candidate, const Host& host) {
  const bool reclaims =
      candidate.clout == Clout::owner && host.pool.reclaim.how != Reclaim::next_slot;
  return !candidate.variance && !reclaims && host.spec.rank.empty() && !host.pilot &&
         host.lending.spells.empty();
}

}  // namespace

Crowd::Crowd(Candidates candidates, const std::vector<const Host*>& hosts, Census& census)
    : candidates_(std::move(candidates)), hosts_(hosts), census_(census) {
  is_plain_ = std::ranges::all_of(
      candidates_, [&](const Candidate& it) { return is_plain_node(it, *hosts[it.index]); });
  if (!is_plain_) return;
  places_.resize(hosts.size(), kNowhere);
  for (const Candidate& candidate : candidates_) {
    places_[candidate.index] = static_cast<std::uint32_t>(indexes_.size());
    indexes_.push_back(static_cast<std::uint32_t>(candidate.index));
  }
}

void Crowd::tidy(bool presence_changed) {
  if (presence_changed) turnouts_.clear();
  if (roomy_.size() > kMostSizes) roomy_.clear();
  for (auto& [least, turnout] : turnouts_) {
    if (turnout.crews.size() > kMostCrewSizes) turnout.crews.clear();
  }
}

void Crowd::room_grew(std::span<const std::size_t> indexes) {
  for (auto& [need, roomy] : roomy_) {
    for (const std::size_t index : indexes) {
      if (places_[index] != kNowhere && has_room(index, need)) roomy.set(places_[index]);
    }
  }
}

std::pair<const Crowd::Size, Bits>& Crowd::roomy_for(const Request& request) {
  const auto [entry, is_new] = roomy_.try_emplace(
      {request.cpus_per_node(), request.all_memory ? 0 : request.memory_mib.value_or(0),
       request.gpus, request.tmp_mib.value_or(0)});
  if (is_new) entry->second.resize(candidates_.size(), true);
  return *entry;
}

Band Crowd::band_of(Crew crew) const {
  Band band{.crew = std::move(crew), .has = Bits(hosts_.size())};
  band.indexes.reserve(band.crew.size());
  for (const Candidate* candidate : band.crew) {
    band.indexes.push_back(static_cast<std::uint32_t>(candidate->index));
    band.has.set(candidate->index);
  }
  return band;
}

Turnout& Crowd::turnout_for(Clout least) {
  const auto [entry, is_new] = turnouts_.try_emplace(least);
  Turnout& turnout = entry->second;
  if (!is_new) return turnout;
  Crew all;
  std::array<Crew, raw(Clout::deadline)> by_clout;
  for (const Candidate& candidate : candidates_) {
    const Host& host = *hosts_[candidate.index];
    if (host.usable() && candidate.clout >= least) {
      all.push_back(&candidate);
      by_clout.at(raw(candidate.clout)).push_back(&candidate);
    } else if (!host.usable()) {
      // One that only its owner keeps shut comes before one that is down.
      const Candidate*& best = turnout.most_hopeful;
      if (best == nullptr || host.is_sound() || !hosts_[best->index]->is_sound()) best = &candidate;
    }
  }
  turnout.all = band_of(std::move(all));
  for (std::size_t clout = 0; clout < by_clout.size(); ++clout)
    turnout.by_clout.at(clout) = band_of(std::move(by_clout.at(clout)));
  return turnout;
}

std::span<const Band> Crowd::crews(Clout least, int nodes, const Hosts& hosts, int tolerance) {
  Turnout& turnout = turnout_for(least);
  if (nodes == 1) return {&turnout.all, turnout.all.crew.empty() ? 0U : 1U};
  const auto [entry, is_new] = turnout.crews.try_emplace(nodes);
  if (is_new) {
    for (Crew& crew : crews_of(turnout.all.crew, nodes, hosts, tolerance))
      entry->second.push_back(band_of(std::move(crew)));
  }
  return entry->second;
}

Crowd::Shortlist Crowd::soonest(const Request& request, const Band& band, std::size_t count,
                                Instant now) {
  if (count >= band.crew.size()) return {band.crew};
  census_.catch_up();
  const std::vector<Instant>& first = census_.first_with(request.cpus_per_node());
  const Size need = roomy_for(request).first;
  std::vector<std::pair<Instant, std::size_t>> best;  // A heap, with the latest on top.
  for (std::size_t at = 0; at < band.indexes.size(); ++at) {
    const std::size_t index = band.indexes[at];
    Instant time = std::max(first[index], now);
    const bool is_full = best.size() == count;
    if (is_full && time >= best.front().first) continue;
    // It has the CPUs and lacks something else, so some attempt must end first.
    if (time == now && !has_room(index, need)) time = std::max(census_.first_end(index), now);
    if (is_full && time >= best.front().first) continue;
    if (is_full) {
      std::ranges::pop_heap(best);
      best.pop_back();
    }
    best.emplace_back(time, at);
    std::ranges::push_heap(best);
  }
  Shortlist list{.cutoff = best.front().first, .last = band.crew[best.front().second]};
  for (const auto& [time, at] : best) list.crew.push_back(band.crew[at]);
  std::ranges::sort(list.crew);
  return list;
}

}  // namespace sheaf::sched
