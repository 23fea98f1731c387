#include "core/quotes.h"

#include <fmt/core.h>

#include "sched/offers.h"
#include "sched/pace.h"

namespace sheaf::core {
namespace {

Duration run_under(const Request& request, Duration run) {
  const Duration here = sched::scaled(run, request.pace());
  return request.time ? std::min<Duration>(here, *request.time) : here;
}

std::vector<broker::Promise> promises_of(const SiteState& state) {
  const Grid& grid = state.grid;
  std::vector<broker::Promise> all;
  for (const JobId id : grid.arriving) {
    const Terms& terms = state.jobs.at(id).terms;
    if (!terms.slot)
      all.push_back({&terms.request, run_under(terms.request, grid.visits.at(id).run)});
  }
  for (const auto& [ticket, hold] : grid.holds) {
    if (!hold.terms.slot)
      all.push_back({&hold.terms.request, run_under(hold.terms.request, hold.card.run)});
  }
  return all;
}

// Of as many tasks as the job's slot holds at once.
broker::Starts starts_in_slot(const SiteState& state, const sched::Profile& job, std::int64_t tasks,
                              Instant now) {
  const sched::Slot* slot = state.kept_slot(job.slot);
  const std::optional<Span> span = slot != nullptr ? slot->span_at(now) : std::nullopt;
  if (!span) return {};
  std::int64_t cpus = 0;
  for (const Allotment& part : slot->nodes) cpus += part.granted.cpus;
  const std::int64_t most = std::clamp<std::int64_t>(tasks, 1, broker::kMostStarts);
  broker::Starts starts;
  starts.first.assign(std::clamp<std::int64_t>(cpus / job.request.cpus(), 1, most),
                      std::max(span->start, now));
  return starts;
}

std::string obstacle_to(const sched::Profile& job, const sched::Prospects& prospects,
                        const SiteState& state, sched::PartyId party, Instant now) {
  if (state.hosts.empty()) return "it has no nodes";
  if (job.slot) return "it keeps no slot for the job's reservation";
  if (!prospects.obstacle.empty()) {
    // "it asks for", where "it" would now read as the site.
    return prospects.obstacle.starts_with("it ") ? "the job" + prospects.obstacle.substr(2)
                                                 : prospects.obstacle;
  }
  if (!state.party(party).first_start(job.request, now)) return "it is never open for long enough";
  if (job.request.nodes == 1) return "no node that could run the job is up";
  return fmt::format("no pool has {} nodes that are up and could run the job", job.request.nodes);
}

}  // namespace

Duration expected_run(SiteState& state, const User& user, const Terms& terms) {
  const Run kind = sched::kind_of(terms.request, sched::hash_of_name(terms.name));
  const Duration here = sched::length_of(state.habits_of(user.name).predict(kind), terms.request);
  return sched::scaled(here, 1 / terms.request.pace());
}

Instant waiting_since(const SiteState& state, const Job& job) {
  const Visit* visit = job.is_visitor() ? state.grid.visit(job.id()) : nullptr;
  return visit != nullptr ? visit->since : job.ready_since();
}

Quoted quote(Turn& turn, const Subject& subject, std::int64_t tasks) {
  SiteState& state = turn.state;
  const sched::Profile profile = sched::profile_of(state.policy(), *subject.user, *subject.terms);
  const auto shape = state.backlog.shapes().find(profile);
  const bool is_known = shape != state.backlog.shapes().end();
  sched::Prospects fresh;
  sched::Prospects& prospects = is_known ? shape->second.prospects : fresh;
  state.matchmaker.review(profile, prospects, state.hosts, turn.now);

  broker::Applicant applicant{&profile, &prospects, state.party_of(profile),
                              run_under(profile.request, subject.run), subject.since};
  if (is_known && subject.job && shape->second.ready.contains(*subject.job))
    applicant.job = subject.job;
  Quoted quoted{.offer = {.pace = profile.request.pace()},
                .starts = profile.slot ? starts_in_slot(state, profile, tasks, turn.now)
                                       : broker::starts_for(state, promises_of(state), applicant,
                                                            tasks, turn.now)};
  if (quoted.starts.first.empty()) {
    quoted.offer.objection = obstacle_to(profile, prospects, state, applicant.party, turn.now);
    return quoted;
  }
  const Instant first = quoted.starts.of(0);
  quoted.offer.delivery = {.wait = first - turn.now, .run = applicant.length};
  // One round of tasks may wait behind those that run, so that no CPU is idle between the two.
  const Instant last = std::max(first, turn.now + std::max<Duration>(applicant.length, Seconds{1}));
  for (const Instant start : std::span(quoted.starts.first).subspan(1)) {
    if (start <= last) quoted.offer.later_waits.push_back(start - turn.now);
  }
  return quoted;
}

SiteOffer quote(Turn& turn, const AttemptRecord& lodged, Duration run) {
  const Instant start = sched::Offers(turn.state, turn.now).expected(lodged.lead, lodged.id);
  return {.delivery = Delivery{.wait = std::max<Duration>(start - turn.now, Seconds{1}),
                               .run = run_under(lodged.request, run)},
          .pace = lodged.request.pace()};
}

}  // namespace sheaf::core
