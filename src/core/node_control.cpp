#include "core/node_control.h"

#include <fmt/core.h>

#include "base/enum.h"
#include "base/text.h"
#include "core/attempts.h"
#include "core/engines.h"
#include "core/node_views.h"
#include "core/outcomes.h"
#include "model/limits.h"
#include "model/policy_name.h"

namespace sheaf::core {
namespace {

// "by ana: new disks"
std::string signed_by(const ControlNode& input) {
  const std::string& reason = input.options.reason;
  return "by " + input.actor.user.name + (reason.empty() ? "" : ": " + reason);
}

Result<void> may_remove(const sched::Host& host, std::int64_t tasks, bool force) {
  const std::string& name = host.spec.name;
  if (host.enrolment.name.empty() && host.connected) {
    return fail(ErrorCode::conflict, fmt::format("node {} is the site's own machine", name),
                "stop its agent first, with `sheaf up --no-agent`");
  }
  if (!host.is(NodeKind::agent) && (host.connected || host.pilot)) {
    return fail(
        ErrorCode::conflict,
        fmt::format("{} belongs to engine {}, and would come back", name, host.enrolment.engine),
        "drain it, or take the engine out of the site's configuration");
  }
  if (tasks == 0 || force) return {};
  return fail(ErrorCode::conflict, fmt::format("node {} has {}", name, counted(tasks, "task")),
              "drain it and wait, or add --force to have them count as lost");
}

// The script runs on another node, which must be told to stop it.
void withdraw_node(Turn& turn, AttemptRecord& attempt, NodeId node, const Actor& actor) {
  turn.send({node, Summons{.attempt = attempt.id, .stop = true}});
  std::erase_if(attempt.further, [&](const Allotment& it) { return it.node == node; });
  if (attempt.is_current() && !attempt.orders.stop) {
    const bool again = turn.state.jobs.at(attempt.job).terms.requeue;
    return stop_attempt(turn, attempt, again ? Fate::requeue : Fate::cancel, actor.user.name);
  }
  renew_lease(turn.state, attempt);
  turn.store(attempt);
}

// Or undoes that, as for the engine.
void drain_pilots(Turn& turn, const NodeRecord& engine) {
  for (const auto& [id, host] : turn.state.hosts) {
    if (!host.pilot || host.enrolment.engine != engine.spec.name) continue;
    NodeRecord pilot = host;
    pilot.drained = engine.drained;
    turn.set_node(std::move(pilot));
  }
}

void remove(Turn& turn, const sched::Host& host, const ControlNode& input) {
  const NodeId id = host.id;
  const std::string name = host.spec.name;
  const bool is_engine = host.is(NodeKind::engine);
  for (const AttemptId attempt : host.attempts()) {
    if (AttemptRecord& wide = turn.state.attempts.at(attempt); wide.lead != id) {
      withdraw_node(turn, wide, id, input.actor);
      continue;
    }
    turn.send({id, link::Steer{.attempt = attempt, .orders = {.stop = true}}});
    end_attempt(
        turn, attempt,
        {.reason = turn.state.attempts.at(attempt).is_queued() ? Reason::withdrawn : Reason::lost,
         .message = fmt::format("node {} was removed {}", name, signed_by(input)),
         .end_time = turn.now});
  }
  if (is_engine) remove_engine_nodes(turn, name);
  turn.remove_node(id);
}

}  // namespace

Result<Reply> control_node(Turn& turn, const ControlNode& input) {
  if (!input.actor.admin) {
    return fail(ErrorCode::forbidden,
                fmt::format("only an administrator can {} a node", name_of(input.action)));
  }
  if (std::ssize(input.options.reason) > kMaxNameBytes) {
    return invalid("the reason is larger than the limit of " + bytes_in_words(kMaxNameBytes));
  }
  const sched::Host& host = *SHEAF_TRY(node_named(turn.state, input.name));
  Reply reply{.tasks = std::ssize(tasks_on(turn.state, host))};
  NodeRecord record = host;
  switch (input.action) {
    case NodeAction::drain:
      record.drained = signed_by(input);
      break;
    case NodeAction::resume:
      record.drained.reset();
      if (!host.connected || !host.health.fault.empty()) {
        reply.warnings.push_back(
            {.message = fmt::format("node {} still starts nothing: {}", host.spec.name,
                                    host.connected ? host.health.fault : "it is down")});
      }
      break;
    case NodeAction::move:
      if (!host.is(NodeKind::agent)) {
        return fail(
            ErrorCode::conflict,
            fmt::format("the nodes of engine {0} are always in pool {0}", host.enrolment.engine),
            "a [[pool]] of that name can give it an owner");
      }
      SHEAF_TRY(check_policy_name(input.options.pool, "the name of a pool"));
      record.enrolment.pool = input.options.pool;
      record.moved = true;
      break;
    case NodeAction::remove:
      SHEAF_TRY(may_remove(host, reply.tasks, input.options.force));
      remove(turn, host, input);
      return reply;
  }
  if (host.is(NodeKind::engine)) drain_pilots(turn, record);
  if (record != host) turn.set_node(std::move(record));
  return reply;
}

}  // namespace sheaf::core
