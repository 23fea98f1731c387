#include "core/admission.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "classad/expr.h"
#include "core/dependencies.h"
#include "model/words.h"
#include "sched/ads.h"
#include "sched/advice.h"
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

Result<void> check_expression(const char* field, const std::string& what, const std::string& text) {
  const auto expr = classad::parse_checked(text);
  if (expr) return {};
  Error error = located(what, expr.error());
  error.code = ErrorCode::invalid;
  error.field = field;
  return fail(std::move(error));
}

Result<void> check_expressions(const Request& request) {
  if (!request.requirements.empty()) {
    SHEAF_TRY(check_expression("requirements", "in the requirements", request.requirements));
  }
  if (!request.rank.empty()) SHEAF_TRY(check_expression("rank", "in the rank", request.rank));
  for (const auto& [name, text] : request.attributes) {
    SHEAF_TRY(check_expression("attributes", "in the attribute " + in_quotes(name), text));
  }
  return {};
}

}  // namespace

Result<void> check_feasible(const SiteState& state, const sched::Profile& job) {
  if (job.is_guest() && !job.request.portable) {
    return fail(ErrorCode::forbidden,
                "a guest has no account or files at this site, so cannot run a job in place",
                "make it portable: add --portable and --stage-in, or submit a job directory");
  }
  SHEAF_TRY(check_expressions(job.request));
  std::optional<Error> problem = sched::objection(job, state.hosts);
  if (!problem) return {};
  problem->message.insert(0, "the job could never run: it ");
  return fail(*problem);
}

std::vector<Error> doubts_about(Turn& turn, const sched::Profile& job) {
  const sched::Hosts& hosts = turn.state.hosts;
  std::vector<Error> warnings;
  if (hosts.empty()) return warnings;
  if (!job.request.requirements.empty() || !job.request.rank.empty()) {
    const classad::Ad ad = sched::job_ad(job);
    for (const std::string_view name : {sched::kRequirements, sched::kRank}) {
      const classad::Expr* expr = ad.find(name);
      if (expr == nullptr) continue;
      for (std::string& remark : sched::unknown_attributes(*expr, ad, hosts)) {
        warnings.push_back({.message = std::move(remark), .field = lower(name)});
      }
    }
  }
  sched::Prospects prospects;
  turn.state.matchmaker.review(job, prospects, hosts, turn.now);
  if (prospects.candidates.empty()) {
    warnings.push_back(
        {.message = fmt::format("{}, so the job waits for one to join; `sheaf why` says more",
                                prospects.obstacle)});
  }
  return warnings;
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
  const sched::Profile profile = sched::profile_of(input.actor.user, asked);
  SHEAF_TRY(check_feasible(turn.state, profile));
  SHEAF_TRY(check_dependencies(turn, asked));
  Reply reply{.warnings = foreign_names(asked)};
  std::ranges::move(doubts_about(turn, profile), std::back_inserter(reply.warnings));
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
