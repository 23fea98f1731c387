#include "core/muster.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "core/attempts.h"
#include "core/reserved_jobs.h"
#include "core/timing.h"

namespace sheaf::core {
namespace {

// Long enough for an agent to be restarted.
constexpr Seconds kNodePatience{10};
// For `sheaf requeue` to get from one part's job to the next.
constexpr Seconds kRequeuePatience{2};
constexpr Seconds kPartPatience = std::chrono::hours{1};  // For a job with no time limit.

const Company* company_of(const SiteState& state, const AttemptRecord& attempt) {
  const Job* job = state.find(attempt.job);
  return job != nullptr && job->terms.company ? &*job->terms.company : nullptr;
}

// Null until every node has reported.
const Roster* roster_of(const SiteState& state, AttemptId id) {
  const auto found = state.musters.find(id);
  if (found == state.musters.end()) return nullptr;
  const bool is_whole = std::ranges::count(found->second, "", &Contact::node) == 0;
  return is_whole ? &found->second : nullptr;
}

bool is_going(const AttemptRecord& attempt) { return attempt.is_current() && !attempt.orders.stop; }

// Stops it on every node, to end as `blame` says.
void stop_with_blame(Turn& turn, AttemptRecord& attempt, Outcome blame) {
  if (!is_going(attempt)) return;
  blame.end_time = turn.now;
  turn.log(turn.state.jobs.at(attempt.job).ref(attempt.task), "stopping", blame.message);
  attempt.blame = std::move(blame);
  steer(turn, attempt, {.time_limit = attempt.orders.time_limit, .stop = true});
  dismiss(turn, attempt);
}

void send_go(Turn& turn, const AttemptRecord& attempt, Roster roster) {
  if (attempt.run_time_from || !is_going(attempt)) return;
  link::Go go{attempt.id, std::move(roster)};
  attempt.passage ? turn.tell(attempt.lead, std::move(go))
                  : turn.send({attempt.lead, std::move(go)});
}

// For each part, the oldest attempt that is ready and has no companions yet, or else 0.
std::vector<AttemptId> ready_parts(const SiteState& state, const Company& company, TaskIndex task) {
  std::vector<AttemptId> parts(static_cast<std::size_t>(company.parts));
  for (const auto& [id, contacts] : state.musters) {
    const AttemptRecord& attempt = state.attempts.at(id);
    const Company* own = company_of(state, attempt);
    if (own == nullptr || own->id != company.id || own->part >= company.parts ||
        state.jobs.at(attempt.job).is_visitor() || attempt.task != task || !is_going(attempt) ||
        !attempt.companions.empty() || roster_of(state, id) == nullptr) {
      continue;
    }
    if (parts[own->part] == AttemptId{}) parts[own->part] = id;
  }
  return parts;
}

void start_together(Turn& turn, const AttemptRecord& attempt, const Company& company) {
  SiteState& state = turn.state;
  const std::vector<AttemptId> parts =
      attempt.companions.empty() ? ready_parts(state, company, attempt.task) : attempt.companions;
  Roster all;
  for (int part = 0; part < std::ssize(parts); ++part) {
    const Roster* own = roster_of(state, parts[part]);
    if (own == nullptr) return;
    for (const Contact& contact : *own) all.emplace_back(contact).part = part;
  }
  for (const AttemptId id : parts) {
    AttemptRecord& one = state.attempts.at(id);
    if (std::exchange(one.companions, parts).empty()) turn.store(one);
    send_go(turn, one, all);
  }
}

// A part whose job has ended, or that has been passed over, or whose slot has gone without one.
std::optional<int> absent_part(const SiteState& state, const AttemptRecord& attempt) {
  const Job& own = state.jobs.at(attempt.job);
  if (!own.terms.company || !own.terms.slot || own.is_visitor() || !attempt.companions.empty())
    return std::nullopt;
  std::set<int> coming;
  for (const auto& [id, job] : state.jobs.open()) {
    const std::optional<Company>& company = job.terms.company;
    if (company && company->id == own.terms.company->id && !job.is_visitor() &&
        !has_ended(job.state_of(attempt.task).value_or(State::cancelled))) {
      coming.insert(company->part);
    }
  }
  for (SlotKey key{{}, own.terms.slot->reservation}; key.part < own.terms.company->parts;
       ++key.part) {
    const PartRecord* part = part_of(state, key);
    const bool may_get_a_job = part != nullptr && raw(part->latest_job) < own.terms.company->id;
    if (!coming.contains(key.part) && !may_get_a_job) return key.part;
  }
  return std::nullopt;
}

void carry_on(Turn& turn, const AttemptRecord& attempt) {
  const Roster* roster = roster_of(turn.state, attempt.id);
  if (roster == nullptr) return;
  const Company* company = company_of(turn.state, attempt);
  if (company == nullptr) return send_go(turn, attempt, *roster);
  const Visit* visit = turn.state.grid.visit(attempt.job);
  if (visit == nullptr) return start_together(turn, attempt, *company);
  turn.tell(visit->peer, link::Mustered{visit->ticket, *roster});
}

}  // namespace

void summon(Turn& turn, const AttemptRecord& attempt) {
  for (const Allotment& part : attempt.further) turn.send({part.node, Summons{attempt.id}});
}

void dismiss(Turn& turn, const AttemptRecord& attempt) {
  for (const Allotment& part : attempt.further)
    turn.send({part.node, Summons{.attempt = attempt.id, .stop = true}});
}

void muster_heard(Turn& turn, NodeId from, const link::Mustered& mustered) {
  const AttemptRecord* found = turn.state.find(mustered.attempt);
  if (found == nullptr || mustered.contacts.empty()) return;
  const AttemptRecord& attempt = *found;
  const std::optional<int> place = attempt.place_of(from);
  if (!place) return;
  Roster& contacts = turn.state.musters[attempt.id];
  if (attempt.lodging) {
    contacts = mustered.contacts;
  } else {
    contacts.resize(attempt.nodes.size());
    contacts.at(*place) = mustered.contacts.front();
    contacts.at(*place).node = attempt.nodes.at(*place);
  }
  carry_on(turn, attempt);
}

void go_heard(Turn& turn, NodeId peer, const link::Go& go) {
  const Visit* visit = turn.state.grid.visit({peer, go.attempt});
  const Job* job = visit != nullptr ? turn.state.find(visit->job) : nullptr;
  if (job == nullptr || !job->terms.company || job->task_records.empty()) return;
  const AttemptRecord* attempt = turn.state.find(job->task_records.begin()->second.latest);
  if (attempt != nullptr) send_go(turn, *attempt, go.roster);
}

void resume_musters(Turn& turn, NodeId peer) {
  for (const auto& [id, contacts] : turn.state.musters) {
    const AttemptRecord& attempt = turn.state.attempts.at(id);
    const Visit* visit = turn.state.grid.visit(attempt.job);
    if (visit != nullptr && visit->peer == peer) carry_on(turn, attempt);
  }
}

void further_node_joined(Turn& turn, AttemptRecord& attempt, NodeId node, bool holds,
                         bool remembers) {
  if (!is_going(attempt)) return turn.send({node, Summons{.attempt = attempt.id, .stop = true}});
  if (holds || attempt.run_time_from) return;
  if (remembers) return turn.send({node, Summons{attempt.id}});
  further_node_ended(turn, attempt, node, {.reason = Reason::lost, .message = "it has restarted"});
}

// It has a reason only if the first node may not have heard it.
void further_node_ended(Turn& turn, AttemptRecord& attempt, NodeId node, Outcome outcome) {
  if (!outcome.reason) return;
  const std::string& name = turn.state.hosts.at(node).spec.name;
  Outcome blame{.reason = outcome.reason, .message = std::move(outcome.message)};
  blame.culprit = outcome.culprit.empty() ? name : outcome.culprit;
  if (outcome.culprit.empty()) blame.message = fmt::format("on node {}: {}", name, blame.message);
  // Nobody here has asked for that, so its agent has.
  if (blame.reason == Reason::cancelled) blame.reason = Reason::lost;
  stop_with_blame(turn, attempt, std::move(blame));
}

void part_ended(Turn& turn, const Job& job, const AttemptRecord& attempt, const Outcome& outcome) {
  if (!job.terms.company || !outcome.reason) return;
  const bool runs_again = is_waiting(job.state_of(attempt.task).value_or(State::failed));
  const Outcome blame{
      .reason = runs_again ? Reason::lost : Reason::reservation,
      .message = fmt::format("part {}, job {}, has ended: {}", job.terms.company->part + 1,
                             raw(job.id()), outcome.message)};
  for (auto& [id, other] : turn.state.attempts) {
    const Company* company = company_of(turn.state, other);
    // One that is still at the barrier can wait for this part's next attempt.
    const bool was_waiting = attempt.companions.empty() && other.companions.empty() &&
                             !runs_again && !job.is_visitor() && company != nullptr &&
                             company->id == job.terms.company->id && other.task == attempt.task &&
                             company->part != job.terms.company->part &&
                             !turn.state.jobs.at(other.job).is_visitor();
    if (!other.is_queued() && (was_waiting || std::ranges::count(attempt.companions, id) > 0))
      stop_with_blame(turn, other, blame);
  }
}

std::optional<Instant> review_musters(Turn& turn) {
  SiteState& state = turn.state;
  std::optional<Instant> next;
  const auto is_due = [&](Instant deadline) {
    if (deadline > turn.now) keep_earliest(next, deadline);
    return deadline <= turn.now;
  };
  for (const NodeId node : state.census.absent(state.hosts)) {
    const sched::Host& host = state.hosts.at(node);
    for (const AttemptId id : host.attempts()) {
      AttemptRecord& attempt = state.attempts.at(id);
      if (attempt.further.empty() || attempt.run_time_from || !is_going(attempt)) continue;
      if (!is_due(host.down_since + kNodePatience)) continue;
      stop_with_blame(
          turn, attempt,
          {.reason = Reason::lost,
           .message = fmt::format("node {} went down before the job began", host.spec.name),
           .culprit = host.spec.name});
    }
  }
  for (const auto& [id, contacts] : state.musters) {
    AttemptRecord& attempt = state.attempts.at(id);
    if (company_of(state, attempt) == nullptr || attempt.run_time_from || !is_going(attempt))
      continue;
    if (const auto part = absent_part(state, attempt);
        part && is_due(attempt.start_time + kRequeuePatience)) {
      stop_with_blame(
          turn, attempt,
          {.reason = Reason::reservation,
           .message = fmt::format("part {} has no job left to start with it", *part + 1)});
      continue;
    }
    const Seconds patience = attempt.request.time.value_or(kPartPatience);
    if (!is_due(attempt.start_time + patience)) continue;
    stop_with_blame(turn, attempt,
                    {.reason = Reason::reservation,
                     .message = "its other parts were not ready within " + in_words(patience)});
  }
  return next;
}

std::optional<std::string> awaited_by(const SiteState& state, const AttemptRecord& attempt) {
  const auto found = state.musters.find(attempt.id);
  if (found == state.musters.end() || attempt.run_time_from || !is_going(attempt)) return {};
  std::vector<std::string> late;
  for (std::size_t at = 0; at < found->second.size() && at < attempt.nodes.size(); ++at) {
    if (found->second[at].node.empty()) late.push_back(attempt.nodes[at]);
  }
  if (!late.empty()) return "it begins when " + join(late, ", ") + " has made ready too";
  if (company_of(state, attempt) == nullptr || !attempt.companions.empty()) return {};
  return "it is ready, and begins when the other parts of its reservation are";
}

}  // namespace sheaf::core
