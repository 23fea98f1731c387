#include "core/amendment.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/admission.h"
#include "core/attempts.h"
#include "model/words.h"

namespace sheaf::core {
namespace {

bool is_longer(std::optional<Seconds> limit, std::optional<Seconds> than) {
  return limit.value_or(Seconds::max()) > than.value_or(Seconds::max());
}

std::string differences(const Terms& before, const Terms& after) {
  std::vector<std::string> parts;
  if (after.name != before.name) parts.push_back("named " + in_quotes(after.name));
  if (after.queue != before.queue) parts.push_back("in queue " + after.queue);
  const Request& request = after.request;
  if (in_words(request) != in_words(before.request))
    parts.push_back("asks for " + in_words(request));
  for (const auto& [what, part] :
       {std::pair("requirements", &Request::requirements), {"rank", &Request::rank}}) {
    if (request.*part == before.request.*part) continue;
    parts.push_back(fmt::format("{} {}", what, (request.*part).empty() ? "none" : request.*part));
  }
  for (const auto& [what, part] : {std::pair("sites", &SiteWishes::only),
                                   {"excluded sites", &SiteWishes::never},
                                   {"preferred sites", &SiteWishes::preferred}}) {
    const std::vector<std::string>& names = request.sites.*part;
    if (names == before.request.sites.*part) continue;
    parts.push_back(fmt::format("{} {}", what, names.empty() ? "not named" : join(names, ", ")));
  }
  if (after.throttle != before.throttle)
    parts.push_back(fmt::format("throttle {}", after.throttle));
  if (after.retries != before.retries) parts.push_back(fmt::format("retries {}", after.retries));
  if (after.begin && after.begin != before.begin)
    parts.push_back("begins " + to_rfc3339(*after.begin));
  return parts.empty() ? "no change" : join(parts, "; ");
}

}  // namespace

Result<Terms> amend(const Turn& turn, const Job& job, const Amendment& amendment) {
  Terms terms = SHEAF_TRY(amended(job.terms, amendment));
  if (terms.name != job.terms.name && job.record.attempts > 0) {
    return fail(ErrorCode::conflict,
                "a job that has started keeps its name, because its output files may carry it");
  }
  const Policy& policy = turn.state.policy();
  if (!terms.routed && amendment.queue && find_named(policy.queues, terms.queue) == nullptr) {
    return fail(ErrorCode::not_found, "there is no queue " + in_quotes(terms.queue),
                "`sheaf queues` lists them");
  }
  if (terms.request != job.terms.request) {
    SHEAF_TRY(check_feasible(turn, sched::profile_of(policy, job.record.user, terms), terms));
  }
  return terms;
}

void change_terms(Turn& turn, Job& job, Terms terms, const Actor& actor) {
  turn.log({job.id()}, "updated",
           fmt::format("by {}: {}", actor.user.name, differences(job.terms, terms)));
  turn.set_terms(job, std::move(terms));
}

Result<std::int64_t> update_job(Turn& turn, const Job& job, const Amendment& amendment,
                                const Actor& actor) {
  if (amendment == Amendment{})
    return invalid("there is nothing to change", "`sheaf update --help` lists what can change");
  Terms terms = SHEAF_TRY(amend(turn, job, amendment));
  std::int64_t affected = job.tasks(State::pending).size() + job.tasks(State::held).size();
  if (affected > 0 && (amendment.queue || amendment.name || terms.request != job.terms.request)) {
    terms = SHEAF_TRY(readmit(turn, job, terms, 0));
  }
  const std::optional<Seconds> limit = terms.request.time;
  if (affected == 0) {
    Request untimed = terms.request;
    untimed.time = job.terms.request.time;
    untimed.benchmark = job.terms.request.benchmark;
    if (untimed != job.terms.request || terms.begin != job.terms.begin || amendment.queue) {
      return fail(
          ErrorCode::conflict,
          fmt::format("job {} has started, so only its time limit can change", raw(job.id())),
          "`sheaf requeue` starts it again with a new request");
    }
    if (!actor.admin && is_longer(limit, job.terms.request.time)) {
      return fail(ErrorCode::forbidden, "only an administrator can extend a running job");
    }
    const AttemptRecord* running = turn.state.attempt_of({job.id()});
    if (terms.slot && running != nullptr && amendment.time &&
        is_longer(limit, running->orders.time_limit)) {
      return fail(ErrorCode::conflict,
                  fmt::format("job {} ends with reservation {}", raw(job.id()), terms.reservation),
                  "`sheaf reserve` books a longer one, for a new job");
    }
    const JobRecord& record = job.record;
    if (!(record.engine.empty() && record.site.empty()) &&
        is_longer(limit, job.terms.request.time)) {
      return fail(ErrorCode::conflict,
                  (record.site.empty() ? "engine " + record.engine : "site " + record.site) +
                      " would still end the job at its present limit",
                  "`sheaf requeue` starts it again with a new request");
    }
  }

  change_terms(turn, turn.state.jobs.at(job.id()), std::move(terms), actor);
  if (!amendment.time && !amendment.extra_time) return affected;
  job.active_among(job.all_tasks()).for_each([&](TaskIndex task) {
    AttemptRecord& attempt = current_attempt(turn, job, task);
    // An attempt that began before an earlier update has a limit of its own to add to.
    Orders orders = attempt.orders;
    const bool adds = amendment.extra_time && !amendment.time;
    if (!adds) orders.time_limit = limit;
    if (adds && orders.time_limit) *orders.time_limit += *amendment.extra_time;
    const bool may_extend = actor.admin && attempt.engine.empty() && !attempt.passage;
    if (!may_extend && is_longer(orders.time_limit, attempt.orders.time_limit)) return;
    steer(turn, attempt, orders);
    ++affected;
  });
  return affected;
}

}  // namespace sheaf::core
