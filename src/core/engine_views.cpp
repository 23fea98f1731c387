#include "core/engine_views.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/enum.h"
#include "base/text.h"
#include "core/timing.h"
#include "sched/offers.h"
#include "sched/pilots.h"

namespace sheaf::core {
namespace {

// Slurm takes a job with no limit to run for a year, so a start that far off says nothing.
constexpr std::chrono::days kFurthestEstimate{300};

const sched::Host* own_record(const SiteState& state, const std::string& engine) {
  for (const auto& [id, known] : state.engines) {
    if (state.hosts.at(id).spec.name == engine) return &state.hosts.at(id);
  }
  return nullptr;
}

std::string trouble_of(const sched::Host& engine) {
  if (!engine.connected) return "it is no longer in the site's configuration";
  return engine.drained ? "it is drained " + *engine.drained : engine.health.fault;
}

void describe_engine(NodeView& view, const SiteState& state, const sched::Host& host, Instant now) {
  const auto known = state.engines.find(host.id);
  if (!host.usable()) view.message = trouble_of(host);
  if (!host.health.fault.empty()) view.state = NodeState::down;
  view.allocated = {};  // Its nodes show that.
  if (known == state.engines.end()) return;
  const sched::Engine& engine = known->second;
  const auto is_pilot = [&](const auto& entry) {
    return entry.second.pilot && entry.second.enrolment.engine == host.spec.name;
  };
  view.containment = name_of(engine.terms.kind);
  view.running -= std::ssize(engine.lodgers);
  view.engine_state = {.kind = engine.terms.kind,
                       .queued = std::ssize(engine.lodgers),
                       .max_queued = engine.terms.max_queued,
                       .pilots = std::ranges::count_if(state.hosts, is_pilot),
                       .others_waiting = engine.others_waiting,
                       .others_running = engine.others_running,
                       .poll_time = engine.poll_time};
  const bool is_in_use = engine.others_running > 0 || view.engine_state->pilots > 0;
  if (view.state == NodeState::idle && is_in_use) view.state = NodeState::busy;
  if (!view.message) view.message = missing_partition(engine, state.policy());
  if (!view.message && now < engine.pilots_barred_until) {
    view.message = "it gets no pilots for now, because one failed: " + engine.pilot_trouble;
  }
}

std::string in_words(const SiteState& state, const sched::Offer& offer, const sched::Profile& job,
                     Instant now) {
  const sched::Host& host = state.hosts.at(offer.engine);
  const std::string engine = "engine " + host.spec.name;
  switch (offer.hitch) {
    case sched::Offer::Hitch::pilots:
      return "waiting for a place in the pilots of " + engine;
    case sched::Offer::Hitch::full:
      return fmt::format("{} has {} of the site's waiting already, which is its limit", engine,
                         counted(state.engines.at(offer.engine).terms.max_queued, "job"));
    case sched::Offer::Hitch::unheard:
      return "waiting for news of " + engine;
    case sched::Offer::Hitch::no_node:
      return fmt::format("the nodes of {} that would do are down or drained", engine);
    case sched::Offer::Hitch::closed:
      return fmt::format("{} takes no jobs: {}", engine, trouble_of(host));
    case sched::Offer::Hitch::no_pilot:
      return fmt::format(
          "{} runs an interactive job only under a pilot, but {}", engine,
          sched::bar_to_pilots(state, state.engines.at(offer.engine), job).value_or("it has none"));
    case sched::Offer::Hitch::none:
      break;
  }
  if (offer.start >= sched::kNoEnd) {
    return fmt::format("the partition that it would get in {} cannot hold it", engine);
  }
  return fmt::format("{} would start it in about {}", engine, time_until(offer.start, now));
}

}  // namespace

std::optional<std::string> missing_partition(const sched::Engine& engine, const Policy& policy) {
  // The nameless one is there even if the engine lists none.
  if (engine.partitions.size() < 2) return std::nullopt;
  std::string named = engine.terms.partition;
  for (const Queue& queue : policy.queues) named += "," + engine.target_for(&queue).partition;
  for (const std::string_view name : split(named, ',')) {
    if (find_named(engine.partitions, name) == nullptr) {
      return fmt::format("it lists no partition {}, which the configuration names",
                         in_quotes(name));
    }
  }
  return std::nullopt;
}

void add_engine_facts(NodeView& view, const SiteState& state, const sched::Host& host,
                      Instant now) {
  view.kind = host.enrolment.kind;
  if (host.is(NodeKind::agent)) return;
  view.engine = host.enrolment.engine;
  view.partitions = host.enrolment.partitions;
  if (host.is(NodeKind::engine)) return describe_engine(view, state, host, now);
  if (host.pilot) {
    view.message = fmt::format("for {}{}", host.pilot->user,
                               host.pilot->leaving  ? "; leaving"
                               : !host.pilot->until ? "; it has not started yet"
                               : !host.connected    ? "; it has lost the site"
                                                    : "");
    return;
  }
  const sched::Host* engine = own_record(state, host.enrolment.engine);
  view.allocated = host.others + host.borrowed;
  if (engine == nullptr || !engine->connected || !engine->health.fault.empty()) {
    view.state = NodeState::down;
    view.message = "there is no news of its engine";
  } else if (!host.connected) {
    view.message = "its engine does not list it";
  } else if (!host.drained && !host.health.fault.empty()) {
    if (lower(host.health.fault).find("drain") == std::string::npos) view.state = NodeState::down;
  } else if (host.usable() && view.allocated.cpus > 0) {
    view.state = NodeState::busy;
  }
}

const AttemptRecord* lodged_attempt(const SiteState& state, const Job& job,
                                    std::optional<TaskIndex> task) {
  if (job.queued.empty() || (task && !job.queued.contains(*task))) return nullptr;
  return &state.attempts.at(job.task_records.at(task.value_or(job.queued.front())).latest);
}

void explain_lodging(Explanation& why, const SiteState& state, const AttemptRecord& attempt,
                     Instant now) {
  const sched::Host& host = state.hosts.at(attempt.lead);
  const sched::Engine& engine = state.engines.at(attempt.lead);
  const sched::Lodger& lodger = engine.lodgers.at(attempt.id);
  const EngineWait& wait = lodger.wait;
  why.reason = Reason::engine;
  why.message = fmt::format("{} engine {}",
                            lodger.recalled   ? "being withdrawn from"
                            : wait.id.empty() ? "being handed to"
                                              : "queued in",
                            attempt.engine);
  if (!wait.id.empty()) why.message += " as its job " + wait.id;
  if (!host.connected || !host.health.fault.empty()) {
    why.message += ", but " + trouble_of(host);
    return;
  }
  if (!wait.reason.empty()) why.message += ": " + wait.reason;
  if (wait.start > now && wait.start < now + kFurthestEstimate)
    why.expected_start_time = wait.start;
  why.details.push_back(fmt::format("the engine's own users have {} running and {} waiting",
                                    counted(engine.others_running, "job"), engine.others_waiting));
  why.details.emplace_back("it is moved if another place can start it clearly sooner");
}

void explain_offers(Explanation& why, const SiteState& state, const sched::Shape& shape,
                    const sched::Profile& job, Instant now) {
  const bool has_agents = std::ranges::any_of(shape.prospects.candidates, [&](const auto& it) {
    const sched::Host* host = state.find(it.node);
    return it.willing && host != nullptr && !host->pilot && host->usable() &&
           (!shape.bar || shape.bar->is_met_by(*host, job.request));
  });
  std::vector<std::string> lines;
  for (sched::Offer offer : shape.offers) {
    if (!state.engines.contains(offer.engine)) continue;
    const auto is_its_pilot = [&](const sched::Candidate& it) {
      const sched::Host* host = state.find(it.node);
      return host != nullptr && host->pilot && host->usable() &&
             host->enrolment.engine == state.engines.at(offer.engine).terms.name;
    };
    // What the engine offers then is only the room that those will leave behind.
    if (std::ranges::any_of(shape.prospects.candidates, is_its_pilot)) {
      offer.hitch = sched::Offer::Hitch::pilots;
    }
    lines.push_back(in_words(state, offer, job, now));
  }
  if (!has_agents && !lines.empty()) {
    why.reason = Reason::engine;
    why.message = lines.front();
    why.details.clear();
    lines.erase(lines.begin());
  }
  why.details.insert(why.details.end(), lines.begin(), lines.end());
}

}  // namespace sheaf::core
