#include "core/explain.h"

#include <fmt/core.h>

#include "base/enum.h"
#include "base/text.h"
#include "core/absence.h"
#include "core/allocation_views.h"
#include "core/dependencies.h"
#include "core/engine_views.h"
#include "core/grid_views.h"
#include "core/muster.h"
#include "core/node_views.h"
#include "core/reservation_views.h"
#include "core/timing.h"
#include "core/verdicts.h"
#include "core/wishes.h"
#include "sched/advice.h"

namespace sheaf::core {
namespace {

constexpr std::size_t kMostListed = 20;

std::string awaited(const SiteState& state, const Dependency& blocker) {
  std::string text = "job " + blocker.on.text();
  if (const Job* other = state.find(blocker.on.job); other != nullptr && !blocker.on.task) {
    text += fmt::format(" ({})", name_of(other->record.standing.state));
  }
  switch (blocker.kind) {
    case DependencyKind::after:
      return text + " to start";
    case DependencyKind::afterok:
      return text + " to complete";
    case DependencyKind::afternotok:
      return text + " to fail";
    case DependencyKind::aftercorr:
      return text + " to complete the matching task";
    case DependencyKind::singleton:
      return text + ", which has the same name, to end";
    case DependencyKind::afterany:
      break;
  }
  return text + " to end";
}

class Explainer {
 public:
  Explainer(const SiteState& state, const Job& job, std::optional<TaskIndex> task)
      : state_(state), job_(job), task_(task), why_{.id = {job.id(), task}} {}

  // The first obstacle is the reason. Others that stand behind it become details.
  Explanation run(Instant now) {
    const Terms& terms = job_.terms;
    const bool held = task_
                          ? job_.tasks(State::held).contains(*task_)
                          : job_.tasks(State::pending).empty() && !job_.tasks(State::held).empty();
    if (held) {
      why_.state = State::held;
      add(Reason::held, job_.record.held == Restraint::admin ? "held by an administrator"
                        : job_.record.in_doubt
                            ? fmt::format("held because the site was restored from a backup, and "
                                          "it may have run since; `sheaf release {}` runs it",
                                          why_.id.text())
                            : fmt::format("held until `sheaf release {}`", why_.id.text()));
    }
    if (job_.record.suspended != Restraint::none) {
      add(Reason::suspended, fmt::format("suspended until `sheaf resume {}`", raw(job_.id())));
    }
    add_dependencies(held);
    if (terms.begin && *terms.begin > now) {
      add(Reason::begin_time,
          fmt::format("waiting for its begin time, {} from now", time_until(*terms.begin, now)));
      if (why_.reason == Reason::begin_time) why_.expected_start_time = terms.begin;
    }
    const AttemptRecord* lodged = why_.reason ? nullptr : lodged_attempt(state_, job_, task_);
    if (lodged != nullptr) {
      (lodged->passage ? explain_passage : explain_lodging)(why_, state_, *lodged, now);
      add_reservation(why_, state_, job_, now);
      return why_;
    }
    if (terms.throttle > 0 && job_.active_tasks() >= terms.throttle) {
      add(Reason::throttle,
          fmt::format("the array may run only {} at once", counted(terms.throttle, "task")));
    }
    if (!why_.reason && state_.stopping) add(Reason::site_stopping, "the site is stopping");
    if (!why_.reason)
      explain_allocation(why_, state_, job_,
                         sched::cpu_time_of(terms.request.cpus(), terms.request), now);
    if (!why_.reason) explain_pause(why_, state_, job_);
    if (why_.reason) return why_;
    explain_verdict(why_, state_, job_, now);
    explain_peers(why_, state_, job_);
    return why_;
  }

 private:
  void add(Reason reason, std::string message) {
    if (why_.reason) {
      why_.details.push_back("also " + message);
    } else {
      why_.reason = reason;
      why_.message = std::move(message);
    }
  }

  void add_dependencies(bool held) {
    const auto& blockers = job_.record.blockers;
    const bool cleared = task_ ? job_.cleared.contains(*task_) : !job_.cleared.empty();
    if (!is_blocked(job_) && (blockers.empty() || cleared || held)) return;
    std::string message = "waiting for " + awaited(state_, blockers.front());
    if (blockers.size() > 1) {
      message += fmt::format(", {} {} more", job_.terms.any_dependency ? "or one of" : "and",
                             blockers.size() - 1);
    }
    add(Reason::dependency, std::move(message));
    for (std::size_t i = 1; i < std::min(blockers.size(), kMostListed); ++i) {
      why_.details.push_back("waiting for " + awaited(state_, blockers[i]));
    }
  }

  const SiteState& state_;
  const Job& job_;
  std::optional<TaskIndex> task_;
  Explanation why_;
};

}  // namespace

Explanation explain_wait(const SiteState& state, const Job& job, std::optional<TaskIndex> task,
                         Instant now) {
  if (job.is_workflow()) {
    const Standing& standing = job.record.standing;
    return {
        .id = {job.id()},
        .state = standing.state,
        .reason = standing.state == State::held ? Reason::held : Reason::dependency,
        .message = standing.message,
        .details = {fmt::format("`sheaf show {}` says what each step waits for", raw(job.id()))}};
  }
  return Explainer(state, job, task).run(now);
}

void add_conditions(Explanation& why, const SiteState& state, const Job& job, Instant now) {
  if (state.hosts.empty() || why.reason == Reason::peer || job.is_workflow()) return;
  const sched::Profile profile = job.profile(state.policy());
  const sched::Sieve sieve(profile, state.hosts, now);
  const bool wants_node = why.reason == Reason::resources || why.reason == Reason::priority ||
                          why.reason == Reason::no_node || why.reason == Reason::node_down ||
                          why.reason == Reason::owner;
  if (!wants_node) {
    if (job.terms.request.portable && has_peer_for(state, job.terms, {})) return;
    const std::string obstacle = sieve.obstacle();
    if (obstacle.empty()) return;
    why.details.push_back("also " + obstacle);
  }
  why.conditions = sieve.conditions();
  why.suggestions = sched::suggestions(sieve);
}

std::optional<std::string> remark_on(const SiteState& state, const AttemptRecord& attempt) {
  const sched::Host* host = attempt.passage ? nullptr : &state.hosts.at(attempt.lead);
  std::vector<std::string> remarks;
  if (attempt.fate == Fate::preempt) {
    remarks.push_back("being requeued " + attempt.stopped_by);
  } else if (attempt.blame && attempt.fate == Fate::outcome) {
    remarks.push_back("being stopped: " + attempt.blame->message);
  } else if (const auto awaited = awaited_by(state, attempt)) {
    remarks.push_back(*awaited);
  } else if (attempt.orders.stop) {
    remarks.push_back(fmt::format("being {} by {}",
                                  attempt.fate == Fate::requeue ? "requeued" : "cancelled",
                                  attempt.stopped_by));
  } else if (!attempt.frozen.empty()) {
    remarks.push_back("frozen: " + attempt.frozen);
  } else if (state.notices.contains(attempt.id)) {
    remarks.emplace_back("it has had notice to make room, and is requeued when its grace is over");
  } else if (attempt.yielded_to) {
    remarks.push_back(fmt::format("suspended to make room for job {}, until its CPUs are free",
                                  raw(*attempt.yielded_to)));
  }
  if (attempt.lodging && host != nullptr && !host->health.fault.empty()) {
    remarks.push_back(
        fmt::format("engine {} does not answer: {}", attempt.engine, host->health.fault));
  }
  if (attempt.passage && !attempt.paused &&
      state.grid.peers.at(attempt.lead).restrained.contains(attempt.id)) {
    remarks.push_back(
        fmt::format("site {} has suspended it, and only that site can resume it", attempt.site));
  }
  if (!state.reaches(attempt)) {
    remarks.push_back((host != nullptr ? trouble_with(*host) : silence_of(state, attempt)) +
                      ", so this is its last known state");
  }
  if (remarks.empty()) return {};
  return join(remarks, "; ");
}

std::optional<std::string> outlook_for(const SiteState& state, const AttemptRecord& attempt,
                                       Instant now) {
  if (state.reaches(attempt)) return {};
  const Job& job = state.jobs.at(attempt.job);
  const std::string ref = job.ref(attempt.task).text();
  const bool cancelled = attempt.fate == Fate::cancel;
  if (attempt.passage) {
    return fmt::format(
        "it carries on there, and its result comes when the site is back; an "
        "administrator's `sheaf {} --force {}` does not wait",
        cancelled ? "cancel" : "requeue", ref);
  }
  if (const auto deadline = deadline_of(state, attempt)) {
    return fmt::format("it {} if the node is not back within {}", cancelled ? "ends" : "runs again",
                       time_until(*deadline, now));
  }
  const char* const because = attempt.orders.suspend ? "it is suspended"
                              : job.terms.requeue || attempt.orders.stop
                                  ? "it may still be writing its files"
                                  : "of --no-requeue";
  return fmt::format("it waits for the node because {}; `sheaf {} --force {}` does not", because,
                     cancelled ? "cancel" : "requeue", ref);
}

}  // namespace sheaf::core
