#include "core/nodes.h"

#include <fmt/core.h>

#include <set>

#include "core/absence.h"
#include "core/attempts.h"
#include "core/doubt.h"
#include "core/lending.h"
#include "core/muster.h"
#include "core/outcomes.h"
#include "core/passages.h"
#include "core/pilots.h"

namespace sheaf::core {
namespace {

// The node as its Hello and its enrolment describe it, with what administrators have said before.
NodeRecord described(NodeRecord node, const NodeJoined& input, Instant now) {
  if (node.pilot) {
    describe_pilot(node, input.hello, now);
    return node;
  }
  Enrolment enrolment = input.enrolment;
  if (node.moved) enrolment.pool = node.enrolment.pool;
  if (enrolment.pool.empty()) enrolment.pool = kDefaultPool;
  node.id = input.node;
  node.spec = input.hello.spec;
  if (!enrolment.name.empty()) node.spec.name = enrolment.name;
  node.incarnation = input.hello.incarnation;
  node.enrolment = std::move(enrolment);
  return node;
}

// The launch never arrived, so the attempt's time begins now.
void launch_again(Turn& turn, AttemptRecord& attempt) {
  attempt.start_time = turn.now;
  restart_clock(turn, attempt);
  turn.send({attempt.lead, attempt});
}

}  // namespace

void node_joined(Turn& turn, const NodeJoined& input) {
  SiteState& state = turn.state;
  const link::Hello& hello = input.hello;
  sched::Host& host = state.hosts[input.node];
  const bool remembers = host.incarnation == hello.incarnation;
  const bool is_restored = host.incarnation.empty();
  if (NodeRecord record = described(host, input, turn.now); record != host) {
    turn.set_node(std::move(record));
  }
  host.health = hello.health;
  host.connected = true;
  host.watch = sched::Watch::off;
  state.census.presence_changed();
  turn.send({input.node, link::Welcome{}});
  offering_heard(turn, input.node, {hello.lending, hello.spec.requirements, hello.spec.rank});

  std::set<AttemptId> held(hello.attempts.begin(), hello.attempts.end());
  for (const AttemptId id : host.attempts()) {
    AttemptRecord& attempt = state.attempts.at(id);
    if (attempt.lead != input.node) {
      further_node_joined(turn, attempt, input.node, held.erase(id) > 0, remembers);
    } else if (held.erase(id) > 0) {
      take_back(turn, attempt);
      dispel_doubt(turn, attempt);
      frozen_heard(turn, input.node, {id});  // It says so next, if that still holds.
      turn.send({input.node, link::Steer{.attempt = id, .orders = attempt.orders}});
    } else if (remembers && attempt.is_current() && !attempt.run_time_from) {
      launch_again(turn, attempt);
    } else {
      const char* const cause =
          remembers || is_restored ? "no longer has it" : "restarted while it ran";
      end_attempt(turn, id,
                  {.reason = Reason::lost,
                   .message = fmt::format("node {} {}", host.spec.name, cause),
                   .end_time = turn.now});
    }
  }
  for (const AttemptId stray : held) {
    turn.send({input.node, link::Steer{.attempt = stray, .orders = {.stop = true}}});
  }
}

void node_left(Turn& turn, NodeId node) {
  sched::Host* host = turn.state.find(node);
  if (host == nullptr || !host->connected) return;
  host->connected = false;
  turn.state.census.presence_changed();
  host->down_since = turn.now;
  note_availability(turn, node);
}

void watch_readings(Turn& turn, bool awaited) {
  const std::pair wish(awaited, turn.state.census.presence());
  if (std::exchange(turn.state.watching, wish) == wish) return;
  for (auto& [id, host] : turn.state.hosts) {
    const bool on = awaited || !host.enrolment.name.empty();
    const bool has_agent = host.is(NodeKind::agent) || host.is(NodeKind::pilot);
    if (!has_agent || !host.connected || on == (host.watch != sched::Watch::off)) continue;
    host.watch = on ? sched::Watch::asked : sched::Watch::off;
    turn.send({id, link::WatchReadings{on}});
  }
}

void readings_reported(Turn& turn, const ReadingsChanged& input) {
  sched::Host* host = turn.state.find(input.node);
  if (host == nullptr) return;
  host->readings = input.readings;
  if (host->watch == sched::Watch::asked) host->watch = sched::Watch::on;
  turn.state.matchmaker.readings_changed(*host);
}

void beginning_reported(Turn& turn, const AttemptBegan& input) {
  AttemptRecord* attempt = turn.state.led_by(input.node, input.attempt);
  if (attempt == nullptr || !attempt->is_current() || attempt->run_time_from) return;
  attempt->run_time_from = turn.now;
  restart_clock(turn, *attempt);
  if (!attempt->request.portable) return;
  Job& job = turn.state.jobs.at(attempt->job);
  turn.log(job.ref(attempt->task), "staged", "its files are in place, and its program has begun");
  if (job.state_of(attempt->task) == State::staging) {
    turn.move_tasks(job, IndexSet(attempt->task), {.state = State::running});
  }
}

void attempt_reported(Turn& turn, const AttemptEnded& input) {
  if (turn.state.grid.peers.contains(input.node))
    return passage_ended(turn, input.node, input.ended);
  const AttemptId id = input.ended.attempt;
  if (AttemptRecord* attempt = turn.state.led_by(input.node, id)) {
    Outcome outcome = input.ended.outcome;
    if (attempt->fate == Fate::abandoned && attempt->stopped_by.empty()) {
      outcome.reason = Reason::lost;
      outcome.message = "its node returned too late, so its result was refused";
    }
    take_back(turn, *attempt);
    end_attempt(turn, id, std::move(outcome));
  } else if (AttemptRecord* wide = turn.state.find(id);
             wide != nullptr && wide->place_of(input.node)) {
    further_node_ended(turn, *wide, input.node, input.ended.outcome);
  } else if (turn.state.engines.contains(input.node)) {
    const sched::Host* pilot = pilot_with(turn.state, id);
    if (pilot != nullptr) pilot_ended(turn, input.node, *pilot, input.ended.outcome);
  }
  turn.send({input.node, link::Stored{id}});
}

}  // namespace sheaf::core
