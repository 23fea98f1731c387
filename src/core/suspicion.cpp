#include "core/suspicion.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/turn.h"

namespace sheaf::core {
namespace {

constexpr std::size_t kMostStrikes = 256;  // For each node.

// Limits are left out, since a slower node may miss one, and so is a loss: desktops are turned off.
bool may_be_the_nodes(Reason reason) {
  return reason == Reason::exit_code || reason == Reason::signal ||
         reason == Reason::launch_failed || reason == Reason::build_failed ||
         reason == Reason::prolog_failed;
}

const sched::Host* suspect_of(const SiteState& state, const AttemptRecord& attempt,
                              const Outcome& outcome) {
  if (attempt.further.empty()) return state.find(attempt.lead);
  for (const auto& [id, host] : state.hosts) {
    if (host.spec.name == outcome.culprit && attempt.place_of(id)) return &host;
  }
  return nullptr;
}

void note_failure(SiteState& state, Job& job, const AttemptRecord& attempt,
                  const Outcome& outcome) {
  const sched::Host* host = suspect_of(state, attempt, outcome);
  if (host == nullptr || !host->is(NodeKind::agent) || job.fails_anywhere) return;
  if (job.failed_on.empty()) job.failed_on = host->spec.name;
  if (job.failed_on != host->spec.name) {
    job.fails_anywhere = true;
    for (auto& [node, strikes] : state.strikes)
      std::erase_if(strikes, [&](const Strike& it) { return it.job == job.id(); });
    return;
  }
  std::vector<Strike>& strikes = state.strikes[host->id];
  std::erase_if(strikes,
                [&](const Strike& it) { return it.job == job.id() && it.task == attempt.task; });
  if (strikes.size() == kMostStrikes) {
    const auto unproven = std::ranges::find(strikes, "", &Strike::passed_on);
    strikes.erase(unproven == strikes.end() ? strikes.begin() : unproven);
  }
  strikes.push_back({job.id(), attempt.task, job.ref(attempt.task).text() + " " + outcome.message});
}

void drain_if_proven(Turn& turn, NodeId node, std::vector<Strike>& strikes) {
  std::vector<std::string> evidence;
  for (const Strike& it : strikes) {
    if (!it.passed_on.empty())
      evidence.push_back(fmt::format("job {}, but passed on {}", it.message, it.passed_on));
  }
  const sched::Host* host = turn.state.find(node);
  if (host == nullptr || std::ssize(evidence) < turn.state.policy().drain_after) return;
  strikes.clear();
  NodeRecord record = *host;
  if (record.drained) return;
  record.drained =
      fmt::format("{} failing what passes elsewhere: {}", kDrainedBySite, join(evidence, "; "));
  turn.set_node(std::move(record));
}

}  // namespace

void weigh_outcome(Turn& turn, Job& job, const AttemptRecord& attempt, const Outcome& outcome) {
  SiteState& state = turn.state;
  if (attempt.lodging || state.policy().drain_after == 0) return;
  if (outcome.reason) {
    if (may_be_the_nodes(*outcome.reason)) note_failure(state, job, attempt, outcome);
    return;
  }
  std::erase_if(state.strikes, [&](const auto& entry) {
    return entry.second.empty() || attempt.place_of(entry.first);
  });
  if (attempt.number == 1) return;
  for (auto& [node, strikes] : state.strikes) {
    const auto same = std::ranges::find_if(
        strikes, [&](const Strike& it) { return it.job == job.id() && it.task == attempt.task; });
    if (same == strikes.end()) continue;
    same->passed_on = attempt.nodes.front();
    drain_if_proven(turn, node, strikes);
  }
}

IndexSet failed_on(const Strikes& strikes, NodeId node, JobId job) {
  IndexSet tasks;
  const auto found = strikes.find(node);
  if (found == strikes.end()) return tasks;
  for (const Strike& strike : found->second) {
    if (strike.job == job) tasks.insert(strike.task);
  }
  return tasks;
}

}  // namespace sheaf::core
