#include "core/engines.h"

#include <algorithm>

#include "core/pilots.h"
#include "sched/offers.h"

namespace sheaf::core {
namespace {

Enrolment enrolment_in(const std::string& engine, NodeKind kind, const std::string& name) {
  return {.name = name,
          .pool = engine,
          .domain = std::string(kSiteDomain),
          .kind = kind,
          .engine = engine};
}

std::vector<NodeId> nodes_of(const SiteState& state, const std::string& engine, NodeKind kind) {
  std::vector<NodeId> found;
  for (const auto& [id, host] : state.hosts) {
    if (host.is(kind) && host.enrolment.engine == engine) found.push_back(id);
  }
  return found;
}

void resume_engine(Turn& turn, const EngineTerms& terms) {
  SiteState& state = turn.state;
  const std::vector<NodeId> known = nodes_of(state, terms.name, NodeKind::engine);
  const NodeId id = known.empty() ? unused_node_id(state) : known.front();
  if (known.empty()) {
    turn.set_node({.id = id,
                   .spec = {.name = terms.name},
                   .enrolment = enrolment_in(terms.name, NodeKind::engine, terms.name)});
  }
  state.engines[id].terms = terms;
  sched::Host& host = state.hosts.at(id);
  host.connected = true;
  state.census.presence_changed();
  host.watch = sched::Watch::off;
  for (const AttemptId attempt : host.attempts()) turn.send({id, state.attempts.at(attempt)});
  for (const NodeId pilot : nodes_of(state, terms.name, NodeKind::pilot)) {
    turn.send({id, NodeRecord(state.hosts.at(pilot))});
  }
}

void update_nodes(Turn& turn, const std::string& engine, const std::vector<EngineNode>& nodes) {
  SiteState& state = turn.state;
  std::map<std::string, NodeId> missing;
  for (const NodeId id : nodes_of(state, engine, NodeKind::engine_node)) {
    missing.emplace(state.hosts.at(id).spec.name, id);
  }
  NodeId newest{};
  for (const EngineNode& node : nodes) {
    const auto known = missing.extract(node.spec.name);
    NodeRecord record = known ? NodeRecord(state.hosts.at(known.mapped())) : NodeRecord{};
    if (!known) {
      record.id = newest = unused_node_id(state, newest);
      record.enrolment = enrolment_in(engine, NodeKind::engine_node, node.spec.name);
    }
    record.spec = node.spec;
    record.enrolment.partitions = node.partitions;
    sched::Host& host = state.hosts[record.id];
    host.readings.free_disk_mib = node.spec.tmp_mib;
    if (record != host) turn.set_node(std::move(record));
    if (!std::exchange(host.connected, true)) state.census.presence_changed();
    host.health.fault = node.fault;
    host.others = node.used - node.borrowed;
    host.borrowed = node.borrowed;
  }
  // A pool's machines come and go, and jobs that wait for them must not be refused meanwhile.
  for (const auto& [name, id] : missing) {
    sched::Host& host = state.hosts.at(id);
    if (std::exchange(host.connected, false)) host.down_since = turn.now;
    if (turn.now > host.down_since + std::chrono::days{1}) turn.remove_node(id);
  }
}

}  // namespace

NodeId unused_node_id(const SiteState& state, NodeId after) {
  std::uint32_t id = std::max(raw(after) + 1, raw(kFirstOwnNode));
  for (auto at = state.hosts.lower_bound(NodeId{id});
       at != state.hosts.end() && raw(at->first) == id; ++at) {
    ++id;
  }
  return NodeId{id};
}

void remove_engine_nodes(Turn& turn, const std::string& engine) {
  for (const NodeId id : nodes_of(turn.state, engine, NodeKind::pilot)) {
    end_pilot(turn, id, "its engine has been removed");
  }
  for (const NodeId id : nodes_of(turn.state, engine, NodeKind::engine_node)) turn.remove_node(id);
}

void set_engines(Turn& turn, const SetEngines& input) {
  SiteState& state = turn.state;
  std::vector<NodeId> dropped;
  for (const auto& [id, host] : state.hosts) {
    const bool is_set = std::ranges::count(input.engines, host.spec.name, &EngineTerms::name) > 0;
    if (host.is(NodeKind::engine) && !is_set) dropped.push_back(id);
  }
  for (const NodeId id : dropped) {
    const sched::Host& host = state.hosts.at(id);
    const std::string name = host.spec.name;
    const auto is_busy = [&](NodeId pilot) { return !state.hosts.at(pilot).holds().empty(); };
    // Its jobs may still be running, so it stays, down, until somebody says otherwise.
    if (!host.holds().empty() ||
        std::ranges::any_of(nodes_of(state, name, NodeKind::pilot), is_busy)) {
      continue;
    }
    remove_engine_nodes(turn, name);
    turn.remove_node(id);
  }
  for (const EngineTerms& terms : input.engines) resume_engine(turn, terms);
}

void engine_polled(Turn& turn, const EnginePolled& input) {
  SiteState& state = turn.state;
  sched::Host& host = state.hosts.at(input.engine);
  sched::Engine& engine = state.engines.at(input.engine);
  if (host.watch == sched::Watch::asked) host.watch = sched::Watch::on;
  host.health.fault = input.report ? "" : input.report.error().message;
  if (!input.report) return;

  const EngineReport& report = **input.report;
  const bool has_eased =
      report.others_waiting + report.others_running < engine.others_waiting + engine.others_running;
  std::erase_if(engine.quotes,
                [&](const auto& entry) { return has_eased || entry.second.start <= turn.now; });
  engine.partitions = report.partitions;
  engine.others_waiting = report.others_waiting;
  engine.others_running = report.others_running;
  engine.poll_time = turn.now;
  update_nodes(turn, engine.terms.name, report.nodes);
}

void watch_engines(Turn& turn) {
  SiteState& state = turn.state;
  const auto has_choice = [](const auto& entry) { return !entry.second.lodgers.empty(); };
  const auto might_go = [](const auto& entry) { return !entry.second.offers.empty(); };
  const bool is_waited_for = std::ranges::any_of(state.engines, has_choice) ||
                             std::ranges::any_of(state.backlog.shapes(), might_go);
  for (auto& [id, engine] : state.engines) {
    sched::Host& host = state.hosts.at(id);
    const bool on = is_waited_for || (!engine.poll_time && !state.backlog.shapes().empty());
    if (!host.connected || on == (host.watch != sched::Watch::off)) continue;
    host.watch = on ? sched::Watch::asked : sched::Watch::off;
    engine.asked_time = turn.now;
    turn.send({id, link::WatchReadings{on}});
    if (on) state.review_by(turn.now + sched::kNewsPatience);
  }
}

}  // namespace sheaf::core
