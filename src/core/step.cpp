#include "core/step.h"

#include <algorithm>

#include "base/overloaded.h"
#include "core/admission.h"
#include "core/allocations.h"
#include "core/attempts.h"
#include "core/checkpoints.h"
#include "core/children.h"
#include "core/control.h"
#include "core/dependencies.h"
#include "core/doubt.h"
#include "core/engines.h"
#include "core/lending.h"
#include "core/lodging.h"
#include "core/muster.h"
#include "core/node_control.h"
#include "core/nodes.h"
#include "core/peers.h"
#include "core/policy_change.h"
#include "core/reservations.h"
#include "core/rounds.h"
#include "core/scheduling.h"
#include "core/slots.h"
#include "core/turn.h"
#include "core/visits.h"
#include "core/workflows.h"

namespace sheaf::core {
namespace {

Result<Reply> wind_down(Turn& turn, const Actor& actor) {
  if (!actor.admin) return fail(ErrorCode::forbidden, "only an administrator can stop the site");
  turn.state.stopping = true;
  send_visitors_back(turn);
  Reply reply;
  for (const JobId job : turn.state.active_jobs()) {
    reply.tasks += control(turn, {.actor = actor, .target = {job}}).value_or(Reply{}).tasks;
  }
  for (auto& [id, attempt] : turn.state.attempts) {
    if (attempt.is_current() && attempt.is_queued()) recall(turn, attempt, "the site was stopped");
  }
  return reply;
}

}  // namespace

Effects step(SiteState& state, const Input& input, Instant now) {
  Turn turn(state, now);
  Result<Reply> reply;
  if (!std::holds_alternative<PeerSaid>(input) && !std::holds_alternative<Schedule>(input)) {
    state.is_settled = false;
  }
  std::visit(Overloaded{
                 [&](const Submit& it) {
                   reply = it.steps.empty() ? submit(turn, it) : submit_workflow(turn, it);
                 },
                 [&](const Control& it) {
                   reply = it.claimant ? claim_child(turn, it) : control(turn, it);
                 },
                 [&](const ControlNode& it) { reply = control_node(turn, it); },
                 [&](const NodeJoined& it) { node_joined(turn, it); },
                 [&](const NodeLeft& it) { node_left(turn, it.node); },
                 [&](const HealthChanged& it) {
                   if (sched::Host* host = state.find(it.node)) host->health = it.health;
                   state.census.presence_changed();
                 },
                 [&](const ReadingsChanged& it) { readings_reported(turn, it); },
                 [&](const AttemptBegan& it) { beginning_reported(turn, it); },
                 [&](const AttemptMustered& it) { muster_heard(turn, it.node, it.mustered); },
                 [&](const OfferingChanged& it) { offering_heard(turn, it.node, it.offering); },
                 [&](const AttemptFrozen& it) { frozen_heard(turn, it.node, it.news); },
                 [&](const Checkpointed& it) { checkpoint_arrived(turn, it); },
                 [&](const AttemptEnded& it) { attempt_reported(turn, it); },
                 [&](const SetEngines& it) { set_engines(turn, it); },
                 [&](const EnginePolled& it) { engine_polled(turn, it); },
                 [&](const EngineQueued& it) { engine_queued(turn, it); },
                 [&](const EngineStarted& it) { engine_started(turn, it); },
                 [&](const SetGrid& it) { set_grid(turn, it); },
                 [&](const PeerLinked& it) { peer_linked(turn, it.peer); },
                 [&](const PeerLeft& it) { peer_left(turn, it.peer); },
                 [&](const PeerSaid& it) { peer_said(turn, it); },
                 [&](const LinkMeasured& it) { link_measured(turn, it); },
                 [&](const InputsFetched& it) { inputs_fetched(turn, it); },
                 [&](const RemovePeer& it) { reply = remove_peer(turn, it); },
                 [&](const Plan& it) { reply = plan(turn, it); },
                 [&](const Reserve& it) { reply = reserve(turn, it); },
                 [&](const ControlReservation& it) { reply = control_reservation(turn, it); },
                 [&](const EngineReserved& it) { engine_reserved(turn, it); },
                 [&](const Inherited& it) { inherited(turn, it); },
                 [&](const SetPolicy& it) { set_policy(turn, it.policy); },
                 [&](const Schedule&) { schedule(turn); },
                 [&](const Resume& it) { reply = resume_from_backup(turn, it); },
                 [&](const WindDown& it) { reply = wind_down(turn, it.actor); },
             },
             input);
  hear_own_site(turn);
  return turn.finish(std::move(reply));
}

Effects restore(SiteState& state, const Snapshot& snapshot, std::shared_ptr<const Policy> policy,
                Instant now) {
  state.set_policy(std::move(policy), snapshot.usage);
  for (const RunRecord& run : snapshot.runs) state.learn(run);
  state.counters = snapshot.counters;
  Turn turn(state, now);
  for (const NodeRecord& node : snapshot.nodes) {
    sched::Host& host = state.hosts[node.id];
    static_cast<NodeRecord&>(host) = node;
    state.node_changed(host);
  }
  restore_peers(state, snapshot);
  for (const AllocationRecord& record : snapshot.allocations)
    state.allocations.projects.emplace(record.project, Allocation{record});
  state.review_by(review_allocations(turn));
  for (const FoldedJob& folded : snapshot.folded_jobs) state.jobs.add(folded);
  for (const StoredJob& stored : snapshot.jobs) turn.adopt(stored);
  state.jobs.for_each({}, [&](Job& job) {
    set_blockers(state, job, job.record.blockers);
    turn.update_backlog(job);
  });
  for (const AttemptRecord& stored : snapshot.attempts) {
    AttemptRecord& attempt = state.attempts.emplace(stored.id, stored).first->second;
    if (attempt.fate == Fate::rehearsal) {
      state.reservations.rehearsed.emplace(attempt.job, attempt.lead);
    } else if (state.find(attempt.job) == nullptr) {
      attempt.fate = Fate::abandoned;
      attempt.orders = {.stop = true};
    }
    renew_lease(state, attempt);
    if (attempt.is_queued() && attempt.is_current())
      turn.update_backlog(state.jobs.at(attempt.job));
  }
  restore_visits(turn);
  restore_reservations(turn, snapshot);
  // A node's silence counts only while the site is there to hear it.
  for (auto& [id, host] : state.hosts) {
    host.down_since = now;
    // An attempt may name a node whose record was damaged.
    if (std::exchange(host.id, id) != id) state.node_changed(host);
  }
  state.jobs.for_each(
      [](const JobRecord& it, const Terms& /*terms*/) { return !it.blockers.empty(); },
      [&](Job& job) { reconsider(turn, job, job.all_tasks()); });
  restore_workflows(turn);
  return turn.finish({});
}

void forget_stored(SiteState& state, std::span<const Change> stored) {
  // A record that has changed again since has a later change on its way, and stays until then.
  for (const Change& change : stored) {
    if (const auto* task = std::get_if<TaskRecord>(&change)) {
      Job* job = state.find(task->job);
      if (job == nullptr || !has_ended(task->standing.state)) continue;
      const auto kept = job->task_records.find(task->index);
      if (kept != job->task_records.end() && kept->second == *task) job->task_records.erase(kept);
    } else if (const auto* record = std::get_if<JobRecord>(&change)) {
      const Job* job = has_ended(record->standing.state) ? state.find(record->id) : nullptr;
      if (job != nullptr && job->ended() && job->record.revision == record->revision) {
        state.jobs.erase(record->id);
      }
    }
  }
  state.jobs.fold_up();
}

std::optional<Instant> next_alarm(const SiteState& state) {
  const Instant next = std::min(next_pass(state), state.grid.alarm.value_or(Instant::max()));
  return next == Instant::max() ? std::nullopt : std::optional(next);
}

}  // namespace sheaf::core
