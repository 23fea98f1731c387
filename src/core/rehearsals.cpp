#include "core/rehearsals.h"

#include <fmt/core.h>

#include "core/attempts.h"

namespace sheaf::core {
namespace {

using namespace std::chrono_literals;

// No earlier than need be, since a cache forgets: this long, and a second for each MiB.
constexpr Duration kLead = 10min;
constexpr Duration kTooLate = 1s;
constexpr int kMostJobsOfAShape = 16;

void rehearse(Turn& turn, const Job& job, const sched::Host& host) {
  SiteState& state = turn.state;
  const AttemptId id = take_next(state.counters.attempt);
  const AttemptRecord attempt{
      .id = id,
      .job = job.id(),
      .task = job.first_eligible(),
      .task_number = job.id(),
      .lead = host.id,
      .nodes = {host.spec.name},
      .request = {.time = 1min, .software = job.terms.request.software, .portable = true},
      .queue = job.terms.queue,
      .start_time = turn.now,
      .orders = {.time_limit = 1min},
      .fate = Fate::rehearsal};
  turn.store(attempt);
  turn.send({host.id, attempt});
  renew_lease(state, state.attempts.emplace(id, attempt).first->second);
}

// Gives the nodes that have one.
std::set<NodeId> stop_unwanted(Turn& turn) {
  SiteState& state = turn.state;
  std::set<NodeId> busy;
  for (auto& [id, attempt] : state.attempts) {
    if (attempt.fate != Fate::rehearsal) continue;
    busy.insert(attempt.lead);
    const Job* job = state.find(attempt.job);
    const bool is_wanted = job != nullptr && !job->ended() && !state.stopping &&
                           state.kept_slot(job->terms.slot) != nullptr;
    if (!is_wanted && !attempt.orders.stop) steer(turn, attempt, {.stop = true});
  }
  std::erase_if(state.reservations.rehearsed, [&](const auto& it) {
    return !state.jobs.contains(it.first) && !busy.contains(it.second);
  });
  return busy;
}

}  // namespace

void review_rehearsals(Turn& turn) {
  SiteState& state = turn.state;
  std::set<NodeId> busy;
  if (!state.reservations.rehearsed.empty()) busy = stop_unwanted(turn);
  for (const auto& [profile, shape] : state.backlog.shapes()) {
    const sched::Slot* slot = state.kept_slot(profile.slot);
    if (slot == nullptr || profile.request.inputs_mib <= 1 || state.stopping) continue;
    const Instant start = slot->starts.front();
    const Instant from = start - kLead - Seconds{profile.request.inputs_mib};
    if (turn.now < from) state.review_by(from);
    if (turn.now < from || turn.now + kTooLate > start) continue;
    for (const sched::Candidate& candidate : shape.prospects.candidates) {
      const sched::Host* host = state.find(candidate.node);
      if (host == nullptr || !slot->has(host->id) || !host->usable()) continue;
      int left = kMostJobsOfAShape;
      for (auto job = shape.ready.begin(); job != shape.ready.end() && left-- > 0; ++job) {
        if (busy.contains(host->id)) break;
        if (!state.reservations.rehearsed.emplace(job->first, host->id).second) continue;
        rehearse(turn, state.jobs.at(job->first), *host);
        busy.insert(host->id);
      }
    }
  }
}

void end_rehearsal(Turn& turn, const AttemptRecord& attempt, const Outcome& outcome) {
  turn.store(AttemptWithdrawn{attempt.id});
  if (attempt.orders.stop || turn.state.find(attempt.job) == nullptr) return;
  const std::string& node = attempt.nodes.at(0);
  turn.log({attempt.job}, "prepared",
           outcome.reason ? fmt::format("its inputs could not be staged ahead on {}: {}", node,
                                        outcome.message)
                          : fmt::format("its inputs are on {}, ahead of its reservation", node));
}

}  // namespace sheaf::core
