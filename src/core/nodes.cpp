#include "core/nodes.h"

#include <set>

#include "core/attempts.h"

namespace sheaf::core {

void node_joined(Turn& turn, const NodeJoined& input) {
  SiteState& state = turn.state;
  const link::Hello& hello = input.hello;
  sched::Host& host = state.hosts[input.node];
  std::string& incarnation = state.incarnations[input.node];
  const bool remembers = incarnation == hello.incarnation;
  if (!remembers || host.spec != hello.spec) {
    turn.store(NodeRecord{.id = input.node, .spec = hello.spec, .incarnation = hello.incarnation});
  }
  incarnation = hello.incarnation;
  host.spec = hello.spec;
  host.health = hello.health;
  host.connected = true;
  turn.send({input.node, link::Welcome{}});

  std::set<AttemptId> held(hello.attempts.begin(), hello.attempts.end());
  std::vector<AttemptId> expected;
  for (const auto& [id, hold] : host.holds()) expected.push_back(id);
  for (const AttemptId id : expected) {
    AttemptRecord& attempt = state.attempts.at(id);
    if (held.erase(id) > 0) {
      turn.send({input.node, link::Steer{.attempt = id, .orders = attempt.orders}});
    } else if (remembers) {
      // The launch never arrived, so the attempt's time begins now.
      attempt.start_time = turn.now;
      attempt.suspended_for = {};
      if (attempt.suspended_since) attempt.suspended_since = turn.now;
      renew_hold(state, attempt);
      turn.store(attempt);
      turn.send({input.node, attempt});
    } else {
      end_attempt(turn, id,
                  {.reason = Reason::lost,
                   .message = "node " + host.spec.name + " restarted while it ran",
                   .end_time = turn.now});
    }
  }
  for (const AttemptId stray : held) {
    turn.send({input.node, link::Steer{.attempt = stray, .orders = {.stop = true}}});
  }
}

void attempt_reported(Turn& turn, const AttemptEnded& input) {
  const AttemptId id = input.ended.attempt;
  const auto found = turn.state.attempts.find(id);
  if (found != turn.state.attempts.end() && found->second.lead == input.node) {
    end_attempt(turn, id, input.ended.outcome);
  }
  turn.send({input.node, link::Stored{id}});
}

}  // namespace sheaf::core
