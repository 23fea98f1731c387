#include "core/doubt.h"

#include <algorithm>

#include "base/time.h"

namespace sheaf::core {
namespace {

constexpr int kJobsAtOnce = 2000;

// More ids than the site can have given out since. The leap grows with time, so that a second site
// from the same backup also leaps past the first.
std::uint64_t leap(std::uint64_t last, Duration age) {
  constexpr std::uint64_t kLeast = 1'000'000;
  return last + kLeast + static_cast<std::uint64_t>(std::max(age, Duration{}).count());
}

void doubt(Turn& turn, Job& job, Instant backup_time) {
  if (job.is_workflow() || job.ended()) return;
  if (job.is_visitor()) {
    // Its home knows what became of it.
    return turn.move_tasks(job, job.waiting_tasks(),
                           {State::failed, Reason::lost, "the site was restored from a backup"});
  }
  turn.log({job.id()}, "restored", "from a backup of " + to_rfc3339(backup_time));
  turn.touch(job);
  job.record.in_doubt = true;
  job.record.held = std::max(job.record.held, Restraint::owner);
  turn.move_tasks(job, IndexSet(job.tasks(State::pending)), {.state = State::held});
}

}  // namespace

Reply resume_from_backup(Turn& turn, const Resume& input) {
  SiteState& state = turn.state;
  Counters& last = state.counters;
  if (!last.backup_time) return {};
  Reply reply{.job = input.after};
  for (; reply.tasks < kJobsAtOnce; ++reply.tasks) {
    Job* job = state.jobs.next_after(reply.job);
    if (job == nullptr) break;
    doubt(turn, *job, *last.backup_time);
    reply.job = job->id();
  }
  if (reply.tasks == kJobsAtOnce) return reply;

  // An attempt that a node does not list may have begun, and ended too.
  for (const auto& [id, host] : state.hosts) {
    NodeRecord node = host;
    if (!std::exchange(node.incarnation, {}).empty()) turn.set_node(std::move(node));
  }
  const Duration age = turn.now - *last.backup_time;
  last = {JobId{leap(raw(last.job), age)}, AttemptId{leap(raw(last.attempt), age)},
          ReservationId{leap(raw(last.reservation), age / 1000)}};
  return reply;
}

void dispel_doubt(Turn& turn, const AttemptRecord& attempt) {
  Job* job = attempt.is_current() ? turn.state.find(attempt.job) : nullptr;
  if (job == nullptr || !job->record.in_doubt || job->is_array()) return;
  job->record.in_doubt = false;
  if (job->record.held == Restraint::owner) job->record.held = Restraint::none;
  turn.touch(*job);
}

}  // namespace sheaf::core
