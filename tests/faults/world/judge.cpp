#include "faults/world/judge.h"

#include "core/explain.h"
#include "core/job.h"

namespace sheaf::faults {

void Judge::note(std::string_view who, std::string_view what, std::uint64_t number) {
  const Instant now = agenda_.now();
  for (const std::uint64_t part : {std::uint64_t{std::hash<std::string_view>{}(who)},
                                   std::uint64_t{std::hash<std::string_view>{}(what)}, number,
                                   static_cast<std::uint64_t>(now.time_since_epoch().count())})
    verdict_.fingerprint = (verdict_.fingerprint ^ part) * 0x100'0000'01b3;
  if (plot_.is_told)
    fmt::print("{} {}: {} {}\n", to_rfc3339(now).substr(11), who, what,
               number == 0 ? "" : std::to_string(number));
}

void Judge::breach(const std::string& what) {
  note("judge", what);
  if (verdict_.breach.empty() && !plot_.has_liars) verdict_.breach = what;
}

void Judge::queued(const std::string& site, JobId job, const Terms& terms) {
  if (!queued_.emplace(site, job).second)
    breach(
        fmt::format("job {}{} was acknowledged and lost, and its id given again", site, raw(job)));
  if (!terms.requeue)
    terms.array.value_or(IndexSet(0)).for_each([&](TaskIndex task) {
      only_once_.insert(task_name(site, job, task));
    });
}

void Judge::reserved(const std::string& site, const ReservationView& view) {
  if (view.state == ReservationState::confirmed)
    reserved_[{site, ReservationId{std::stoul(view.id)}}] = view;
}

std::string Judge::began(const std::string& task) {
  const int starts = ++starts_[task];
  if (starts > 1 && only_once_.contains(task))
    breach(task + " says --no-requeue, and has started twice");
  std::string name = fmt::format("{}/{}", task, starts);
  runs_[name].task = task;
  return name;
}

void Judge::stepped(const std::string& site, const core::SiteState& state) {
  for (const auto& [id, host] : state.hosts) {
    if (!host.spec.capacity().covers(host.allocated()))
      breach("site " + site + " has over-allocated " + host.spec.name);
  }
}

void Judge::placed(const core::SiteState& state, const AttemptRecord& attempt, Instant now) {
  const core::Job& job = state.jobs.at(attempt.job);
  int users_cpus = 0;
  int jobs_tasks = 0;
  int unreserved_cpus = 0;
  for (const auto& [id, other] : state.attempts) {
    if (!other.is_current()) continue;
    const core::Job& its = state.jobs.at(other.job);
    if (other.job == attempt.job) ++jobs_tasks;
    if (other.passage || other.yielded_to) continue;
    if (its.record.user.is(job.record.user) && !its.terms.slot) users_cpus += other.granted.cpus;
    if (other.lead == attempt.lead && !its.terms.slot && !other.orders.stop)
      unreserved_cpus += other.granted.cpus;
  }
  if (job.terms.throttle > 0 && jobs_tasks > job.terms.throttle)
    breach("an array has passed its throttle");
  if (job.terms.slot) return;
  if (users_cpus > kUserCpus && !job.is_visitor())
    breach(job.record.user.name + " has passed the limit on CPUs");
  int reserved_cpus = 0;
  for (const auto& [key, slot] : state.slots()) {
    const std::optional<Span> span =
        slot.phase == SlotPhase::kept ? slot.span_at(now) : std::nullopt;
    for (const Allotment& part : slot.nodes) {
      if (span && span->start <= now && part.node == attempt.lead)
        reserved_cpus += part.granted.cpus;
    }
  }
  if (reserved_cpus > 0 && reserved_cpus + unreserved_cpus > state.hosts.at(attempt.lead).spec.cpus)
    breach("a job has been started on reserved CPUs");
}

void Judge::stored(const std::string& site, const Disk& disk, std::span<const Change> changes) {
  for (const Change& change : changes) {
    if (const auto* event = std::get_if<Event>(&change)) count(event->kind);
    if (const auto* use = std::get_if<UseRecord>(&change);
        use != nullptr && disk.uses.count(use->attempt) > 1)
      breach(fmt::format("site {} has charged attempt {} twice", site, raw(use->attempt)));
    const auto* task = std::get_if<TaskRecord>(&change);
    if (task != nullptr && task->standing.state == State::completed &&
        !disk.origins.contains(task->job))
      check_result(site, disk, *task);
  }
}

void Judge::check_result(const std::string& site, const Disk& disk, const TaskRecord& task) {
  const std::string name = task_name(site, task.job, task.index);
  const auto attempt = disk.attempts.find(task.latest);
  const std::string results =
      attempt == disk.attempts.end() ? "" : attempt->second.outcome.value_or(Outcome{}).results;
  const auto run = runs_.find(results);
  if (run == runs_.end() || run->second.task != name || !run->second.took)
    return breach(name + " has completed without a run of its own that succeeded");
  if (accepted_.try_emplace(name, results).first->second != results)
    breach(name + " has two accepted results");
  const auto use = disk.uses.find(task.latest);
  if (use == disk.uses.end() || use->second.run != run->second.took)
    breach(name + " is not charged for the time that it ran");
}

void Judge::restarted(const std::string& site, const core::SiteState& state, const Disk& disk) {
  for (const auto& [home, job] : queued_) {
    if (home != site || state.find(job) != nullptr) continue;
    const auto stored = disk.jobs.find(job);
    if (stored == disk.jobs.end() || !has_ended(stored->second.record.standing.state))
      breach(fmt::format("job {}{} was acknowledged and lost", site, raw(job)));
  }
}

void Judge::check_slots(const std::map<std::string, const Disk*>& disks, Instant after) {
  for (const auto& [key, view] : reserved_) {
    for (const SlotView& part : view.parts) {
      const SlotKey slot{part.site == key.first ? NodeId{} : NodeId(key.first.front()), key.second,
                         part.part - 1};
      const std::map<SlotKey, SlotRecord>& kept = disks.at(part.site)->slots;
      if (part.start_time > after &&
          (!kept.contains(slot) || kept.at(slot).starts != std::vector{part.start_time}))
        breach(fmt::format("site {} does not keep its part of reservation {}{}", part.site,
                           key.first, view.id));
    }
  }
}

void Judge::check_end(const std::string& site, const core::SiteState& state, const Disk& disk,
                      Instant now) {
  for (const auto& [id, job] : state.jobs.open_all()) {
    if (job.ended() || !is_waiting(job.record.standing.state)) continue;
    breach(fmt::format("job {}{} waits for ever: {}", site, raw(id),
                       core::explain_wait(state, job, std::nullopt, now).message));
  }
  const Snapshot left = disk.snapshot();
  if (!left.jobs.empty())
    breach(fmt::format("job {}{} never ends", site, raw(left.jobs.front().record.id)));
  if (!left.attempts.empty() || !left.visits.empty() || !left.slots.empty() ||
      !left.reservations.empty())
    breach("site " + site + " holds an attempt, a visit or a slot for ever");
  for (const auto& [id, attempt] : disk.attempts) {
    const bool is_relayed = attempt.passage && disk.origins.contains(attempt.job);
    if (!attempt.is_queued() && attempt.fate != Fate::rehearsal && !is_relayed &&
        !disk.uses.contains(id))
      breach(fmt::format("site {} has not charged attempt {}", site, raw(id)));
  }
  // A task that may run again fails only by its own doing, or after many losses.
  for (const auto& [id, stored] : disk.jobs) {
    for (const TaskRecord& task : stored.tasks) {
      const bool may_run_again = stored.terms.requeue && !disk.origins.contains(id);
      if (may_run_again && task.standing.reason == Reason::lost && task.losses < 2)
        breach(task_name(site, id, task.index) + " was given up at its first loss");
    }
  }
}

}  // namespace sheaf::faults
