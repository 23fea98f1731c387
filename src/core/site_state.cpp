#include "core/site_state.h"

#include <algorithm>

namespace sheaf::core {

const sched::Host* SiteState::find(NodeId id) const {
  const auto found = hosts.find(id);
  return found == hosts.end() ? nullptr : &found->second;
}

sched::Host* SiteState::find(NodeId id) {
  return const_cast<sched::Host*>(std::as_const(*this).find(id));
}

AttemptRecord* SiteState::find(AttemptId id) {
  const auto found = attempts.find(id);
  return found == attempts.end() ? nullptr : &found->second;
}

AttemptRecord* SiteState::led_by(NodeId lead, AttemptId id) {
  AttemptRecord* attempt = find(id);
  return attempt != nullptr && attempt->lead == lead ? attempt : nullptr;
}

NodeId SiteState::engine_named(const std::string& name) const {
  for (const auto& [id, engine] : engines) {
    if (engine.terms.name == name) return id;
  }
  return {};
}

const AttemptRecord* SiteState::attempt_of(const TaskRef& ref) const {
  const Job* job = find(ref.job);
  if (job == nullptr || job->is_array() != ref.task.has_value()) return nullptr;
  const auto task = job->task_records.find(ref.task.value_or(0));
  if (task == job->task_records.end() || !is_active(task->second.standing.state)) return nullptr;
  return &attempts.at(task->second.latest);
}

std::set<JobId> SiteState::active_jobs() const {
  std::set<JobId> active;
  for (const auto& [id, attempt] : attempts) {
    if (attempt.is_current() && !attempt.is_queued()) active.insert(attempt.job);
  }
  return active;
}

std::int64_t SiteState::tasks_at(NodeId peer) const {
  return std::ranges::count_if(attempts, [peer](const auto& entry) {
    return entry.second.passage && entry.second.lead == peer && entry.second.is_current();
  });
}

bool SiteState::reaches(const AttemptRecord& attempt) const {
  return attempt.passage ? grid.peers.at(attempt.lead).connected : hosts.at(attempt.lead).connected;
}

bool SiteState::accepts_result(NodeId node, AttemptId attempt) const {
  const auto found = attempts.find(attempt);
  return found != attempts.end() && found->second.place_of(node) &&
         found->second.fate != Fate::abandoned;
}

}  // namespace sheaf::core
