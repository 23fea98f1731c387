#include "agent/foreman.h"

#include <algorithm>

namespace sheaf::agent {
namespace {

constexpr int kMostRevivals = 3;

}  // namespace

Foreman::Foreman(Outbox& outbox, Machine machine, const std::vector<KeeperName>& survivors)
    : outbox_(outbox), machine_(std::move(machine)) {
  for (const KeeperName& name : survivors) keepers_[name] = {.heard = false, .known = false};
}

void Foreman::linked() {
  linked_ = true;
  greet();
}

void Foreman::unlinked() {
  linked_ = greeted_ = false;
  payload_.reset();
}

void Foreman::removed() {
  for (auto& [id, attempt] : attempts_) {
    if (attempt.launch) attempt.launch->orders.stop = true;
  }
  for (const auto& [name, keeper] : keepers_) {
    outbox_.tell_keeper(name, keeper::Steer{{.stop = true}});
  }
}

bool Foreman::has_heard_all() const {
  return std::ranges::all_of(keepers_, [](const auto& entry) { return entry.second.heard; });
}

void Foreman::greet() {
  if (!linked_ || greeted_ || !has_heard_all()) return;
  greeted_ = true;
  link::Hello hello{.spec = machine_.spec, .health = health_, .incarnation = machine_.incarnation};
  std::vector<link::Ended> ended;
  for (const auto& [id, attempt] : attempts_) {
    hello.attempts.push_back(id);
    if (attempt.outcome) ended.push_back({id, *attempt.outcome});
  }
  outbox_.tell_site(hello);
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.began) outbox_.tell_site(link::Began{id});
    if (!attempt.frozen.empty()) outbox_.tell_site(link::Frozen{id, attempt.frozen});
    if (attempt.contact && !attempt.outcome)
      outbox_.tell_site(link::Mustered{id, {*attempt.contact}});
  }
  std::ranges::sort(ended, {}, [](const link::Ended& it) { return it.outcome.end_time; });
  for (const link::Ended& report : ended) outbox_.tell_site(report);
}

void Foreman::from_site(link::ToAgent message, Instant now) {
  std::visit([&](auto& body) { on(body, now); }, message);
}

void Foreman::on(link::Launch& launch, Instant now) {
  if (launch.payload) payload_ = std::make_shared<const Payload>(*std::move(launch.payload));
  const auto [entry, is_new] = attempts_.try_emplace(launch.attempt);
  if (!is_new) return;
  Attempt& attempt = entry->second;
  attempt.tenancy = {.attempt = launch.attempt,
                     .job = launch.job,
                     .gpu_ids = launch.gpu_ids,
                     .label = launch.invocation.label,
                     .user = launch.user.name,
                     .cpus = launch.limits.cpus,
                     .ad = launch.ad,
                     .min_cpu_share = launch.min_cpu_share};
  if (!launch.limits.memory_mib) launch.limits.memory_mib = machine_.most_memory_mib;
  if (!launch.limits.tmp_mib) launch.limits.tmp_mib = machine_.most_tmp_mib;

  const Result<void> allowed = check_access(machine_.confinement.access, launch);
  if (!payload_ || !allowed) {
    end(attempt, {.reason = Reason::launch_failed,
                  .message = allowed ? "the launch order had no script" : allowed.error().message,
                  .end_time = now});
    return;
  }
  // The next task of a job follows one that has just run here.
  const bool wants_check = launch.invocation.seat.musters() ||
                           (machine_.has_health_check && !idle_.contains(launch.job));
  if (!wants_check && launch.gpu_ids.empty())
    return start(attempt, std::move(launch), *payload_, now);
  wants_check ? outbox_.check_health(launch.attempt) : outbox_.check_gpus(launch.attempt);
  attempt.launch = std::move(launch);
  attempt.payload = payload_;
}

void Foreman::health_checked(AttemptId id, const std::string& fault, Instant now) {
  const auto found = attempts_.find(id);
  if (found == attempts_.end() || !found->second.launch) return;
  Attempt& attempt = found->second;
  if (fault.empty())
    return attempt.tenancy.gpu_ids.empty() ? gpus_checked(id, {}, now) : outbox_.check_gpus(id);
  attempt.launch.reset();
  end(attempt, {.reason = Reason::node_fault, .message = fault, .end_time = now});
}

void Foreman::gpus_checked(AttemptId id, const std::set<std::string>& in_use, Instant now) {
  const auto found = attempts_.find(id);
  if (found == attempts_.end()) return;
  Attempt& attempt = found->second;
  std::optional<link::Launch> launch = std::exchange(attempt.launch, std::nullopt);
  const auto payload = std::exchange(attempt.payload, nullptr);
  if (!launch) return;

  const auto taken = std::ranges::find_if(launch->gpu_ids, [&](const std::string& gpu) {
    return in_use.contains(gpu) && !has_tenant(gpu);
  });
  if (taken == launch->gpu_ids.end()) {
    start(attempt, *std::move(launch), *payload, now);
    return;
  }
  Health health = health_;
  health.busy_gpus.push_back(*taken);
  report(std::move(health));
  end(attempt, {.reason = Reason::gpu_busy,
                .message = "a program outside Sheaf is using GPU " + *taken,
                .end_time = now});
}

void Foreman::start(Attempt& attempt, link::Launch launch, const Payload& payload, Instant now) {
  if (std::optional<std::string> why = outbox_.refusal(launch))
    return end(attempt, {.reason = Reason::owner, .message = *std::move(why), .end_time = now});
  keeper::Start order;
  if (launch.invocation.luggage) {
    Result<Sandbox> sandbox = sandbox_for(machine_.confinement, launch.invocation.software);
    if (!sandbox) {
      end(attempt,
          {.reason = Reason::launch_failed, .message = sandbox.error().message, .end_time = now});
      return;
    }
    order.sandbox = *std::move(sandbox);
  }
  KeeperName name;
  if (const auto idle = idle_.find(launch.job); idle != idle_.end()) {
    name = std::move(idle_.extract(idle).mapped());
  } else if (auto hired = outbox_.hire(launch, payload)) {
    std::tie(name, order.setup) = *std::move(hired);
  } else {
    end(attempt, {.reason = Reason::node_fault, .message = hired.error().message, .end_time = now});
    return;
  }
  keepers_[name] = {.job = launch.job, .attempt = launch.attempt};
  attempt.keeper = name;
  attempt.yield.emplace();
  attempt.tenancy.cores = quietest_cores(launch.limits.cpus);
  order.tenancy = attempt.tenancy;
  order.invocation = std::move(launch.invocation);
  order.invocation.containers.runtime = machine_.confinement.runtime;
  order.limits = launch.limits;
  order.orders = launch.orders;
  outbox_.tell_keeper(name, std::move(order));
}

void Foreman::on(const link::Steer& steer, Instant /*now*/) {
  const auto found = attempts_.find(steer.attempt);
  if (found == attempts_.end() || found->second.outcome) return;
  Attempt& attempt = found->second;
  attempt.suspended = steer.orders.suspend;
  if (attempt.launch) attempt.launch->orders = steer.orders;
  if (attempt.keeper) outbox_.tell_keeper(*attempt.keeper, keeper::Steer{steer.orders});
}

void Foreman::tell_keeper_of(AttemptId attempt, const keeper::Command& command) {
  const auto found = attempts_.find(attempt);
  if (found == attempts_.end()) return;
  if (const auto& name = found->second.keeper) outbox_.tell_keeper(*name, command);
}

std::vector<Guest> Foreman::guests() const {
  std::vector<Guest> all;
  for (const auto& [id, it] : attempts_) {
    if (it.keeper && !it.outcome)
      all.push_back({it.tenancy, it.usage, it.vitals, it.terminal, it.leaving});
  }
  return all;
}

void Foreman::yield(AttemptId attempt, const keeper::Yield& yield) {
  if (std::exchange(attempts_.at(attempt).yield, yield) != yield) tell_keeper_of(attempt, yield);
}

void Foreman::ask_vitals() {
  for (const auto& [id, attempt] : attempts_) {
    if (!attempt.outcome) tell_keeper_of(id, keeper::Ask{.vitals = true});
  }
}

void Foreman::on(const link::AskUsage& ask, Instant /*now*/) {
  tell_keeper_of(ask.attempt, keeper::Ask{});
}

void Foreman::on(link::Go& go, Instant /*now*/) {
  tell_keeper_of(go.attempt, keeper::Go{std::move(go.roster)});
}

void Foreman::on(link::Relay& relay, Instant /*now*/) {
  tell_keeper_of(relay.attempt, keeper::Relay{std::move(relay.frame)});
}

void Foreman::on(const link::AskLog& ask, Instant /*now*/) {
  const auto found = attempts_.find(ask.attempt);
  const auto name = found == attempts_.end() ? std::nullopt : found->second.keeper;
  if (name) return outbox_.read_log(*name, ask);
  outbox_.tell_site(link::LogPiece{.question = ask.question});
}

void Foreman::on(const link::AskResults& ask, Instant /*now*/) {
  link::ResultsSoFar answer{.question = ask.question};
  if (const auto found = attempts_.find(ask.attempt); found != attempts_.end()) {
    const Attempt& attempt = found->second;
    if (attempt.outcome) {
      answer.results = attempt.outcome->results;
    } else if (attempt.began && attempt.keeper) {
      return outbox_.send_results(*attempt.keeper, ask);
    }
  }
  outbox_.tell_site(answer);
}

void Foreman::on(const link::Stored& stored, Instant /*now*/) {
  const auto found = attempts_.find(stored.attempt);
  if (found == attempts_.end()) return;
  const Attempt attempt = std::move(attempts_.extract(found).mapped());
  if (!attempt.keeper) return;
  if (attempt.outcome) outbox_.note_gift(attempt.tenancy, attempt.outcome->usage);
  outbox_.tell_keeper(*attempt.keeper, keeper::Release{});
  Keeper& keeper = keepers_.at(*attempt.keeper);
  keeper.attempt.reset();
  // One that is revived or inherited may lack its Setup, and one at fault may be half made.
  const bool sound = keeper.job == attempt.tenancy.job && keeper.revivals == 0 && attempt.outcome &&
                     attempt.outcome->reason != Reason::node_fault;
  idle_.emplace(sound ? keeper.job : JobId{}, *attempt.keeper);
}

void Foreman::from_keeper(const KeeperName& name, const keeper::Status& status, Instant now) {
  const auto found = keepers_.find(name);
  if (found == keepers_.end()) return;
  Keeper& keeper = found->second;
  if (!std::exchange(keeper.heard, true)) inherit(name, status, now);
  if (status.tenancy && status.tenancy->attempt == keepers_.at(name).attempt) {
    const AttemptId id = status.tenancy->attempt;
    Attempt& attempt = attempts_.at(id);
    if (status.began && !std::exchange(attempt.began, true) && greeted_) {
      outbox_.tell_site(link::Began{id});
    }
    if (status.contact && !std::exchange(attempt.contact, status.contact) && greeted_)
      outbox_.tell_site(link::Mustered{id, {*status.contact}});
    for (const Frame& frame : status.frames) {
      if (greeted_) outbox_.tell_site(link::Relay{id, frame});
      if (!greeted_ && frame.is_call && frame.kind != FrameKind::exit)
        outbox_.tell_keeper(name, keeper::Relay{hang_up_on(frame)});
    }
    attempt.terminal = status.terminal;
    attempt.leaving = status.leaving;
    if (status.vitals)
      std::tie(attempt.usage, attempt.vitals) = std::pair(status.usage, *status.vitals);
    if (std::exchange(attempt.frozen, status.frozen) != status.frozen && greeted_)
      outbox_.tell_site(link::Frozen{id, status.frozen});
    if (status.outcome) end(attempt, *status.outcome);
    if (greeted_ && !status.outcome && status.frames.empty() && !status.vitals)
      outbox_.tell_site(link::UsageReport{id, status.usage});
  }
  greet();
}

void Foreman::inherit(const KeeperName& name, const keeper::Status& status, Instant now) {
  Keeper& keeper = keepers_.at(name);
  keeper.known = true;
  // It may hold again an attempt that was stored while it was being revived.
  end_idleness(name);
  const auto held = status.tenancy ? std::optional(status.tenancy->attempt) : std::nullopt;
  const auto expected = std::exchange(keeper.attempt, held);
  // The journal is written first, so an attempt that is not in it never began.
  if (expected && expected != held) {
    Attempt& unstarted = attempts_.at(*expected);
    unstarted.keeper.reset();
    end(unstarted, {.reason = Reason::node_fault,
                    .message = "its keeper stopped before it began",
                    .end_time = now});
  }
  if (!status.tenancy) {
    drop_keeper(name);
    return;
  }
  Attempt& inherited = attempts_[status.tenancy->attempt];
  inherited.tenancy = *status.tenancy;
  inherited.keeper = name;
  inherited.yield.reset();
}

void Foreman::keeper_gone(const KeeperName& name, Instant now) {
  const auto found = keepers_.find(name);
  if (found == keepers_.end()) return;
  Keeper& keeper = found->second;
  // Even an idle one is revived, to clear away its folders and cgroups.
  end_idleness(name);
  keeper.heard = false;
  if (++keeper.revivals <= kMostRevivals && outbox_.revive(name)) return;

  // What it held is missing from the Hello, and the site must not take that for "never began".
  if (!keeper.known) machine_.incarnation.append("/without-").append(name);
  const std::optional<AttemptId> attempt = keeper.attempt;
  drop_keeper(name);
  if (attempt) {
    end(attempts_.at(*attempt),
        {.reason = Reason::lost, .message = "its keeper died", .end_time = now});
  }
  greet();
}

void Foreman::litter_found(const KeeperName& name, Instant now) {
  if (keepers_.try_emplace(name).second) keeper_gone(name, now);
}

void Foreman::end(Attempt& attempt, Outcome outcome) {
  if (attempt.outcome) return;
  // The site must hear of a fault first, or it would send the attempt straight back.
  if (outcome.reason == Reason::node_fault) report({outcome.message, health_.busy_gpus});
  if (greeted_) outbox_.tell_site(link::Ended{attempt.tenancy.attempt, outcome});
  attempt.outcome = std::move(outcome);
}

void Foreman::rechecked(const std::string& fault, const std::set<std::string>& gpus_in_use) {
  Health health{.fault = fault, .busy_gpus = health_.busy_gpus};
  std::erase_if(health.busy_gpus, [&](const std::string& id) { return !gpus_in_use.contains(id); });
  report(std::move(health));
}

void Foreman::report(Health health) {
  if (health == health_) return;
  health_ = std::move(health);
  if (greeted_) outbox_.tell_site(link::HealthReport{health_});
}

void Foreman::dismiss_idle() {
  for (const auto& [job, name] : std::exchange(idle_, {})) drop_keeper(name);
  greet();
}

std::optional<std::set<JobId>> Foreman::jobs() const {
  if (!has_heard_all()) return std::nullopt;
  std::set<JobId> jobs;
  for (const auto& [id, attempt] : attempts_) jobs.insert(attempt.tenancy.job);
  for (const auto& [name, keeper] : keepers_) jobs.insert(keeper.job);
  return jobs;
}

void Foreman::end_idleness(const KeeperName& name) {
  std::erase_if(idle_, [&](const auto& entry) { return entry.second == name; });
}

void Foreman::drop_keeper(const KeeperName& name) {
  outbox_.dismiss(name);
  const Keeper keeper = keepers_.extract(name).mapped();
  if (keeper.attempt) attempts_.at(*keeper.attempt).keeper.reset();
}

// Whether a job that shares the card may be what is using it.
bool Foreman::has_tenant(const std::string& gpu) const {
  return std::ranges::any_of(attempts_, [&](const auto& entry) {
    const Attempt& attempt = entry.second;
    return attempt.keeper && !attempt.outcome &&
           std::ranges::count(attempt.tenancy.gpu_ids, gpu) > 0;
  });
}

std::vector<int> Foreman::quietest_cores(int count) const {
  std::vector<int> cores = machine_.cores;
  if (std::cmp_less_equal(cores.size(), count)) return cores;
  std::map<int, int> load;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.outcome || attempt.suspended) continue;
    for (const int core : attempt.tenancy.cores) ++load[core];
  }
  std::ranges::stable_sort(cores, {}, [&](int core) { return load[core]; });
  cores.resize(static_cast<std::size_t>(count));
  return cores;
}

}  // namespace sheaf::agent
