#include "core/admission.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "classad/expr.h"
#include "core/allocations.h"
#include "core/children.h"
#include "core/dependencies.h"
#include "core/reserved_jobs.h"
#include "core/routing.h"
#include "core/wishes.h"
#include "model/words.h"
#include "sched/ads.h"
#include "sched/advice.h"
#include "sched/objection.h"

namespace sheaf::core {
namespace {

// An account that is a group's name chooses that group. Any other is only a label.
Result<void> check_account(const Policy& policy, const sched::Profile& job, const Terms& terms,
                           std::vector<Error>& warnings) {
  if (terms.account.empty() || lists(job.lineage, terms.account)) return {};
  if (const Group* group = find_named(policy.groups, terms.account)) {
    return fail({ErrorCode::forbidden, fmt::format("{} is not in group {}", job.user, group->name),
                 "leave out --account; `sheaf shares` lists the groups", "account"});
  }
  warnings.push_back(
      {.message = fmt::format("this site has no {}, so {} is only a label",
                              policy.groups.empty() && policy.projects.empty() ? "accounts"
                              : policy.projects.empty()                        ? "such group"
                                                        : "such group or project",
                              in_quotes(terms.account)),
       .field = "account"});
  return {};
}

Result<void> check_licences(const Policy& policy, const Request& request) {
  for (const NamedCount& wanted : request.licences) {
    if (find_named(policy.licences, wanted.name) != nullptr) continue;
    std::vector<std::string> names;
    names.reserve(policy.licences.size());
    for (const NamedCount& licence : policy.licences) names.push_back(licence.name);
    return fail({.message = "this site has no licence " + in_quotes(wanted.name),
                 .hint = names.empty() ? "it counts none" : "it has " + some_of(names),
                 .field = "licences"});
  }
  return {};
}

// `own` is what the job counts for already.
Result<void> check_limits(SiteState& state, const sched::Profile& job, std::int64_t tasks,
                          const Job::Tally& own) {
  const std::vector<sched::QuotaId>& binding = state.party(state.party_of(job)).quotas;
  sched::Quotas& quotas = state.quotas();
  for (const auto& [id, amount] :
       quotas.draws(binding, job.request, sched::least_amount(job.request))) {
    const sched::Quota& quota = quotas[id];
    if (amount <= quota.most || quota.measure == Measure::cpu_time) continue;
    const bool is_licence = quota.measure == Measure::licences;
    return invalid(fmt::format("{}it needs {}, but {} {}", kCouldNeverRun, quota.in_words(amount),
                               is_licence ? "the site has" : quota.of + " may have",
                               quota.in_words(quota.most)),
                   "`sheaf shares` lists the limits");
  }
  for (const sched::QuotaId id : binding) {
    const sched::Quota& quota = quotas[id];
    const bool counted_there = own.party && std::ranges::count(state.party(*own.party).quotas, id);
    const std::int64_t more = tasks - (counted_there ? own.tasks : 0);
    if (quota.measure != Measure::submitted || more <= 0 || quota.used + more <= quota.most)
      continue;
    return fail(ErrorCode::conflict,
                fmt::format("{} may have {}, and this would make {}", quota.of,
                            quota.in_words(quota.most), quota.used + more),
                "each task of an array counts, until it has ended");
  }
  return {};
}

// What the policy has to say of a job that has its queue.
Result<void> check_policy(const Turn& turn, const sched::Profile& job, const Terms& terms,
                          std::int64_t tasks, const Job::Tally& own) {
  if (const Rule* rule = turn.state.rules().refuser(job, terms, turn.now)) {
    return fail(ErrorCode::forbidden,
                "the site refuses the job: " +
                    (rule->message.empty() ? "it must meet " + rule->admit : rule->message));
  }
  SHEAF_TRY(check_licences(turn.state.policy(), job.request));
  SHEAF_TRY(check_affordable(turn.state, job));
  return check_limits(turn.state, job, tasks, own);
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

Result<void> check_feasible(const Turn& turn, const sched::Profile& job, const Terms& terms) {
  SiteState& state = turn.state;
  if (job.is_guest() && !job.request.portable) {
    return fail(ErrorCode::forbidden,
                "a guest has no account or files at this site, so cannot run a job in place",
                "make it portable: add --portable and --stage-in, or submit a job directory");
  }
  SHEAF_TRY(check_expressions(job.request));
  sched::Prospects prospects;
  if (state.hosts.size() >= state.matchmaker.many_nodes)
    state.matchmaker.review(job, prospects, state.hosts, turn.now);
  std::optional<Error> problem = sched::objection(job, state.hosts, prospects.candidates);
  if (!problem || might_run_elsewhere(state, terms)) return {};
  problem->message = fmt::format("{}it {}", kCouldNeverRun, problem->message);
  if (!state.grid.peers.empty() && terms.peer.empty()) {
    problem->hint += job.request.portable ? "; no peer could run it either, as `sheaf plan` shows"
                                          : "; a portable job could go to other sites too";
  }
  return fail(*problem);
}

std::vector<Error> warnings_about(Turn& turn, const sched::Profile& job, const Terms& terms) {
  const sched::Hosts& hosts = turn.state.hosts;
  std::vector<Error> warnings;
  if (const auto& benchmark = job.request.benchmark;
      benchmark && !is_scored(turn.state, *benchmark)) {
    warnings.push_back(
        {.message = fmt::format("no node has a score for {}, so the time limit is not scaled",
                                in_quotes(benchmark->name)),
         .field = "benchmark"});
  }
  if (hosts.empty() || job.request.sites.must_leave) return warnings;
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
  if (prospects.candidates.empty() && prospects.in_engines.empty()) {
    warnings.push_back(
        {.message = prospects.obstacle +
                    (might_run_elsewhere(turn.state, terms)
                         ? ", so only another site can run the job; `sheaf plan` says which"
                         : ", so the job waits for one to join; `sheaf why` says more")});
  }
  return warnings;
}

Result<Terms> readmit(const Turn& turn, const Job& job, Terms terms, std::int64_t more_tasks) {
  const Policy& policy = turn.state.policy();
  if (terms.queue == job.terms.queue && is_defunct(policy, terms.queue, turn.now)) {
    terms.routed = true;
  }
  std::vector<Error> warnings;
  terms = SHEAF_TRY(routed(turn.state, job.record.user, terms, turn.now, warnings));
  const sched::Profile profile = sched::profile_of(policy, job.record.user, terms);
  SHEAF_TRY(check_seat(turn, profile, terms));
  SHEAF_TRY(check_policy(turn, profile, terms, job.tally.tasks + more_tasks, job.tally));
  return terms;
}

StoredJob new_job(const User& user, Terms terms, Instant now) {
  const std::int64_t total = terms.array ? terms.array->size() : 1;
  JobRecord record{.user = user, .tasks = {.total = total}, .submit_time = now};
  (terms.hold ? record.tasks.held : record.tasks.pending) = total;
  if (terms.hold) {
    record.standing.state = State::held;
    record.held = Restraint::owner;
  }
  return {.record = std::move(record), .terms = std::move(terms)};
}

Result<Terms> admit_visitor_or_slot(Turn& turn, const User& user, const Terms& asked) {
  std::vector<Error> warnings;
  SHEAF_TRY(check_expressions(asked.request));
  Terms terms = SHEAF_TRY(routed(turn.state, user, asked, turn.now, warnings));
  terms.step.reset();
  terms.parent.reset();
  // A gateway has no licences, and leaves them to the sites beyond it.
  sched::Profile profile = sched::profile_of(turn.state.policy(), user, terms);
  if (turn.state.hosts.empty()) profile.request.licences.clear();
  SHEAF_TRY(check_feasible(turn, profile, terms));
  SHEAF_TRY(check_policy(turn, profile, terms, 1, {}));
  return terms;
}

Job& enqueue(Turn& turn, const User& user, Terms terms,
             std::shared_ptr<const Submission> submission, std::int64_t steps) {
  StoredJob stored = new_job(user, std::move(terms), turn.now);
  stored.record.id = take_next(turn.state.counters.job);
  Job& job = turn.adopt(stored);
  turn.store(JobContent{.job = job.id(), .user = user, .submission = std::move(submission)});
  turn.set_terms(job, std::move(stored.terms));
  turn.log({job.id()}, "submitted",
           fmt::format("by {}{}, {}", user.name,
                       job.is_visitor() ? " through site " + job.terms.peer : "",
                       steps > 0 ? "with " + counted(steps, "step")
                                 : "asking for " + in_words(job.terms.request)));
  return job;
}

Result<Terms> admit(Turn& turn, const Actor& actor, const Terms& asked, std::int64_t other_tasks,
                    std::vector<Error>& warnings) {
  const Policy& policy = turn.state.policy();
  SHEAF_TRY(check_expressions(asked.request));
  SHEAF_TRY(check_pinning(policy, actor, asked.request.sites.only));
  Terms terms = SHEAF_TRY(seated(turn, actor, asked, warnings));
  terms.step.reset();
  terms = SHEAF_TRY(routed(turn.state, actor.user, std::move(terms), turn.now, warnings));
  terms.project = SHEAF_TRY(project_for(turn.state, actor, terms.account));
  const sched::Profile profile = sched::profile_of(policy, actor.user, terms);
  SHEAF_TRY(check_seat(turn, profile, terms));
  if (!names_project(turn.state, terms.account))
    SHEAF_TRY(check_account(policy, profile, terms, warnings));
  SHEAF_TRY(check_feasible(turn, profile, terms));
  const std::int64_t tasks = terms.array ? terms.array->size() : 1;
  SHEAF_TRY(check_policy(turn, profile, terms, other_tasks + tasks, {}));
  SHEAF_TRY(check_dependencies(turn, terms));
  std::ranges::move(warnings_about(turn, profile, terms), std::back_inserter(warnings));
  return terms;
}

void start_waiting(Turn& turn, Job& job) {
  if (job.terms.hold) turn.send_back(job, job.all_tasks());
  note_seated(turn, job);
  set_blockers(turn.state, job, job.terms.dependencies);
  reconsider(turn, job, job.all_tasks());
}

Result<Reply> submit(Turn& turn, const Submit& input) {
  turn.consult(input.history);
  Reply reply;
  const Terms asked = SHEAF_TRY(as_child(turn, input.submission->terms, false));
  Terms terms = SHEAF_TRY(admit(turn, input.actor, asked, 0, reply.warnings));
  if (input.submission->dry_run) {
    reply.terms = std::make_shared<Terms>(std::move(terms));
    return reply;
  }

  std::shared_ptr<const Submission> content = input.submission;
  seat_child(turn, terms, content);
  Job& job = enqueue(turn, input.actor.user, std::move(terms), std::move(content));
  announce_child(turn, job);
  reply.job = job.id();
  reply.tasks = job.record.tasks.total;
  start_waiting(turn, job);
  turn.settle();
  if (job.ended()) {
    reply.warnings.push_back(
        {.message = "the job is cancelled: " + job.record.standing.message, .field = "dependency"});
  }
  return reply;
}

}  // namespace sheaf::core
