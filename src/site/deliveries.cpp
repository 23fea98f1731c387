#include "site/deliveries.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "files/check.h"
#include "files/checkpoints.h"
#include "site/briefing.h"

namespace sheaf::site {

namespace {

// Its files are then half made. One that the next attempt deletes, such as a database's journal,
// would be left beside the final results and could spoil them.
bool runs_again(const core::SiteState& state, const link::Ended& ended) {
  const AttemptRecord& attempt = state.attempts.at(ended.attempt);
  const core::Job& job = state.jobs.at(attempt.job);
  const std::optional<Reason> reason = ended.outcome.reason;
  if (!reason || attempt.fate == Fate::cancel) return false;
  if (reason == Reason::cancelled && attempt.fate != Fate::outcome) return true;
  if (reason == Reason::evicted || reason == Reason::preempted || reason == Reason::lost)
    return job.terms.requeue;
  return attempt.fate == Fate::requeue ||
         job.task_records.at(attempt.task).retries_used < job.terms.retries;
}

}  // namespace

void Deliveries::take(core::AttemptEnded report) {
  const core::SiteState& state = driver_.state();
  const AttemptId id = report.ended.attempt;
  Outcome& outcome = report.ended.outcome;
  outcome.delivered = false;
  if (!state.accepts_result(report.node, id) || state.attempts.at(id).lead != report.node ||
      !state.attempts.at(id).request.portable || state.attempts.at(id).fate == Fate::rehearsal) {
    outcome.results.clear();
  }
  outcome.results_bytes = staging_.arrival_of(id).value_or(Staging::Arrival{}).bytes;
  // A visitor's directory is at its home.
  const core::Job* job = outcome.results.empty() ? nullptr : state.find(state.attempts.at(id).job);
  if (job == nullptr || job->is_visitor()) {
    driver_.apply(report);
    return;
  }
  const Task task{state.attempts.at(id).job, state.attempts.at(id).task};
  std::deque<core::AttemptEnded>& queue = waiting_[task];
  if (std::ranges::any_of(queue, [id](const auto& it) { return it.ended.attempt == id; })) return;
  queue.push_back(std::move(report));
  if (queue.size() == 1) begin(task);
}

void Deliveries::begin(const Task& task) {
  const core::AttemptEnded& report = waiting_.at(task).front();
  const core::SiteState& state = driver_.state();
  if (!state.accepts_result(report.node, report.ended.attempt)) return finish(task, "", false);
  const auto assignment = archive_.read([&](store::Reader& reader) -> Result<Assignment> {
    return assignment_of(reader, brief(reader, task.first), state.attempts.at(report.ended.attempt),
                         site_);
  });
  if (!assignment) return finish(task, "its directory", fail(assignment.error()));
  if (assignment->user.is_guest()) return finish(task, "", false);

  const bool only_logs = runs_again(state, report.ended);
  const auto deliver = [this, only_logs, job = *assignment,
                        name = report.ended.outcome.results](Deputy& deputy) -> Result<bool> {
    const Depot::Lease lease(depot_, job.user);
    Tree tree = files::without_checkpoint(SHEAF_TRY(lease.blobs().tree(name)));
    // The node has named the tree, and could name any of the user's.
    SHEAF_TRY(files::check_results(job.invocation, tree));
    if (only_logs) {
      std::erase_if(tree.entries, [&](const Entry& it) {
        return it.path != job.invocation.output && it.path != job.invocation.error;
      });
    }
    Destination destination{job.directory, job.directory_inode, job.invocation.umask};
    destination.is_new = job.has_own_folder;
    // As on a node, the logs of a site that serves everybody are their user's alone.
    if (geteuid() == 0 || geteuid() != job.user.uid)
      destination.private_files = {job.invocation.output, job.invocation.error};
    return SHEAF_TRY(deputy.deliver(lease.blobs().parcel(std::move(tree)), destination)) &&
           !only_logs;
  };
  deputies_.run(assignment->user, "deliveries", deliver,
                [this, task, directory = assignment->directory](const Result<bool>& delivered) {
                  finish(task, directory, delivered);
                });
}

void Deliveries::finish(const Task& task, const std::string& directory,
                        const Result<bool>& delivered) {
  std::deque<core::AttemptEnded>& queue = waiting_.at(task);
  core::AttemptEnded report = std::move(queue.front());
  queue.pop_front();
  Outcome& outcome = report.ended.outcome;
  outcome.delivered = delivered.value_or(false);
  if (!delivered) {
    add_complaint(
        outcome,
        fmt::format("its results are at the site, for `sheaf fetch`, but not all in {}: {}",
                    printable(directory), delivered.error().message));
  }
  driver_.apply(report);
  if (queue.empty()) {
    waiting_.erase(task);
  } else {
    begin(task);
  }
}

}  // namespace sheaf::site
