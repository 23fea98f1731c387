#include "sim/workloads.h"

namespace sheaf::sim {
namespace {

Caps random_caps(Dice& dice) {
  Caps caps;
  if (dice.one_in(3)) caps.running = 1 + dice.below(6);
  if (dice.one_in(6)) caps.submitted = 10 + dice.below(30);
  if (dice.one_in(3)) caps.cpus = 6 + dice.below(20);
  if (dice.one_in(3)) caps.gpus = 1 + dice.below(2);
  if (dice.one_in(3)) caps.memory_mib = 8000 + dice.below(20'000);
  return caps;
}

Policy random_policy(Dice& dice) {
  const auto preemption = [&] {
    return Preemption{static_cast<Reclaim>(dice.below(3)), 5min * dice.below(3)};
  };
  Policy policy{
      .discipline = dice.one_in(2) ? Discipline::balanced : static_cast<Discipline>(dice.below(3)),
      .fair_share = !dice.one_in(4),
      .reservation_timeout = 1h * (1 + dice.below(20)),
      .max_suspension = 1h * (1 + dice.below(5)),
      .queues = {},
      .licences = {{"matlab", 3}},
      .user_limits = random_caps(dice)};
  policy.groups = {{"a", "", 2, {"0", "1"}, random_caps(dice)},
                   {"b", "", 1, {"2"}, random_caps(dice), random_caps(dice)},
                   {"c", "b", 1, {"3"}, random_caps(dice)}};
  policy.pools = {{"a", "a", preemption()}, {"b", "b", preemption()}};
  policy.queues.push_back(
      {.name = "main", .limits = random_caps(dice), .group_limits = random_caps(dice)});
  policy.queues.push_back(
      {.name = "disk", .priority = 1, .jobs_per_node = 1, .user_limits = random_caps(dice)});
  policy.queues.push_back(
      {.name = "night", .hours = {.windows = {{600, 1200}, {5000, 7000}}, .must_finish = true}});
  policy.queues.push_back(
      {.name = "deadline",
       .preempt = {dice.one_in(2) ? Reclaim::suspend : Reclaim::requeue, 1min}});
  return policy;
}

Terms random_terms(Dice& dice) {
  const int which = dice.below(12);
  Terms terms{.name = "job",
              .queue = which == 0   ? "disk"
                       : which == 1 ? "night"
                       : which == 2 ? "deadline"
                                    : "main",
              .requeue = !dice.one_in(8)};
  Request& request = terms.request;
  request.nodes = dice.one_in(6) ? 2 : 1;
  request.ranks = request.nodes + dice.below(dice.one_in(3) ? 8 : 2);
  request.exclusive = dice.one_in(15);
  if (!dice.one_in(8) || terms.queue == "night") request.time = 30min * (1 + dice.below(8));
  if (dice.one_in(2)) request.memory_mib = 1000 * (1 + dice.below(6));
  if (dice.one_in(5)) request.gpus = 1 + dice.below(2);
  if (request.gpus == 1 && request.nodes == 1 && dice.one_in(2)) request.gpu_permille = 400;
  if (dice.one_in(6)) request.licences = {{"matlab", 1 + dice.below(3)}};
  return terms;
}

}  // namespace

Trace plain_trace(Dice& dice, int jobs, int cpus) {
  Trace trace;
  Instant time = kEpoch;
  for (int job = 0; job < jobs; ++job) {
    const int limit = 1 + dice.below(12);
    trace.add({.submit_time = time += 10min * dice.below(3),
               .run_time = 10min * (1 + dice.below(limit)),
               .user = std::to_string(dice.below(4)),
               .terms = {.request = {.ranks = 1 + dice.below(dice.one_in(3) ? cpus : 3),
                                     .time = 10min * limit}}});
  }
  return trace;
}

Campus random_campus(Dice& dice, int jobs) {
  std::vector<NodeRecord> nodes =
      Machine::described({"a=2x8:8000:2", "b=2x4:8000", "default=2x8:16000:2"}).value().nodes();
  for (NodeRecord& node : nodes) node.spec.share_gpus = dice.one_in(2);
  Campus campus{Machine::of_nodes(nodes), random_policy(dice)};
  Instant time = kEpoch;
  for (int job = 0; job < jobs; ++job) {
    const Terms terms = random_terms(dice);
    campus.trace.add({.submit_time = time += 1min * dice.below(8),
                      .run_time = terms.request.time.value_or(2h) / (1 + dice.below(4)),
                      .user = std::to_string(dice.below(6)),
                      .terms = terms});
  }
  return campus;
}

std::vector<Instant> starts_of(const Replay& replay) {
  std::vector<Instant> starts(replay.played.size());
  for (const Played& played : replay.played)
    starts.at(played.job) = played.end_time - played.run_time;
  return starts;
}

}  // namespace sheaf::sim
