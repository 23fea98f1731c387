#include "core/invariants.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/json.h"
#include "core/attempts.h"
#include "core/explain.h"

namespace sheaf::core {
namespace {

constexpr std::array kStates{State::pending,   State::held,      State::staging, State::running,
                             State::suspended, State::completed, State::failed,  State::cancelled};

void expect_sound(const SiteState& state, const Job& job, Instant now) {
  SCOPED_TRACE(raw(job.id()));
  const TaskCounts& has = job.record.tasks;
  const std::array counts{has.pending,   has.held,      has.staging, has.running,
                          has.suspended, has.completed, has.failed,  has.cancelled};
  IndexSet all;
  std::int64_t sum = 0;
  for (const State each : kStates) {
    EXPECT_EQ(counts.at(raw(each)), job.tasks(each).size());
    all.insert(job.tasks(each));
    sum += job.tasks(each).size();
  }
  EXPECT_TRUE(all == job.all_tasks() && sum == all.size() && sum == has.total);
  EXPECT_EQ(job.ended(), has.ended() == has.total);
  EXPECT_EQ(job.ended(), job.record.end_time.has_value());

  const Standing& standing = job.record.standing;
  if (standing.state == State::failed || standing.state == State::cancelled) {
    const bool stopped = standing.reason == Reason::cancelled ||
                         standing.reason == Reason::dependency ||
                         (job.is_visitor() && standing.reason == Reason::withdrawn);
    EXPECT_TRUE(standing.reason && !standing.message.empty()) << to_json(job.record);
    EXPECT_EQ(stopped, standing.state == State::cancelled) << to_json(job.record);
  }
  job.among(all, {State::pending, State::held}).for_each([&](TaskIndex task) {
    const Explanation why = explain_wait(state, job, job.ref(task).task, now);
    EXPECT_TRUE(why.reason && !why.message.empty());
  });
  for (const Dependency& blocker : job.record.blockers) {
    const Job* parent = state.find(blocker.on.job);
    EXPECT_TRUE(parent != nullptr && !parent->ended()) << "it would wait for ever";
  }

  IndexSet attempted;
  for (const auto& [id, attempt] : state.attempts) {
    if (attempt.job != job.id() || !attempt.is_current()) continue;
    EXPECT_FALSE(attempted.contains(attempt.task)) << "a task has two attempts";
    attempted.insert(attempt.task);
  }
  IndexSet under_way = job.active_among(all);
  under_way.insert(job.queued);
  EXPECT_TRUE(attempted == under_way);
}

void expect_sound_passages(const SiteState& state) {
  std::size_t passages = 0;
  std::set<AttemptId> queued;
  std::set<AttemptId> offered;
  for (const auto& [id, attempt] : state.attempts) {
    if (!attempt.passage) continue;
    ++passages;
    EXPECT_TRUE(attempt.passage->committed || attempt.is_queued());
    if (attempt.is_queued() && attempt.is_current()) queued.insert(id);
    if (queued.contains(id) && !attempt.passage->committed) offered.insert(id);
  }
  EXPECT_EQ(state.tenants().size() + passages, state.attempts.size());
  EXPECT_EQ(state.grid.queued, queued);
  EXPECT_EQ(state.grid.offered, offered);
  for (const auto& [id, visit] : state.grid.visits) {
    const Job* job = state.find(id);
    EXPECT_EQ(visit.outcome.has_value(), job == nullptr || job->ended()) << "visitor " << raw(id);
  }
}

std::string portrait(const SiteState& state, const Job& job) {
  JobRecord record = job.record;
  record.revision = 0;
  // One set has several spellings.
  record.restrained_by_admin = {};
  job.record.restrained_by_admin.for_each(
      [&](TaskIndex it) { record.restrained_by_admin.insert(it); });
  // Any elder namesake serves, because a singleton looks again when that one ends.
  for (Dependency& blocker : record.blockers) {
    if (blocker.kind == DependencyKind::singleton) blocker.on = {};
  }
  // The broker may keep it back for a round, which a restart forgets.
  const sched::Shape* shape = state.grid.peers.empty() ? state.backlog.shape_of(job.id()) : nullptr;
  std::string text = fmt::format(
      "{}\n{}\njob {}: {} ready of [{}]", to_json(record), to_json(job.terms), raw(job.id()),
      shape == nullptr ? 0 : shape->ready.at(job.id()).tasks, job.eligible_count());
  job.all_tasks().for_each([&](TaskIndex task) {
    text += fmt::format(" {}", raw(job.state_of(task).value_or(State{})));
  });
  for (const auto& [index, task] : job.task_records) {
    if (has_ended(task.standing.state)) continue;
    text += fmt::format(" ({} {} {} {} {} {})", index, raw(task.number), task.attempts,
                        task.retries_used, task.losses, raw(task.latest));
  }
  return text + '\n';
}

}  // namespace

void expect_sound(const SiteState& state, Instant now) {
  for (const auto& [id, job] : state.jobs.open_all()) expect_sound(state, job, now);
  for (const auto& [id, attempt] : state.attempts) {
    if (attempt.fate == Fate::rehearsal) continue;
    if (attempt.fate == Fate::abandoned) {
      EXPECT_TRUE(attempt.orders.stop);
      continue;
    }
    const TaskRecord& task = state.jobs.at(attempt.job).task_records.at(attempt.task);
    EXPECT_EQ(task.latest, id) << "its result would count although it has a successor";
    if (attempt.is_queued() && attempt.is_current()) {
      EXPECT_TRUE(is_waiting(task.standing.state));
      continue;
    }
    EXPECT_TRUE(attempt.fate == Fate::missing
                    ? is_waiting(task.standing.state) && !state.hosts.at(attempt.lead).connected
                    : attempt.orders.stop || task.standing.state == state_of(attempt));
  }
  for (const auto& [node, host] : state.hosts) {
    Resources granted;
    std::map<std::string, int> cards;
    for (const auto& [id, attempt] : state.attempts) {
      std::vector<Allotment> parts = attempt.further;
      parts.push_back({attempt.lead, attempt.granted, attempt.gpu_ids});
      for (Allotment& part : parts) {
        if (part.node != node) continue;
        if (attempt.yielded_to) part.granted.cpus = 0;
        granted = granted + part.granted;
        for (const std::string& gpu : part.gpu_ids) cards[gpu] += attempt.gpu_permille;
      }
    }
    granted.gpus = static_cast<int>(cards.size());
    if (host.is(NodeKind::engine)) continue;  // The engine keeps its own books.
    EXPECT_TRUE(granted == host.allocated());
    EXPECT_TRUE(host.spec.capacity().covers(granted));
    for (const auto& [gpu, permille] : cards) EXPECT_LE(permille, kWholeGpu);
  }
  expect_sound_passages(state);
  for (const auto& [node, engine] : state.engines) {
    const auto waits_here = [&](const auto& it) {
      return it.second.lead == node && it.second.is_queued() && it.second.is_current();
    };
    EXPECT_EQ(std::ssize(engine.lodgers), std::ranges::count_if(state.attempts, waits_here));
  }
}

std::string portrait(const SiteState& state) {
  std::string text = fmt::format("{} {}\n", raw(state.counters.job), raw(state.counters.attempt));
  for (const auto& [id, job] : state.jobs.open_all()) {
    if (!job.ended()) text += portrait(state, job);
  }
  for (auto [id, attempt] : state.attempts) {
    if (attempt.passage) attempt.passage->expected_start = {};  // The next review renews it.
    text += attempt.fate == Fate::abandoned ? std::to_string(raw(id)) : to_json(attempt);
    text += '\n';
  }
  for (const auto& [node, host] : state.hosts) text += to_json<NodeRecord>(host) + '\n';
  for (const auto& [job, visit] : state.grid.visits) text += to_json<VisitRecord>(visit) + '\n';
  for (const auto& [id, record] : state.reservations.live) text += to_json(record) + '\n';
  for (const auto& [key, slot] : state.slots()) {
    const bool is_binding =
        key.home != NodeId{} || state.reservations.live.contains(key.reservation);
    if (slot.phase == SlotPhase::kept && is_binding) text += to_json<SlotRecord>(slot) + '\n';
  }
  for (const auto& [time, job] : state.alarms) text += to_rfc3339(time) + '\n';
  return text;
}

}  // namespace sheaf::core
