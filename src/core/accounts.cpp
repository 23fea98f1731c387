#include "core/accounts.h"

#include <algorithm>

#include "base/text.h"
#include "broker/survey.h"
#include "core/allocations.h"
#include "model/hours.h"
#include "model/limits.h"

namespace sheaf::core {
namespace {

constexpr double kHighestPrice = 1e12;

Provision provision_for(const SiteState& state, const Job& job, const sched::Tenant& tenant) {
  const sched::Host& lead = state.hosts.at(tenant.holds.front().first);
  sched::Amount amount;
  for (const auto& [node, hold] : tenant.holds) amount.add(hold);
  const std::string& owner = broker::owner_of(lead);
  const double gpus = static_cast<double>(amount.gpu_permille) / kWholeGpu;
  return {
      .pool = lead.pool.name,
      .owner = owner,
      .is_own = owner == job.record.user.name || lists(state.party(tenant.party).lineage, owner),
      .cpus = static_cast<int>(amount.cpus),
      .gpu_permille = amount.gpu_permille,
      .price = static_cast<double>(amount.cpus) * lead.pool.cpu_price + gpus * lead.pool.gpu_price};
}

// A gateway neither has the job's user nor gives it anything.
bool is_recorded(const AttemptRecord& attempt) {
  return !attempt.is_queued() && attempt.fate != Fate::rehearsal &&
         !(attempt.passage && !attempt.payer.home.empty());
}

// By the site's own clock, for want of the keeper's.
Duration run_until(const AttemptRecord& attempt, Instant time) {
  if (attempt.is_staging()) return {};
  const Duration run = attempt.suspended_since.value_or(time) -
                       attempt.run_time_from.value_or(attempt.start_time) - attempt.suspended_for;
  return std::clamp<Duration>(run, {}, attempt.request.time.value_or(kMaxTime));
}

Ending ending_of(const Outcome& outcome) {
  if (!outcome.reason) return Ending::completed;
  switch (*outcome.reason) {
    case Reason::cancelled:
      return Ending::cancelled;
    case Reason::lost:
    case Reason::evicted:
    case Reason::preempted:
    case Reason::requeued:
      return Ending::interrupted;
    default:
      return Ending::failed;
  }
}

UseRecord record_of(const AttemptRecord& attempt, Instant end, Duration run) {
  const Payer& payer = attempt.payer;
  const Provision& given = attempt.provision;
  UseRecord record{{payer.user, payer.group, payer.project, attempt.queue, given.pool, given.owner,
                    attempt.site, payer.home, given.is_own},
                   {.attempt = attempt.id,
                    .job = attempt.job,
                    .task = attempt.task,
                    .ending = Ending::running,
                    .start_time = attempt.start_time,
                    .end_time = std::max(end, attempt.start_time),
                    .run = run,
                    .nodes = attempt.request.nodes,
                    .cpus = given.cpus,
                    .gpu_permille = given.gpu_permille,
                    .memory_mib = attempt.request.memory_mib.value_or(0),
                    .cost = given.price * in_hours(run),
                    .time_limit = attempt.request.time.value_or(Seconds{})}};
  if (attempt.number == 1)
    record.wait = std::max<Duration>(attempt.start_time - attempt.ready_time, {});
  if (attempt.foretold) {
    record.lateness = attempt.start_time - *attempt.foretold;
  } else if (attempt.offer && attempt.actual &&
             (attempt.passage || attempt.offer->wait > Duration{})) {
    record.lateness = attempt.actual->wait - attempt.offer->wait;
  }
  return record;
}

}  // namespace

void open_account(const SiteState& state, Job& job, AttemptRecord& attempt,
                  const sched::Tenant* tenant) {
  const Terms& terms = job.terms;
  const std::string& user = job.record.user.name;
  attempt.payer = {user,
                   tenant != nullptr
                       ? attempt.group
                       : lineage_of(state.policy(), user, terms.groups, terms.account).front(),
                   terms.project, terms.peer};
  attempt.foretold = std::exchange(job.foretold, std::nullopt);
  if (tenant != nullptr) attempt.provision = provision_for(state, job, *tenant);
}

Provision credible(Provision provision, const Request& request) {
  for (std::string* name : {&provision.pool, &provision.owner})
    *name = printable(name->substr(0, kMaxNameBytes));
  provision.is_own = false;
  // Only an exclusive job is given more than it asks for.
  provision.cpus =
      std::clamp(provision.cpus, request.cpus(),
                 request.exclusive ? std::max(kMaxCount, request.cpus()) : request.cpus());
  provision.gpu_permille = std::clamp<std::int64_t>(
      provision.gpu_permille, 0, std::int64_t{request.nodes} * request.gpus * kWholeGpu);
  provision.price = std::clamp(provision.price, 0.0, kHighestPrice);
  return provision;
}

void close_account(Turn& turn, const Job* job, const AttemptRecord& attempt,
                   const Outcome& outcome) {
  if (!is_recorded(attempt)) return;
  // A node that has lost the attempt cannot say how long it ran.
  const bool is_unknown = outcome.reason == Reason::lost && outcome.usage.run_time == Duration{};
  const Instant end =
      is_unknown ? attempt.unheard_since.value_or(outcome.end_time) : outcome.end_time;
  const Duration run = is_unknown ? run_until(attempt, end)
                                  : std::clamp<Duration>(outcome.usage.run_time, {}, kMaxTime);
  UseRecord record = record_of(attempt, end, run);
  record.ending = ending_of(outcome);
  record.cpu_time = std::clamp<Duration>(outcome.usage.cpu_time, {}, kMostCpuTime);
  record.peak_memory_kib = outcome.usage.peak_memory_kib;
  // What its own user has thrown away is no loss.
  if (record.ending == Ending::interrupted && outcome.reason != Reason::requeued)
    record.lost = run - std::min(attempt.saved.value_or(Duration{}), run);
  if (job != nullptr && has_ended(job->state_of(attempt.task).value_or(State::pending)))
    record.length = attempt.resumption.spent + run;
  if (attempt.at_home && attempt.actual && !outcome.reason)
    record.gain = *attempt.at_home - attempt.actual->total();
  record.cost = attempt.provision.price * in_hours(run - record.lost);
  if (attempt.payer.home.empty()) {
    spend(turn, record.project,
          record.cpus * std::min(run - record.lost, kMostCpuTime / std::max(record.cpus, 1)));
  }
  turn.store(std::move(record));
}

std::vector<UseRecord> open_accounts(const SiteState& state, Instant now) {
  std::vector<UseRecord> all;
  for (const auto& [id, attempt] : state.attempts) {
    if (is_recorded(attempt) && attempt.is_current())
      all.push_back(record_of(attempt, now, run_until(attempt, now)));
  }
  return all;
}

void foretell(SiteState& state, JobId job, Instant start) {
  Job* waiting = state.find(job);
  if (waiting != nullptr && !waiting->foretold) waiting->foretold = start;
}

}  // namespace sheaf::core
