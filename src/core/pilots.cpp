#include "core/pilots.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/engines.h"
#include "core/outcomes.h"

namespace sheaf::core {
namespace {

// For a task's last words, and for the moment by which the engine's clock is ahead of the pilot's.
constexpr Seconds kSlack{15};
// After one has failed, tasks go to the engine one by one for this long.
constexpr std::chrono::minutes kBar{10};

bool is_awaited(const SiteState& state, NodeId pilot) {
  return std::ranges::any_of(state.backlog.shapes(), [&](const auto& entry) {
    return std::ranges::count(entry.second.prospects.candidates, pilot, &sched::Candidate::node) >
           0;
  });
}

}  // namespace

void order_pilot(Turn& turn, const sched::PilotOrder& order) {
  SiteState& state = turn.state;
  const sched::Host& engine = state.hosts.at(order.engine);
  const AttemptId ticket = take_next(state.counters.attempt);
  NodeRecord pilot{
      .id = unused_node_id(state),
      .spec = {.name = fmt::format("{}-pilot-{}", engine.spec.name, raw(ticket)),
               .cpus = order.request.cpus(),
               .memory_mib = order.request.memory_mib.value_or(0),
               .access = {.accounts = true,
                          .root_account = true,
                          .unconfined = true,
                          .network = order.job.request.uses_web ? Network::staging : Network::none,
                          .container_runtime = order.job.request.image == ImageKind::none
                                                   ? Runtime::none
                                                   : Runtime::apptainer},
               .software = order.job.request.software},
      .enrolment = engine.enrolment,
      .pilot = Pilot{ticket, order.job.user, order.job.uid, order.job.queue, order.request}};
  pilot.enrolment.kind = NodeKind::pilot;
  pilot.enrolment.name = pilot.spec.name;
  if (!order.job.is_guest()) pilot.enrolment.owner = order.job.user;
  turn.send({order.engine, pilot});
  const NodeId id = pilot.id;
  turn.set_node(std::move(pilot));
  state.hosts.at(id).down_since = turn.now;
}

void review_pilots(Turn& turn) {
  SiteState& state = turn.state;
  for (const auto& [id, engine] : state.engines) {
    for (auto& [node, host] : state.hosts) {
      if (!host.pilot || host.pilot->leaving || host.enrolment.engine != engine.terms.name)
        continue;
      const bool has_dialled = host.pilot->until.has_value();
      const bool is_wanted = !state.stopping && !host.drained;
      if (!host.holds().empty() || (!has_dialled && is_wanted && is_awaited(state, node))) {
        host.idle_since.reset();
        continue;
      }
      const Instant since = *(host.idle_since = host.idle_since.value_or(turn.now));
      if (has_dialled && is_wanted && turn.now < since + engine.terms.pilots.idle) {
        state.review_by(since + engine.terms.pilots.idle);
        continue;
      }
      host.pilot->leaving = true;
      turn.send({id, link::Steer{.attempt = host.pilot->ticket, .orders = {.stop = true}}});
      turn.set_node(host);
    }
  }
}

const sched::Host* pilot_with(const SiteState& state, AttemptId ticket) {
  for (const auto& [id, host] : state.hosts) {
    if (host.pilot && host.pilot->ticket == ticket) return &host;
  }
  return nullptr;
}

void describe_pilot(NodeRecord& pilot, const link::Hello& hello, Instant now) {
  if (!pilot.pilot) return;
  const Request& request = pilot.pilot->request;
  pilot.spec = hello.spec;
  pilot.spec.name = pilot.enrolment.name;
  // A task that it cannot confine fails and says why, rather than call for pilot after pilot.
  pilot.spec.access.unconfined = true;
  pilot.spec.cpus = request.cpus();
  pilot.spec.memory_mib = request.memory_mib.value_or(0);
  pilot.incarnation = hello.incarnation;
  pilot.pilot->until = now + hello.time_left.value_or(Seconds{}) - kSlack;
}

void pilot_ended(Turn& turn, NodeId engine, const sched::Host& pilot, const Outcome& outcome) {
  const Pilot own = pilot.pilot.value_or(Pilot{});
  const bool has_failed = !own.leaving && outcome.reason != Reason::withdrawn &&
                          (!own.until || outcome.reason == Reason::exit_code);
  if (has_failed) {
    sched::Engine& barred = turn.state.engines.at(engine);
    barred.pilots_barred_until = turn.now + kBar;
    barred.pilot_trouble = outcome.message;
  }
  end_pilot(turn, pilot.id,
            fmt::format("pilot {} has ended{}{}", pilot.spec.name,
                        outcome.message.empty() ? "" : ": ", outcome.message));
}

void end_pilot(Turn& turn, NodeId pilot, const std::string& why) {
  for (const AttemptId attempt : turn.state.hosts.at(pilot).attempts()) {
    end_attempt(turn, attempt, {.reason = Reason::lost, .message = why, .end_time = turn.now});
  }
  turn.remove_node(pilot);
}

}  // namespace sheaf::core
