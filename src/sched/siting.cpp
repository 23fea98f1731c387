#include "sched/siting.h"

#include <algorithm>

#include "sched/crowd.h"

namespace sheaf::sched {
namespace {

constexpr std::size_t kShortestList = 4;

Verdict why_closed(const Host& host, const Request& request, Instant now) {
  if (!host.is_sound()) return {.reason = Reason::node_down, .node = host.id};
  const std::optional<Instant> fit = host.first_fit(request, now);
  if (fit == now && host.usable()) return {.reason = Reason::no_node};
  return {.reason = Reason::owner, .node = host.id, .start = fit == now ? std::nullopt : fit};
}

bool is_more_hopeful(const Verdict& one, const Verdict& other) {
  const auto order = [](const Verdict& it) {
    return std::tuple(!it.node, it.reason != Reason::owner, it.start.value_or(kForever));
  };
  return one.node && order(one) <= order(other);
}

Verdict fenced_out(const Lot& lot, const Line& line) {
  return {.reason = Reason::reservation,
          .node = lot.host().id,
          .slot = lot.first_fence(line)->slot->key};
}

}  // namespace

bool Siting::is_open(const Candidate& candidate) const {
  const Host& host = lots_[candidate.index].host();
  const std::optional<Bar>& bar = line_.shape->bar;
  return candidate.willing && line_.welcome(candidate).first >= least_ && host.usable() &&
         host.lasts_for(line_.request(), now_) && (!bar || bar->is_met_by(host, line_.request()));
}

void Siting::count_room(const Candidate& candidate, Survey& survey, Tally& tally) const {
  const Request& request = line_.request();
  const Lot& lot = lots_[candidate.index];
  if (lot.host().free_cpus() < request.cpus_per_node()) return;
  if (!lot.room_now(line_).fits(request)) {
    if (lot.first_fence(line_) != nullptr && lot.host().room().fits(request)) tally.fenced = &lot;
    return;
  }
  const bool is_strict = books_.policy().discipline == Discipline::fcfs;
  const Line* coverer = is_strict ? lot.coverer(line_.welcome(candidate)) : nullptr;
  if (coverer == nullptr) {
    ++tally.roomy;
  } else if (tally.usable >= request.nodes) {
    survey.verdict = {Reason::priority, candidate.node, coverer->job->first};
  }
}

// Gives false if it must wait for a node's readings.
bool Siting::survey_each(Survey& survey, Tally& tally) const {
  const Request& request = line_.request();
  for (const Candidate& candidate : line_.candidates()) {
    const Lot& lot = lots_[candidate.index];
    const Host& host = lot.host();
    if (candidate.variance.readings && host.usable() && host.watch != Watch::on) return false;
    if (!is_open(candidate)) {
      if (!candidate.willing) continue;
      const Verdict own = why_closed(host, request, now_);
      if (own.start) survey.opens = std::min(*own.start, survey.opens.value_or(*own.start));
      if (tally.usable < request.nodes && is_more_hopeful(own, survey.verdict))
        survey.verdict = own;
      continue;
    }
    if (++tally.usable == request.nodes) {
      survey.verdict = {.reason = Reason::resources, .node = candidate.node};
    }
    survey.uncovered = survey.uncovered || lot.coverer(line_.welcome(candidate)) == nullptr;
    survey.may_preempt = survey.may_preempt || preemption_on(host, line_).how != Reclaim::next_slot;
    if (tally.roomy < request.nodes) count_room(candidate, survey, tally);
  }
  return true;
}

void Siting::survey_crowd(Survey& survey, Tally& tally) const {
  const Request& request = line_.request();
  const Turnout& turnout = crowd()->turnout(least_);
  tally.usable = static_cast<int>(turnout.all.crew.size());
  if (tally.usable >= request.nodes) {
    survey.verdict = {.reason = Reason::resources,
                      .node = turnout.all.crew[request.nodes - 1]->node};
  } else if (turnout.most_hopeful != nullptr) {
    survey.verdict = why_closed(lots_[turnout.most_hopeful->index].host(), request, now_);
  }
  survey.uncovered = std::ranges::any_of(turnout.by_clout, [&](const Band& band) {
    return !band.crew.empty() && lots_.has_uncovered(band, line_.welcome(*band.crew.front()));
  });
  crowd()->for_each_roomy(request, turnout.all, [&](const Candidate& candidate) {
    count_room(candidate, survey, tally);
    return tally.roomy < request.nodes;
  });
}

Survey Siting::survey() const {
  Survey survey{.verdict = {.reason = Reason::no_node}};
  Tally tally;
  if (crowd() != nullptr) {
    survey_crowd(survey, tally);
  } else if (!survey_each(survey, tally)) {
    return {.verdict = {.reason = Reason::resources}};
  }
  survey.has_nodes = tally.usable >= line_.request().nodes;
  survey.has_room = tally.roomy >= line_.request().nodes;
  if (tally.fenced != nullptr && survey.verdict.reason == Reason::resources)
    survey.verdict = fenced_out(*tally.fenced, line_);
  return survey;
}

std::optional<Draw> Siting::over_limit_on(const Candidate& candidate) const {
  const Request& request = line_.request();
  if (!amount_varies(request) || line_.party->quotas.empty()) return std::nullopt;
  const NodeSpec& spec = lots_[candidate.index].host().spec;
  Hold most{.resources = demand(request, spec), .gpu_permille = 0};
  for (const Gpu& gpu : spec.gpus) {
    if (!suits(gpu, request)) continue;
    most.gpu_permille = std::max(most.gpu_permille, permille_of(gpu, request, spec));
  }
  Amount amount;
  for (int node = 0; node < request.nodes; ++node) amount.add(most);
  const Draws draws = books_.quotas().draws(line_.party->quotas, request, amount);
  const auto shortage = allowance_.shortage(draws, end_of(request, now_));
  return shortage ? std::optional(shortage->draw) : std::nullopt;
}

std::vector<Crew> Siting::crews(Verdict* verdict) const {
  Crew open;
  std::optional<Draw> limit;
  for (const Candidate& candidate : line_.candidates()) {
    if (!is_open(candidate)) continue;
    const std::optional<Draw> over = over_limit_on(candidate);
    over ? void(limit = over) : open.push_back(&candidate);
  }
  std::vector<Crew> all = crews_of(std::move(open), line_.request().nodes, books_.hosts,
                                   books_.policy().speed_tolerance);
  if (all.empty() && verdict != nullptr) {
    *verdict = {.reason = limit ? Reason::limit : Reason::no_node, .draw = limit};
  }
  return all;
}

std::optional<Place> Siting::place_now(const Candidate& candidate, Verdict& verdict) const {
  const Request& request = line_.request();
  Lot& lot = lots_[candidate.index];
  if (lot.host().free_cpus() < request.cpus_per_node()) return std::nullopt;
  Room present = lot.room_now(line_);
  if (!present.fits(request)) return std::nullopt;
  // No prediction is good enough to risk a slot on.
  if (lot.first_fence(line_) != nullptr) {
    present.narrow_to(lot.room_between_fences(line_));
    if (!present.fits(request)) {
      verdict = fenced_out(lot, line_);
      return std::nullopt;
    }
  }

  const Welcome welcome = line_.welcome(candidate);
  const Instant end = end_of(request, now_);
  const Line* ahead = books_.policy().discipline == Discipline::fcfs
                          ? lot.coverer(welcome)
                          : lot.claimant(welcome.first, end);
  Room room = present;
  if (const auto* reservation = ahead == nullptr ? lot.first_before(end, welcome) : nullptr) {
    room.narrow_to(lot.timeline(line_, welcome).least(now_, end));
    if (!room.fits(request)) {
      room = present;
      if (!lot.trusts(line_, welcome)) ahead = reservation->line;
    }
  }
  if (ahead == nullptr) return Place{&candidate, room.hold_for(request, present)};
  verdict = {.reason = Reason::priority, .node = candidate.node, .behind = ahead->job->first};
  return std::nullopt;
}

std::span<const Band> Siting::bands() const {
  return crowd()->crews(least_, line_.request().nodes, books_.hosts,
                        books_.policy().speed_tolerance);
}

std::optional<Berth> Siting::berth_now(Verdict& verdict) const {
  Berth berth;
  const auto needs_more = [&] { return std::ssize(berth) < line_.request().nodes; };
  const auto needs_more_after = [&](const Candidate& candidate) {
    if (auto place = place_now(candidate, verdict)) berth.push_back(*std::move(place));
    return needs_more();
  };
  if (crowd() != nullptr) {
    if (bands().empty()) verdict = {.reason = Reason::no_node};
    for (const Band& band : bands()) {
      berth.clear();
      crowd()->for_each_roomy(line_.request(), band, needs_more_after);
      if (!needs_more()) return berth;
    }
    return std::nullopt;
  }
  for (const Crew& crew : crews(&verdict)) {
    berth.clear();
    for (const Candidate* candidate : crew) {
      if (!needs_more_after(*candidate)) return berth;
    }
  }
  return std::nullopt;
}

std::vector<Eviction> Siting::evictions(EvictionPlans& plans) const {
  const int nodes = line_.request().nodes;
  const auto cost = [](const Eviction* it) { return std::pair(it->cost(), it->place.candidate); };
  std::vector<Eviction> best;
  for (const Crew& crew : crews()) {
    std::vector<const Eviction*> found;
    for (const Candidate* candidate : crew) {
      if (const Eviction* plan = plans.on(lots_, line_, *candidate, books_, now_))
        found.push_back(plan);
    }
    if (std::ssize(found) < nodes) continue;
    std::ranges::partial_sort(found, found.begin() + nodes, {}, cost);
    found.resize(static_cast<std::size_t>(nodes));
    if (!best.empty() && best.back().cost() <= found.back()->cost()) continue;
    best.clear();
    for (const Eviction* plan : found) best.push_back(*plan);
  }
  return best;
}

// No moment before the n-th earliest opening can have n nodes, so each step may skip to that.
std::optional<Opening> Siting::opening_in(const Crew& crew) const {
  const Request& request = line_.request();
  const auto nodes = static_cast<std::size_t>(request.nodes);
  const auto timeline_of = [&](const Candidate* candidate) -> const Timeline& {
    return lots_[candidate->index].timeline(line_, line_.welcome(*candidate));
  };
  std::vector<std::pair<Instant, const Candidate*>> openings;
  Instant time = now_;
  for (bool settled = false; !settled;) {
    openings.clear();
    for (const Candidate* candidate : crew) {
      const auto earliest = timeline_of(candidate).earliest(request, time);
      // Nothing is kept across the end of a lab's hours.
      const Host& host = lots_[candidate->index].host();
      if (earliest && host.first_fit(request, *earliest) == earliest)
        openings.emplace_back(*earliest, candidate);
    }
    if (openings.size() < nodes) return std::nullopt;
    std::ranges::partial_sort(openings, openings.begin() + request.nodes);
    time = openings[nodes - 1].first;
    settled = openings.front().first == time;
  }
  Opening opening{.time = time, .crew = crew};
  for (std::size_t at = 0; at < nodes; ++at) {
    const Candidate* candidate = openings[at].second;
    const Room room = timeline_of(candidate).least(time, end_of(request, time));
    Hold hold = room.hold_for(request, lots_[candidate->index].room_now(line_));
    hold.until = end_of(request, time);
    opening.berth.push_back({candidate, std::move(hold)});
  }
  return opening;
}

// Looks at more and more of the nodes, until none of the rest could do better.
std::optional<Opening> Siting::opening_in(const Band& band) const {
  for (std::size_t count = kShortestList + 2 * static_cast<std::size_t>(line_.request().nodes);;
       count *= 4) {
    const Crowd::Shortlist list = crowd()->soonest(line_.request(), band, count, now_);
    std::optional<Opening> opening = opening_in(list.crew);
    const bool is_best = opening && std::pair(opening->time, opening->berth.back().candidate) <=
                                        std::pair(list.cutoff, list.last);
    if (!is_best && count < band.crew.size()) continue;
    if (opening) {
      opening->crew.clear();
      opening->band = &band;
    }
    return opening;
  }
}

std::optional<Opening> Siting::opening_in_crowd() const {
  // A crew for several nodes is of one pool, and so of one clout.
  const std::span<const Band> all =
      line_.request().nodes == 1 ? crowd()->turnout(least_).by_clout : bands();
  for (const Clout clout : {Clout::owner, Clout::ordinary, Clout::guest}) {
    std::optional<Opening> best;
    bool waits_its_turn = false;
    for (const Band& band : all) {
      if (band.crew.empty() || band.crew.front()->clout != clout) continue;
      const bool uncovered = lots_.has_uncovered(band, line_.welcome(*band.crew.front()));
      waits_its_turn = waits_its_turn || !uncovered;
      auto opening = uncovered ? opening_in(band) : std::nullopt;
      if (opening && (!best || opening->time < best->time)) best = std::move(opening);
    }
    if (best || waits_its_turn) return best;
  }
  return std::nullopt;
}

std::optional<Opening> Siting::opening() const {
  if (crowd() != nullptr) return opening_in_crowd();
  std::vector<Crew> all = crews();
  for (const Clout clout : {Clout::deadline, Clout::owner, Clout::ordinary, Clout::guest}) {
    std::optional<Opening> best;
    bool waits_its_turn = false;
    for (const Crew& whole : all) {
      Crew crew;
      bool uncovered = false;
      for (const Candidate* candidate : whole) {
        const Welcome welcome = line_.welcome(*candidate);
        if (welcome.first != clout) continue;
        crew.push_back(candidate);
        uncovered = uncovered || lots_[candidate->index].coverer(welcome) == nullptr;
      }
      waits_its_turn = waits_its_turn || (!crew.empty() && !uncovered);
      auto opening = uncovered ? opening_in(crew) : std::nullopt;
      if (opening && (!best || opening->time < best->time)) best = std::move(opening);
    }
    if (best || waits_its_turn) return best;
  }
  return std::nullopt;
}

}  // namespace sheaf::sched
