#include "core/lending.h"

#include <algorithm>

#include "base/text.h"
#include "core/attempts.h"
#include "core/timing.h"
#include "sched/lending.h"
#include "sched/matching.h"

namespace sheaf::core {
namespace {

constexpr Seconds kWakePatience{180};  // For a machine to boot, before it is tried again.
constexpr std::size_t kMostSpells = 1000;
constexpr std::size_t kLongestExcuse = 200;

// The address ends up in a command's environment.
Lending tidied(Lending lending) {
  constexpr std::size_t kMacLength = 17;
  if (lending.mac.size() != kMacLength ||
      lending.mac.find_first_not_of("0123456789abcdef:") != std::string::npos) {
    lending.mac.clear();
  }
  lending.closed = printable(lending.closed.substr(0, kLongestExcuse));
  lending.spells.resize(std::min(lending.spells.size(), kMostSpells));
  return lending;
}

bool may_be_woken(const sched::Host& host) {
  return !host.connected && !host.drained && !host.pool.wake.empty() && host.is(NodeKind::agent);
}

bool wants_more_nodes(const sched::Shape& shape) {
  const Reason reason = shape.verdict.reason;
  return shape.judged && (reason == Reason::resources || reason == Reason::priority ||
                          reason == Reason::node_down || reason == Reason::owner);
}

}  // namespace

void offering_heard(Turn& turn, NodeId node, const link::Offering& offering) {
  const sched::Host* host = turn.state.find(node);
  if (host == nullptr || !host->is(NodeKind::agent)) return;
  NodeRecord record = *host;
  record.lending = tidied(offering.lending);
  record.spec.requirements = offering.requirements;
  record.spec.rank = offering.rank;
  if (record != *host) turn.set_node(std::move(record));
  note_availability(turn, node);
}

void note_availability(Turn& turn, NodeId node) {
  sched::Host& host = turn.state.hosts.at(node);
  const Lending& lending = host.lending;
  const std::optional<Spell> spell = sched::spell_at(lending.spells, turn.now);
  const bool is_there = host.connected && lending.is_lent && lending.closed.empty();
  // What happens outside its hours says nothing of what a job would meet.
  const std::optional<Instant> since = std::exchange(host.open_since, std::nullopt);
  if (is_there) host.open_since = std::max(turn.now, spell ? spell->from : turn.now);
  if (!since || *since >= turn.now) return;
  NodeRecord record = host;
  record.steadiness =
      sched::after(host.steadiness, turn.now - *since, !is_there && !lending.is_asleep);
  turn.set_node(std::move(record));
}

void frozen_heard(Turn& turn, NodeId node, const link::Frozen& news) {
  AttemptRecord* found = turn.state.led_by(node, news.attempt);
  if (found == nullptr) return;
  AttemptRecord& attempt = *found;
  const std::string why = printable(news.why.substr(0, kLongestExcuse));
  if (std::exchange(attempt.frozen, why).empty() == why.empty()) return;
  note_suspension(turn, attempt);
  if (!attempt.is_current()) return;
  Job& job = turn.state.jobs.at(attempt.job);
  if (!attempt.orders.stop) turn.log(job.ref(attempt.task), why.empty() ? "thawed" : "frozen", why);
  turn.move_tasks(job, IndexSet(attempt.task), {.state = state_of(attempt)});
}

std::optional<Instant> wake_sleepers(Turn& turn) {
  SiteState& state = turn.state;
  if (std::ranges::all_of(state.policy().pools, &std::string::empty, &Pool::wake)) return {};
  std::optional<Instant> next;
  std::map<NodeId, Resources> left;  // Of those that are on their way.
  for (const auto& [profile, shape] : state.backlog.shapes()) {
    if (!wants_more_nodes(shape)) continue;
    const Request& request = profile.request;
    std::int64_t wanted = shape.tasks * request.nodes;
    for (const sched::Candidate& candidate : shape.prospects.candidates) {
      sched::Host& host = state.hosts.at(candidate.node);
      if (wanted == 0 || !candidate.willing || !may_be_woken(host)) continue;
      // It may have slept through all of the hours that it told of.
      const bool knows_hours = sched::spell_at(host.lending.spells, turn.now).has_value();
      const auto fit = knows_hours ? host.first_fit(request, turn.now) : turn.now;
      if (fit > turn.now) keep_earliest(next, fit.value_or(turn.now));
      if (fit != turn.now) continue;

      const Instant retry = host.woken_at.value_or(Instant{}) + kWakePatience;
      const bool is_silent = host.woken_at > host.down_since && retry <= turn.now;
      Resources& room = left.try_emplace(host.id, host.spec.capacity()).first->second;
      const Resources need = sched::demand(request, host.spec);
      if (!room.covers(need)) continue;
      // One that has not answered is tried again, but not counted on.
      if (is_silent || host.woken_at <= host.down_since) {
        turn.send({NodeId{}, Wake{host.spec.name, host.lending.mac, host.pool.wake}});
        host.is_hard_to_wake = is_silent;
        host.woken_at = std::max(turn.now, host.down_since + Duration{1});
      }
      keep_earliest(next, host.woken_at.value_or(turn.now) + kWakePatience);
      for (; !host.is_hard_to_wake && wanted > 0 && room.covers(need); --wanted)
        room = request.nodes > 1 ? Resources{} : room - need;
    }
  }
  return next;
}

}  // namespace sheaf::core
