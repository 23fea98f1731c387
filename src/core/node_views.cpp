#include "core/node_views.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/engine_views.h"
#include "core/reservation_views.h"
#include "sched/lending.h"

namespace sheaf::core {
namespace {

NodeView view_of(const SiteState& state, const sched::Host& host, Instant now) {
  NodeView view{host.spec};
  view.pool = host.enrolment.pool;
  view.domain = host.enrolment.domain;
  view.readings = host.readings;
  const Lending& lending = host.lending;
  view.hours = sched::spell_at(lending.spells, now);
  if (lending.is_lent)
    view.expected_availability = sched::expected_availability(host.steadiness_at(now));
  if (!lending.mac.empty()) view.mac = lending.mac;
  const bool is_in_hours = lending.spells.empty() || (view.hours && view.hours->from <= now);
  const bool is_its_owners = !is_in_hours || !lending.closed.empty();
  view.state = !host.connected        ? NodeState::down
               : !host.is_sound()     ? NodeState::drained
               : is_its_owners        ? NodeState::owner
               : host.holds().empty() ? NodeState::idle
                                      : NodeState::busy;
  std::vector<std::string> remarks;
  if (!host.connected && lending.is_asleep) {
    remarks.emplace_back("it is asleep");
  } else if (!host.connected) {
    remarks.emplace_back(host.enrolment.name.empty()
                             ? "its agent is not running"
                             : "its agent is not running, or cannot reach the site");
  } else if (!host.health.fault.empty()) {
    remarks.push_back(host.health.fault);
  } else if (is_its_owners) {
    remarks.push_back(lending.closed.empty() ? "it is outside its hours" : lending.closed);
  }
  if (host.connected && host.health.fault.empty()) {
    for (const Symptom& symptom : host.health.failing)
      remarks.push_back("warning: " + symptom.message);
  }
  if (host.drained) remarks.push_back("drained " + *host.drained);
  if (!remarks.empty()) view.message = join(remarks, "; ");
  view.allocated = host.allocated();
  view.running = std::ssize(tasks_on(state, host));
  view.busy_gpus = host.health.busy_gpus;
  if (host.connected) view.failing_checks = host.health.failing;
  add_engine_facts(view, state, host, now);
  add_slots(view, state, host, now);
  return view;
}

}  // namespace

Result<const sched::Host*> node_named(const SiteState& state, std::string_view name) {
  const sched::Host* found = nullptr;
  std::vector<std::string_view> names;
  for (const auto& [id, host] : state.hosts) {
    if (host.spec.name == name) return &host;
    // An engine's node may have the name of an agent's, or of another engine's.
    if (same_name(host.spec.name, name) ||
        same_name(host.enrolment.engine + ":" + host.spec.name, name))
      found = &host;
    names.push_back(host.spec.name);
  }
  if (found != nullptr) return found;
  const auto guess = nearest(name, names);
  return fail(ErrorCode::not_found, "there is no node " + in_quotes(name),
              guess ? fmt::format("did you mean {}?", *guess) : "`sheaf nodes` lists them");
}

std::vector<TaskRef> tasks_on(const SiteState& state, const sched::Host& host) {
  std::vector<TaskRef> tasks;
  for (const AttemptId id : host.attempts()) {
    const AttemptRecord& attempt = state.attempts.at(id);
    if (attempt.is_current()) tasks.push_back(state.jobs.at(attempt.job).ref(attempt.task));
  }
  return tasks;
}

std::string trouble_with(const sched::Host& host) {
  const std::string& name = host.spec.name;
  if (!host.connected && host.woken_at > host.down_since && !host.is_hard_to_wake)
    return fmt::format("node {} is being woken", name);
  if (!host.connected)
    return fmt::format("node {} is {}", name, host.lending.is_asleep ? "asleep" : "down");
  if (host.is_sound())
    return fmt::format("node {} takes no jobs now: {}", name, host.lending.closed);
  if (host.drained) return fmt::format("node {} is drained {}", name, *host.drained);
  return fmt::format("node {} is drained: {}", name, host.health.fault);
}

std::vector<NodeView> node_views(const SiteState& state, Instant now) {
  std::vector<NodeView> views;
  views.reserve(state.hosts.size());
  for (const auto& [id, host] : state.hosts) views.push_back(view_of(state, host, now));
  return views;
}

NodeDetail node_detail(const SiteState& state, const sched::Host& host, Instant now) {
  NodeDetail detail{view_of(state, host, now)};
  detail.owner = host.enrolment.owner;
  detail.tasks = tasks_on(state, host);
  for (const auto& [name, expr] : host.ad.attributes()) detail.ad.push_back({name, expr.text()});
  std::ranges::sort(detail.ad, {}, [](const NamedValue& it) { return lower(it.name); });
  return detail;
}

}  // namespace sheaf::core
