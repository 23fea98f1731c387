#include "core/admission.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/dependencies.h"
#include "model/words.h"
#include "sched/objection.h"

namespace sheaf::core {
namespace {

std::vector<Error> foreign_names(const Terms& terms) {
  std::vector<Error> warnings;
  if (!terms.queue.empty() && terms.queue != kDefaultQueue) {
    warnings.push_back({.message = fmt::format("this site has no queue or partition {}, so the job "
                                               "goes to its default queue",
                                               in_quotes(terms.queue)),
                        .field = "queue"});
  }
  if (!terms.account.empty()) {
    warnings.push_back({.message = fmt::format("this site has no accounts, so {} is only a label",
                                               in_quotes(terms.account)),
                        .field = "account"});
  }
  return warnings;
}

}  // namespace

Result<void> check_feasible(const SiteState& state, const sched::Profile& job) {
  if (job.is_guest() && !job.request.portable) {
    return fail(ErrorCode::forbidden,
                "a guest has no account or files at this site, so cannot run a job in place",
                "make it portable: add --portable and --stage-in, or submit a job directory");
  }
  std::optional<Error> problem = sched::objection(job, state.hosts);
  if (!problem) return {};
  problem->message.insert(0, "the job could never run: it ");
  return fail(*problem);
}

StoredJob new_job(const User& user, Terms terms, Instant now) {
  terms.queue = kDefaultQueue;
  const std::int64_t total = terms.array ? terms.array->size() : 1;
  JobRecord record{.user = user, .tasks = {.total = total}, .submit_time = now};
  (terms.hold ? record.tasks.held : record.tasks.pending) = total;
  if (terms.hold) {
    record.standing.state = State::held;
    record.held = Restraint::owner;
  }
  return {.record = std::move(record), .terms = std::move(terms)};
}

Result<Reply> submit(Turn& turn, const Submit& input) {
  const Terms& asked = input.submission->terms;
  turn.recall(input.history);
  SHEAF_TRY(check_feasible(turn.state, sched::profile_of(input.actor.user, asked)));
  SHEAF_TRY(check_dependencies(turn, asked));
  Reply reply{.warnings = foreign_names(asked)};
  if (input.submission->dry_run) return reply;

  StoredJob stored = new_job(input.actor.user, asked, turn.now);
  reply.job = stored.record.id = turn.state.counters.job = JobId{raw(turn.state.counters.job) + 1};
  reply.tasks = stored.record.tasks.total;
  Job& job = turn.adopt(stored);
  turn.store(JobContent{.job = job.id(), .user = job.record.user, .submission = input.submission});
  turn.set_terms(job, std::move(stored.terms));
  turn.log({job.id()}, "submitted",
           fmt::format("by {}, asking for {}", input.actor.user.name, in_words(asked.request)));
  if (asked.hold) turn.send_back(job, job.all_tasks());
  set_blockers(turn.state, job, asked.dependencies);
  reconsider(turn, job, job.all_tasks());

  turn.settle();
  if (job.ended()) {
    reply.warnings.push_back(
        {.message = "the job is cancelled: " + job.record.standing.message, .field = "dependency"});
  }
  return reply;
}

}  // namespace sheaf::core
