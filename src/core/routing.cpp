#include "core/routing.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/size.h"
#include "base/text.h"
#include "core/wishes.h"
#include "model/limits.h"
#include "sched/hours.h"
#include "sched/pace.h"

namespace sheaf::core {
namespace {

using Queues = std::vector<const Queue*>;

tl::unexpected<Error> refuse(const char* field, std::string message) {
  return fail({.message = std::move(message), .field = field});
}

void apply_defaults(const Queue& queue, Terms& terms) {
  Request& request = terms.request;
  if (!request.time && !terms.slot)
    request.time = queue.default_time ? queue.default_time : queue.most.time;
  if (terms.cpus_unsaid && queue.default_cpus && request.cpus() == 1) {
    request.cpus_per_rank = *queue.default_cpus;
  }
  if (!request.memory_mib && !request.all_memory && queue.default_memory_per_cpu_mib) {
    request.memory_mib = std::min(*queue.default_memory_per_cpu_mib, kMaxMib / request.cpus()) *
                         request.cpus_per_node();
    if (terms.spread != Spread::never) terms.spread = Spread::memory_per_rank;
  }
}

Result<void> check_size(const JobSize& most, const Request& request) {
  if (most.time && request.time > most.time) {
    return refuse("time", fmt::format("allows {}, not {}", in_words(*most.time),
                                      in_words(request.time.value_or(Seconds{}))));
  }
  const auto check = [](const char* field, const char* noun, std::optional<std::int64_t> limit,
                        std::int64_t asked) -> Result<void> {
    if (asked <= limit.value_or(asked)) return {};
    return refuse(field,
                  fmt::format("allows a job {}, not {}", counted(limit.value_or(0), noun), asked));
  };
  SHEAF_TRY(check("nodes", "node", most.nodes, request.nodes));
  SHEAF_TRY(check("cpus", "CPU", most.cpus, request.cpus()));
  SHEAF_TRY(check("gpus", "GPU", most.gpus, std::int64_t{request.gpus} * request.nodes));
  if (most.cpus && request.exclusive) {
    return refuse("cpus", "limits a job's CPUs, so needs a number of them in place of --exclusive");
  }
  if (!most.memory_mib) return {};
  const std::int64_t memory = request.memory_mib.value_or(0) * request.nodes;
  if (!request.all_memory && memory <= *most.memory_mib) return {};
  return refuse("memory",
                fmt::format("allows a job {} of memory, not {}", mib_in_words(*most.memory_mib),
                            request.all_memory ? "a whole node's" : mib_in_words(memory)));
}

Result<void> check_hours(const Hours& hours, const Request& request, Instant now) {
  if (!sched::open_spell(hours, now)) return refuse("queue", "has closed for good");
  if (sched::first_start(hours, request.time, now)) return {};
  return refuse("time", request.time ? "is never open for as long as " + in_words(*request.time)
                                     : "takes only jobs with a time limit");
}

// An administrator's reservation is outside the rules of queues.
const sched::Slot* personal_slot(const SiteState& state, const Terms& terms) {
  const sched::Slot* slot = state.kept_slot(terms.slot);
  return slot != nullptr && slot->kind == ReservationKind::personal ? slot : nullptr;
}

Result<void> check_interactive(const SiteState& state, const Queue& queue, const Terms& terms,
                               Instant now) {
  if (!terms.request.interactive) return {};
  if (!queue.interactive) return refuse("queue", "takes no interactive jobs");
  const sched::Slot* slot = personal_slot(state, terms);
  if (terms.slot && slot == nullptr) return {};
  const Instant start = slot != nullptr ? std::max(now, slot->starts.front()) : now;
  const Hours& hours = queue.interactive_hours;
  if (sched::first_start(hours, terms.request.time, start) == start) return {};
  return refuse("queue", "takes interactive jobs only " + join(hours.text, ", "));
}

class Router {
 public:
  Router(SiteState& state, const User& user, Instant now) : state_(state), user_(user), now_(now) {}

  // An error completes "queue NAME ...".
  [[nodiscard]] Result<Terms> fit(const Queue& queue, Terms terms) const {
    terms.queue = queue.name;
    apply_defaults(queue, terms);
    if (terms.spread != Spread::never && terms.request.nodes == 1) spread(terms);
    if (terms.request.benchmark) {
      sched::Prospects prospects;
      state_.matchmaker.review(profile_of(terms), prospects, state_.hosts, now_);
      sched::set_pace(terms.request,
                      sched::pace_among(prospects, state_.hosts, *terms.request.benchmark));
    }
    const bool is_choosy = queue.users || queue.groups || !queue.admit.empty();
    const sched::Profile job = is_choosy ? profile_of(terms) : sched::Profile{};
    if (!may_submit(queue, job)) {
      return fail({ErrorCode::forbidden, "is not open to " + user_.name, "", "queue"});
    }
    if (!terms.slot) SHEAF_TRY(check_hours(queue.hours, terms.request, now_));
    SHEAF_TRY(check_interactive(state_, queue, terms, now_));
    SHEAF_TRY(check_size(queue.most, terms.request));
    const auto is_its = [&](const std::string& pool) { return lists(queue.pools, pool); };
    if (!queue.pools.empty() && !terms.request.pools.empty() &&
        std::ranges::none_of(terms.request.pools, is_its)) {
      return refuse("pool", "uses only the pools " + join(queue.pools, ", "));
    }
    if (!state_.rules().admits(queue, job, terms, now_)) {
      return refuse("queue", "takes a job only if " + queue.admit);
    }
    return terms;
  }

  // Whether nodes that the site knows could run it.
  [[nodiscard]] bool has_nodes(const Terms& terms) const {
    sched::Prospects prospects;
    state_.matchmaker.review(profile_of(terms), prospects, state_.hosts, now_);
    std::map<std::string, int> by_pool;
    const auto makes_enough = [&](const sched::Candidate& it) {
      return ++by_pool[lower(state_.hosts.at(it.node).pool.name)] >= terms.request.nodes;
    };
    return std::ranges::any_of(prospects.candidates, makes_enough) ||
           std::ranges::any_of(prospects.in_engines, makes_enough);
  }

 private:
  [[nodiscard]] sched::Profile profile_of(const Terms& terms) const {
    return sched::profile_of(state_.policy(), user_, terms);
  }

  // Over as few nodes as will do.
  void spread(Terms& terms) const {
    if (state_.hosts.size() < 2 || has_nodes(terms)) return;
    const Request whole = terms.request;
    const bool divides = terms.spread == Spread::memory_per_rank && whole.memory_mib;
    const std::int64_t each = divides ? (whole.memory_mib.value_or(0) - 1) / whole.ranks + 1 : 0;
    std::set<std::int64_t> counts;
    std::pair<int, std::int64_t> last;
    for (const sched::Host* host : state_.census.all(state_.hosts)) {
      const std::pair size(host->spec.cpus, host->spec.memory_mib);
      if (std::exchange(last, size) == size) continue;
      std::int64_t ranks = host->spec.cpus / whole.cpus_per_rank;
      if (divides) ranks = std::min(ranks, host->spec.memory_mib / each);
      if (ranks > 0) counts.insert((whole.ranks + ranks - 1) / ranks);
    }
    for (const std::int64_t count : counts) {
      terms.request.nodes = static_cast<int>(count);
      if (divides) terms.request.memory_mib = each * terms.request.ranks_on(0);
      if (count > 1 && has_nodes(terms)) return;
    }
    terms.request = whole;
  }

  SiteState& state_;
  const User& user_;
  Instant now_;
};

Queues named_queues(const Policy& policy, const Terms& terms) {
  Queues named;
  if (terms.routed || terms.queue.empty()) return named;
  for (const std::string_view name : split(terms.queue, ',')) {
    if (const Queue* queue = find_named(policy.queues, trim(name))) named.push_back(queue);
  }
  return named;
}

// A job with no time limit would be cut short by the first queue's, unless that is meant for it.
Queues automatic_queues(const Policy& policy, const Terms& terms) {
  const auto& allowed = policy.for_peer(terms.peer).queues;
  const bool is_confined = !terms.peer.empty() && allowed;
  Queues queues;
  for (const Queue& queue : policy.queues) {
    if (is_confined ? lists(*allowed, queue.name) : queue.automatic) queues.push_back(&queue);
  }
  if (terms.request.time) return queues;
  std::ranges::stable_sort(queues, std::greater{}, [](const Queue* queue) {
    return queue->default_time ? Seconds::max() : queue->most.time.value_or(Seconds::max());
  });
  return queues;
}

Error unknown_queue(const Policy& policy, const std::string& name, const std::string& chosen) {
  std::vector<std::string_view> names;
  names.reserve(policy.queues.size());
  for (const Queue& queue : policy.queues) names.push_back(queue.name);
  const auto guess = nearest(name, names);
  return {.message = fmt::format("this site has no queue or partition {}, so the job goes to {}{}",
                                 in_quotes(name),
                                 chosen == kDefaultQueue ? "its default queue" : "queue " + chosen,
                                 guess ? fmt::format("; did you mean {}?", *guess) : ""),
          .field = "queue"};
}

Error refusal_of_all(std::vector<Error> refusals) {
  constexpr const char* kHint = "`sheaf queues` shows what each queue takes";
  if (refusals.empty()) return {.message = "the job must name a queue with --queue", .hint = kHint};
  Error error = refusals.back();
  error.hint = kHint;
  if (refusals.size() == 1) return error;
  std::vector<std::string> reasons;
  reasons.reserve(refusals.size());
  for (Error& refusal : refusals) reasons.push_back(std::move(refusal.message));
  return {.message = "no queue takes the job: " + join(reasons, "; "), .hint = kHint};
}

}  // namespace

bool may_submit(const Queue& queue, const sched::Profile& job) {
  if (!queue.users && !queue.groups) return true;
  if (queue.users && has_member({.members = *queue.users}, job.user, job.groups)) return true;
  return queue.groups && std::ranges::any_of(job.lineage, [&](const std::string& group) {
           return lists(*queue.groups, group);
         });
}

Result<Terms> routed(SiteState& state, const User& user, Terms asked, Instant now,
                     std::vector<Error>& warnings) {
  const Policy& policy = state.policy();
  if (asked.peer.empty())
    asked.request.sites = SHEAF_TRY(checked_wishes(state, asked.request, warnings));
  Queues queues = named_queues(policy, asked);
  // The slot has kept to the hours and limits of its own queue only.
  const sched::Slot* slot = personal_slot(state, asked);
  if (const Queue* own = slot != nullptr ? find_named(policy.queues, slot->terms.queue) : nullptr) {
    if (!asked.queue.empty() && !same_name(asked.queue, own->name)) {
      warnings.push_back(
          {.message = fmt::format("its reservation is in queue {}, so the job is too", own->name),
           .field = "queue"});
    }
    queues = {own};
  }
  const bool chooses = queues.empty();
  if (chooses) queues = automatic_queues(policy, asked);

  const Router router(state, user, now);
  std::optional<Terms> chosen;
  std::vector<Error> refusals;
  for (const Queue* queue : queues) {
    Result<Terms> fitted = router.fit(*queue, asked);
    if (!fitted) {
      fitted.error().message.insert(0, "queue " + queue->name + " ");
      refusals.push_back(std::move(fitted).error());
      continue;
    }
    // If no queue has nodes for it, it waits in the first for one to join.
    const bool will_run = queues.size() == 1 || router.has_nodes(*fitted);
    if (will_run || !chosen) chosen = *std::move(fitted);
    if (will_run) break;
  }
  if (!chosen) return fail(refusal_of_all(std::move(refusals)));

  chosen->routed = chooses;
  if (chooses && !asked.routed && !asked.queue.empty()) {
    warnings.push_back(unknown_queue(policy, asked.queue, chosen->queue));
  }
  if (const auto limit = chosen->request.time; limit && !asked.request.time) {
    warnings.push_back({.message = fmt::format("the job has no time limit, so queue {} gives it {}",
                                               chosen->queue, in_words(*limit))});
  }
  return *std::move(chosen);
}

bool is_defunct(const Policy& policy, const std::string& queue, Instant now) {
  const Queue* found = find_named(policy.queues, queue);
  return found == nullptr || found->hours.until.value_or(Instant::max()) <= now;
}

}  // namespace sheaf::core
