#include "sched/pilots.h"

#include <algorithm>

#include "base/text.h"
#include "model/limits.h"
#include "sched/offers.h"

namespace sheaf::sched {
namespace {

// Fewer are not worth a pilot's wait in the engine's queue, and its idle time at the end.
constexpr std::int64_t kManyTasks = 16;
constexpr std::int64_t kRoundsForEachPilot = 4;
// A pilot is larger than a task, so tasks may find gaps where it finds none.
constexpr Seconds kLongestWaitForPilots{60};
// For a pilot to dial and to leave, on top of its task's time.
constexpr Seconds kPilotOverhead{120};

Seconds longest_job(const Books& books, const Engine& engine, const Profile& job) {
  const std::string name = engine.target_for(books.queue_of(job)).partition;
  const Partition* partition = find_named(engine.partitions, cut(name, ',').first);
  return partition != nullptr ? partition->max_time.value_or(kMaxTime) : kMaxTime;
}

// As large as the administrator asks, or else as every node of the partition can hold.
std::optional<Request> pilot_for(const Books& books, const Engine& engine, const Profile& job,
                                 const Prospects& prospects) {
  const Request& task = job.request;
  const PilotTerms& terms = engine.terms.pilots;
  const std::string name = engine.target_for(books.queue_of(job)).partition;
  std::int64_t least = std::numeric_limits<int>::max();
  std::int64_t most = 0;
  for (const Candidate& candidate : prospects.in_engines) {
    const Host& node = books.hosts.at(candidate.node);
    if (node.enrolment.engine != engine.terms.name || !is_in(node, engine, name)) continue;
    std::int64_t at_once = node.spec.cpus / task.cpus();
    if (const auto each = task.memory_mib.value_or(0); each > 0)
      at_once = std::min(at_once, node.spec.memory_mib / each);
    least = std::min(least, at_once);
    most = std::max(most, at_once);
  }
  const std::int64_t at_once = std::min(most, terms.cpus ? *terms.cpus / task.cpus() : least);
  const Seconds time = std::min(terms.time, longest_job(books, engine, job));
  if (at_once == 0 || task.time > time / 2) return std::nullopt;

  Request request{.cpus_per_rank = static_cast<int>(at_once) * task.cpus(), .time = time};
  if (task.memory_mib) request.memory_mib = at_once * *task.memory_mib;
  return request;
}

std::int64_t pilots_in(const Books& books, NodeId engine, const std::vector<PilotOrder>& orders) {
  const std::string& name = books.engines.at(engine).terms.name;
  return std::ranges::count(orders, engine, &PilotOrder::engine) +
         std::ranges::count_if(books.hosts, [&](const auto& entry) {
           return entry.second.pilot && entry.second.enrolment.engine == name;
         });
}

std::optional<std::string_view> bar_to_any_pilot(const Request& request) {
  if (request.nodes > 1) return "a pilot has only one node";
  if (request.gpus > 0 || request.tmp_mib) return "a pilot has no GPUs or scratch space";
  if (request.exclusive || request.all_memory) return "a pilot does not take a whole node";
  if (!request.requirements.empty() || !request.on_nodes.empty())
    return "a pilot cannot choose its node";
  return std::nullopt;
}

bool suits_pilots(const Profile& job) {
  const Request& request = job.request;
  if (bar_to_any_pilot(request)) return false;
  if (request.interactive) return true;
  // A pilot's tasks have job ids of their own, by which srun would find no allocation.
  if (find_named(request.attributes, "UsesSrun") != nullptr) return false;
  return job.requeue && request.time && request.ranks == 1 && request.not_on_nodes.empty();
}

}  // namespace

bool suits_pilots_of(const Engine& engine, const Profile& job) {
  const PilotTerms& terms = engine.terms.pilots;
  return terms.most > 0 && suits_pilots(job) && job.request.time <= terms.longest_task;
}

bool serves(const Pilot& pilot, const Profile& job) {
  return pilot.uid == job.uid && pilot.user == job.user && same_name(pilot.queue, job.queue) &&
         suits_pilots(job);
}

bool call_pilots(const Books& books, const Offer& offer, const Profile& job,
                 const Prospects& prospects, std::int64_t tasks, Instant now,
                 std::vector<PilotOrder>& orders) {
  const Engine& engine = books.engines.at(offer.engine);
  const PilotTerms& terms = engine.terms.pilots;
  if (!suits_pilots_of(engine, job)) return false;

  std::int64_t own = 0;
  bool in_sight = false;
  for (const Candidate& candidate : prospects.candidates) {
    const Host& host = books.hosts.at(candidate.node);
    if (!host.pilot || host.enrolment.engine != engine.terms.name) continue;
    if (!host.lasts_for(job.request, now)) continue;
    ++own;
    in_sight = in_sight || host.usable() || now < host.down_since + kLongestWaitForPilots;
  }
  const bool may_call =
      tasks >= kManyTasks && offer.start < kNoEnd && now >= engine.pilots_barred_until;
  const auto request = may_call ? pilot_for(books, engine, job, prospects) : std::nullopt;
  if (!request) return in_sight;

  std::int64_t all = pilots_in(books, offer.engine, orders);
  const std::int64_t worth = request->cpus() / job.request.cpus() * kRoundsForEachPilot;
  for (; own * worth < tasks && all < terms.most; ++own, ++all) {
    orders.push_back({offer.engine, job, *request});
    in_sight = true;
  }
  return in_sight;
}

std::optional<std::string_view> bar_to_pilots(const Books& books, const Engine& engine,
                                              const Profile& job) {
  if (engine.terms.pilots.most == 0) return "its `pilots` setting allows none";
  if (job.request.time.value_or(Seconds{}) + kPilotOverhead > longest_job(books, engine, job))
    return "its partition's time limit is too short for one";
  return bar_to_any_pilot(job.request);
}

void call_own_pilots(const Books& books, const Offer& offer, const Profile& job,
                     const Prospects& prospects, std::int64_t tasks, Instant now,
                     std::vector<PilotOrder>& orders) {
  const Engine& engine = books.engines.at(offer.engine);
  if (offer.start >= kNoEnd || now < engine.pilots_barred_until) return;
  const Request& task = job.request;
  for (const Candidate& candidate : prospects.candidates) {
    const Host& host = books.hosts.at(candidate.node);
    if (host.pilot && !host.drained && host.lasts_for(task, now) && host.room().fits(task)) --tasks;
  }
  const Seconds time = task.time.value_or(engine.terms.pilots.time) + kPilotOverhead;
  const Request request{.cpus_per_rank = task.cpus(),
                        .memory_mib = task.memory_mib,
                        .time = std::min(time, longest_job(books, engine, job))};
  const std::int64_t room = engine.terms.pilots.most - pilots_in(books, offer.engine, orders);
  for (tasks = std::min(tasks, room); tasks > 0; --tasks)
    orders.push_back({offer.engine, job, request});
}

}  // namespace sheaf::sched
