#include "core/attempts.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/accounts.h"
#include "core/allocations.h"
#include "core/hindsight.h"
#include "core/lodging.h"
#include "core/muster.h"
#include "core/offspring.h"
#include "model/hooks.h"
#include "sched/pace.h"
#include "sched/timeline.h"

namespace sheaf::core {
namespace {

// The plan was for the slowest node that it might have got.
void pace_for_nodes(AttemptRecord& attempt, const sched::Tenant& tenant, NodeId sample,
                    const sched::Hosts& hosts) {
  if (!attempt.request.benchmark) return;
  double slowest = 0;
  for (const auto& [node, hold] : tenant.holds) {
    const NodeSpec& spec = hosts.at(tenant.queued ? sample : node).spec;
    slowest = std::max(slowest, sched::pace_with(spec.benchmarks, *attempt.request.benchmark));
  }
  sched::set_pace(attempt.request, slowest);
}

}  // namespace

TaskRecord& next_task(Turn& turn, Job& job, AttemptId attempt, const IndexSet& shunned) {
  SiteState& state = turn.state;
  const TaskIndex index = job.first_eligible(shunned);
  const auto [entry, is_new] = job.task_records.try_emplace(index);
  TaskRecord& task = entry->second;
  if (is_new) {
    task = {.job = job.id(), .index = index};
    task.number = job.is_array() ? take_next(state.counters.job) : job.id();
  }
  turn.forsake(task);
  ++task.attempts;
  task.latest = attempt;
  return task;
}

void start_attempt(Turn& turn, sched::Placement placement) {
  SiteState& state = turn.state;
  Job& job = state.jobs.at(placement.job);
  const sched::Tenant& tenant = state.tenants().at(placement.attempt);
  const auto& [lead, hold] = tenant.holds.front();
  const TaskRecord& task =
      next_task(turn, job, placement.attempt, failed_on(state.strikes, lead, job.id()));

  AttemptRecord attempt{.id = placement.attempt,
                        .job = job.id(),
                        .task = task.index,
                        .task_number = task.number,
                        .number = task.attempts,
                        .lead = lead,
                        .engine = state.hosts.at(lead).enrolment.engine,
                        .request = job.terms.request,
                        .queue = job.terms.queue,
                        .group = state.party(tenant.party).lineage.front(),
                        .granted = hold.resources,
                        .gpu_ids = hold.gpu_ids,
                        .gpu_permille = hold.gpu_permille,
                        .ready_time = placement.ready_since,
                        .start_time = turn.now,
                        .resumption = task.resumption};
  pace_for_nodes(attempt, tenant, placement.sample, state.hosts);
  if (placement.limit) attempt.request.time = placement.limit;
  attempt.longest_limit = attempt.orders.time_limit = attempt.request.time;
  note_own_offer(turn, job, attempt);
  open_account(state, job, attempt, &tenant);
  const Queue* queue = state.party(tenant.party).queue;
  if (attempt.longest_limit && queue != nullptr &&
      !(queue->prolog.empty() && queue->epilog.empty())) {
    *attempt.longest_limit += 2 * kHookLimit;
  }
  attempt.request.software = std::move(placement.software);
  for (const auto& [node, part] : tenant.holds) {
    attempt.nodes.push_back(state.hosts.at(node).spec.name);
    if (node != lead) attempt.further.push_back({node, part.resources, part.gpu_ids});
  }
  if (tenant.queued) {
    attempt.lodging = Lodging{job.record.user.uid};
    attempt.granted = hold.resources.divided_by(attempt.request.nodes);
  }
  turn.store(attempt);
  turn.send({lead, attempt});
  summon(turn, attempt);

  const AttemptRecord& kept =
      state.attempts.emplace(placement.attempt, std::move(attempt)).first->second;
  if (kept.request.time != job.terms.request.time) renew_lease(state, kept);
  if (!kept.lodging) return note_start(turn, job, kept);
  job.queued.insert(task.index);
  turn.store(task);
  turn.touch(job);
}

void note_start(Turn& turn, Job& job, const AttemptRecord& attempt) {
  JobRecord& record = job.record;
  const Instant time = attempt.start_time;
  if (job.is_array() && !record.start_time) {
    turn.log({job.id()}, "started", "its first task began", time);
  }
  if (!job.is_array() || !record.start_time) record.start_time = time;
  if (record.attempts++ == 0) turn.first_starts(job);
  unclaim_children(turn, job, attempt.task);
  record.nodes = attempt.nodes;
  record.engine = attempt.engine;
  record.site = attempt.site;
  turn.log(job.ref(attempt.task), "started",
           fmt::format("attempt {} on {}{}", attempt.number, join(attempt.nodes, ", "),
                       attempt.site.empty() ? "" : " at site " + attempt.site),
           time);
  if (Visit* visit = turn.state.grid.visit(job.id())) {
    visit->landing = {attempt.site,         attempt.engine,         attempt.nodes,
                      attempt.request.time, attempt.request.pace(), attempt.provision};
    visit->start_time = time;
    turn.store(VisitRecord{*visit});
  }
  turn.move_tasks(job, IndexSet(attempt.task), {.state = state_of(attempt)});
}

AttemptRecord& current_attempt(Turn& turn, const Job& job, TaskIndex task) {
  return turn.state.attempts.at(job.task_records.at(task).latest);
}

State state_of(const AttemptRecord& attempt) {
  if (attempt.is_suspended()) return State::suspended;
  return attempt.is_staging() ? State::staging : State::running;
}

void note_suspension(Turn& turn, AttemptRecord& attempt) {
  if (attempt.is_suspended() && !attempt.suspended_since) attempt.suspended_since = turn.now;
  if (!attempt.is_suspended() && attempt.suspended_since) {
    attempt.suspended_for += turn.now - *attempt.suspended_since;
    attempt.suspended_since.reset();
  }
  renew_lease(turn.state, attempt);
  turn.store(attempt);
}

void steer(Turn& turn, AttemptRecord& attempt, const Orders& orders) {
  if (!orders.time_limit) attempt.longest_limit.reset();
  if (attempt.longest_limit && orders.time_limit && orders.time_limit > attempt.orders.time_limit) {
    *attempt.longest_limit += *orders.time_limit - attempt.orders.time_limit.value_or(Seconds{});
  }
  // The list only grows, or the node could not tell which of them are new.
  auto signals = std::move(attempt.orders.signals);
  attempt.orders = orders;
  if (orders.signals.empty()) attempt.orders.signals = std::move(signals);
  attempt.request.time = orders.time_limit;
  note_suspension(turn, attempt);
  turn.send({attempt.lead, link::Steer{.attempt = attempt.id, .orders = attempt.orders}});
  // Otherwise the first node passes it on.
  if (orders.stop && !turn.state.reaches(attempt)) dismiss(turn, attempt);
}

void suspend_with_job(Turn& turn, const Job& job, AttemptRecord& attempt) {
  if (job.record.suspended == Restraint::none) return;
  attempt.paused = true;
  steer(turn, attempt, {.time_limit = attempt.orders.time_limit, .suspend = true});
}

void stop_attempt(Turn& turn, AttemptRecord& attempt, Fate fate, const std::string& by) {
  attempt.fate = fate;
  attempt.stopped_by = by;
  // A visitor that is ended here goes home to run again.
  const Visit* visit = turn.state.grid.visit(attempt.job);
  const bool runs_again = visit != nullptr ? !visit->dropped : fate != Fate::cancel;
  steer(turn, attempt,
        {.time_limit = attempt.orders.time_limit,
         .stop = true,
         .save = runs_again && attempt.request.checkpoint});
}

void write_off(Turn& turn, AttemptRecord& attempt) {
  attempt.fate = Fate::abandoned;
  attempt.orders.stop = true;
  attempt.orders.suspend = attempt.orders.save = false;
  dismiss(turn, attempt);
  attempt.further.clear();
  renew_lease(turn.state, attempt);
  turn.store(attempt);
}

void restart_clock(Turn& turn, AttemptRecord& attempt) {
  attempt.suspended_for = {};
  if (attempt.suspended_since) attempt.suspended_since = turn.now;
  renew_lease(turn.state, attempt);
  turn.store(attempt);
}

void renew_lease(SiteState& state, const AttemptRecord& attempt) {
  if (attempt.passage) {
    pledge_abroad(state, attempt);
    return list_lodger(state, attempt, {});
  }
  const Job* job = state.find(attempt.job);
  sched::Profile profile = job != nullptr ? job->profile(state.policy()) : sched::Profile{};
  profile.request = attempt.request;
  if (attempt.payer.home.empty()) profile.project = attempt.payer.project;
  if (find_named(state.policy().queues, attempt.queue) != nullptr) profile.queue = attempt.queue;

  // Staging is expected to take no time, until it has.
  const Instant since = attempt.run_time_from.value_or(attempt.start_time) + attempt.suspended_for;
  const Instant until = sched::end_of(attempt.request, since);
  sched::Lease lease{.job = attempt.job,
                     .since = since,
                     .name = job != nullptr ? sched::hash_of_name(job->terms.name) : 0,
                     .suspended = attempt.is_suspended(),
                     .leaving = attempt.orders.stop,
                     .queued = attempt.is_queued()};
  if (attempt.yielded_to) lease.yielded = attempt.suspended_since.value_or(since);
  // An engine's own record holds what the attempt has on all of its nodes.
  const Resources on_lead = attempt.granted.times(attempt.lodging ? attempt.request.nodes : 1);
  lease.holds.emplace_back(
      attempt.lead, sched::Hold{on_lead, attempt.gpu_ids, attempt.gpu_permille, nullptr, until});
  for (const auto& [node, granted, gpu_ids] : attempt.further) {
    lease.holds.emplace_back(node, sched::Hold{granted, gpu_ids, kWholeGpu, nullptr, until});
  }
  state.admit(attempt.id, profile, state.party_of(profile), std::move(lease));
  // Offers are weighed, and an engine's quotes filed, at the pace for which the job was planned.
  if (job != nullptr) sched::set_pace(profile.request, job->terms.request.pace());
  list_lodger(state, attempt, profile);
}

}  // namespace sheaf::core
