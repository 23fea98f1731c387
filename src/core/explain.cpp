#include "core/explain.h"

#include <fmt/core.h>

#include "base/enum.h"
#include "base/text.h"
#include "core/absence.h"
#include "core/dependencies.h"
#include "core/node_views.h"
#include "model/words.h"
#include "sched/advice.h"
#include "sched/matching.h"

namespace sheaf::core {
namespace {

constexpr std::size_t kMostListed = 20;

std::string awaited(const SiteState& state, const Dependency& blocker) {
  std::string text = "job " + blocker.on.text();
  if (const Job* parent = state.find(blocker.on.job); parent != nullptr && !blocker.on.task) {
    text += fmt::format(" ({})", name_of(parent->record.standing.state));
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

// Only the things of which too little is free.
std::string shortage(const sched::Host& host, const Request& request) {
  const Resources need = sched::demand(request, host.spec);
  const Resources free = host.free_for(request);
  Resources wanted;
  Resources left;
  const auto compare = [&](auto part) {
    if (need.*part == 0 || free.*part >= need.*part) return;
    wanted.*part = need.*part;
    left.*part = free.*part;
  };
  compare(&Resources::cpus);
  compare(&Resources::memory_mib);
  compare(&Resources::gpus);
  compare(&Resources::tmp_mib);
  if (wanted == Resources{}) return "it is about to start";
  const std::string has = in_words(left);
  return fmt::format("waiting for {}; node {} has {} free", in_words(wanted), host.spec.name,
                     has.empty() ? "none" : has);
}

std::string holders(const SiteState& state, const sched::Host& host) {
  std::set<JobId> jobs;
  for (const auto& [id, hold] : host.holds()) jobs.insert(state.attempts.at(id).job);
  std::vector<std::string> ids;
  for (const JobId job : jobs) {
    if (ids.size() < kMostListed) ids.push_back(std::to_string(raw(job)));
  }
  return fmt::format("node {} has given {} to {} {}{}", host.spec.name, in_words(host.allocated()),
                     jobs.size() == 1 ? "job" : "jobs", join(ids, ", "),
                     jobs.size() > ids.size() ? " and others" : "");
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
      add(Reason::held, job_.record.held == Restraint::admin
                            ? "held by an administrator"
                            : fmt::format("held until `sheaf release {}`", why_.id.text()));
    }
    if (job_.record.suspended != Restraint::none) {
      add(Reason::suspended, fmt::format("suspended until `sheaf resume {}`", raw(job_.id())));
    }
    add_dependencies(held);
    if (terms.begin && *terms.begin > now) {
      add(Reason::begin_time,
          fmt::format("waiting for its begin time, {} from now",
                      in_words(std::chrono::ceil<Seconds>(*terms.begin - now))));
      if (why_.reason == Reason::begin_time) why_.expected_start_time = terms.begin;
    }
    if (terms.throttle > 0 && job_.active_tasks() >= terms.throttle) {
      add(Reason::throttle,
          fmt::format("the array may run only {} at once", counted(terms.throttle, "task")));
    }
    if (!why_.reason && state_.stopping) add(Reason::site_stopping, "the site is stopping");
    if (!why_.reason) add_verdict();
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

  void add_verdict() {
    const Request& request = job_.terms.request;
    const sched::Shape* shape = state_.backlog.shape_of(job_.id());
    if (shape == nullptr || (!shape->verdict.node && shape->verdict.reason != Reason::no_node)) {
      add(Reason::resources, "it is about to start");
      return;
    }
    const sched::Verdict& verdict = shape->verdict;
    if (!verdict.node) {
      const std::string& obstacle = shape->prospects.obstacle;
      add(Reason::no_node, obstacle.empty() ? "no node matches it at present" : obstacle);
      return;
    }
    const auto found = state_.hosts.find(*verdict.node);
    if (found == state_.hosts.end()) {
      add(Reason::no_node, "the node that it was waiting for has just been removed");
      return;
    }
    const sched::Host& host = found->second;
    const JobId oldest = shape->ready.begin()->first;
    if (verdict.reason == Reason::node_down) {
      add(Reason::node_down, trouble_with(host));
    } else if (verdict.behind) {
      add(Reason::priority,
          fmt::format("what is free on node {} is being kept for job {}, which {}", host.spec.name,
                      raw(*verdict.behind),
                      *verdict.behind < oldest ? "came first" : "the node prefers"));
      why_.details.emplace_back(
          "a job that ends before that one can start may go ahead of it: "
          "`sheaf update` can shorten the time limit");
    } else {
      add(Reason::resources, shortage(host, request));
      if (oldest == job_.id()) why_.expected_start_time = verdict.start;
    }
    if (oldest != job_.id()) {
      why_.details.push_back(fmt::format("job {} asks for the same, and came first", raw(oldest)));
    }
    if (!host.holds().empty()) why_.details.push_back(holders(state_, host));
    if (request.gpus > 0 && !host.health.busy_gpus.empty()) {
      why_.details.push_back(fmt::format("programs outside Sheaf are using GPU {}",
                                         join(host.health.busy_gpus, ", ")));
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
  return Explainer(state, job, task).run(now);
}

void add_conditions(Explanation& why, const SiteState& state, const Job& job, Instant now) {
  if (state.hosts.empty()) return;
  const sched::Profile profile = job.profile();
  const sched::Sieve sieve(profile, state.hosts, now);
  const bool wants_node = why.reason == Reason::resources || why.reason == Reason::priority ||
                          why.reason == Reason::no_node || why.reason == Reason::node_down;
  if (!wants_node) {
    const std::string obstacle = sieve.obstacle();
    if (obstacle.empty()) return;
    why.details.push_back("also " + obstacle);
  }
  why.conditions = sieve.conditions();
  why.suggestions = sched::suggestions(sieve);
}

std::optional<std::string> remark_on(const SiteState& state, const AttemptRecord& attempt) {
  const sched::Host& host = state.hosts.at(attempt.lead);
  std::vector<std::string> remarks;
  if (attempt.orders.stop) {
    remarks.push_back(fmt::format("being {} by {}",
                                  attempt.fate == Fate::requeue ? "requeued" : "cancelled",
                                  attempt.stopped_by));
  }
  if (!host.connected) remarks.push_back(trouble_with(host) + ", so this is its last known state");
  if (remarks.empty()) return {};
  return join(remarks, "; ");
}

std::optional<std::string> outlook_for(const SiteState& state, const AttemptRecord& attempt,
                                       Instant now) {
  if (state.hosts.at(attempt.lead).connected) return {};
  const Job& job = state.jobs.at(attempt.job);
  const std::string ref = job.ref(attempt.task).text();
  const bool cancelled = attempt.fate == Fate::cancel;
  if (const auto deadline = deadline_of(state, attempt)) {
    return fmt::format("it {} if the node is not back within {}", cancelled ? "ends" : "runs again",
                       in_words(std::chrono::ceil<Seconds>(std::max(*deadline, now) - now)));
  }
  const char* const because = attempt.orders.suspend ? "it is suspended"
                              : job.terms.requeue || attempt.orders.stop
                                  ? "it may still be writing its files"
                                  : "of --no-requeue";
  return fmt::format("it waits for the node because {}; `sheaf {} --force {}` does not", because,
                     cancelled ? "cancel" : "requeue", ref);
}

}  // namespace sheaf::core
