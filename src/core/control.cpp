#include "core/control.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/enum.h"
#include "base/text.h"
#include "core/admission.h"
#include "core/amendment.h"
#include "core/attempts.h"
#include "core/dependencies.h"
#include "core/grid_views.h"
#include "core/outcomes.h"
#include "core/revival.h"
#include "core/wishes.h"
#include "core/workflows.h"

namespace sheaf::core {
namespace {

constexpr std::size_t kMostSignals = 100;

// One action on one job. Each member makes all its checks before its first change.
class Controller {
 public:
  Controller(Turn& turn, const Control& input, const Job& job)
      : turn_(turn),
        input_(input),
        job_(job),
        scope_(input.target.task ? IndexSet(*input.target.task) : job.all_tasks()),
        reply_{.job = job.id()} {
    if (input.options.states.empty()) return;
    IndexSet chosen;
    for (const State state : input.options.states) chosen.insert(tasks({state}));
    narrowed_ = chosen != scope_;
    scope_ = std::move(chosen);
  }

  Result<Reply> run() {
    const Request before = job_.terms.request;
    if (!scope_.empty()) SHEAF_TRY(act());
    turn_.settle();
    const Job& job = *turn_.find(job_.id());
    reply_.state = state_in(job);
    if (job.terms.request != before) {
      for (const Error& warning :
           warnings_about(turn_, job.profile(turn_.state.policy()), job.terms))
        note(warning.message);
    }
    return reply_;
  }

 private:
  Result<void> act() {
    const bool changes_terms = input_.action == Action::requeue || input_.action == Action::update;
    if (job_.is_visitor() && changes_terms && !input_.from_home) {
      return fail(
          ErrorCode::conflict,
          fmt::format("{} has come from site {}, which decides that", name(), job_.terms.peer),
          "`sheaf cancel` sends it back");
    }
    SHEAF_TRY(check_pinning(turn_.state.policy(), input_.actor,
                            input_.options.amendment.sites.value_or(std::vector<std::string>())));
    switch (input_.action) {
      case Action::cancel:
        return cancel();
      case Action::hold:
        return hold();
      case Action::release:
        return release();
      case Action::suspend:
        return freeze(true);
      case Action::resume:
        return freeze(false);
      case Action::requeue:
        return requeue();
      case Action::signal:
        return signal();
      case Action::update:
        break;
    }
    return update();
  }

  Result<void> cancel() {
    if (state() == State::cancelled) return {};
    if (has_ended(state())) return wrong_state();
    // A task in an engine's queue may have started this instant, so it is stopped as if it had.
    IndexSet active = job_.active_among(scope_);
    active.insert(job_.queued.intersection(scope_));
    IndexSet waiting = tasks({State::pending, State::held});
    waiting.erase(active);
    Job& job = live();
    if (whole()) job.record.cancelled = true;
    if (!active.empty() || (job.is_array() && !whole())) log("stopping", {});
    turn_.move_tasks(job, waiting,
                     {.state = State::cancelled,
                      .reason = Reason::cancelled,
                      .message = "cancelled by " + input_.actor.user.name});
    stop(active, Fate::cancel);
    reply_.tasks = waiting.size() + active.size();
    return {};
  }

  Result<void> hold() {
    if (tasks({State::pending, State::held}).empty()) {
      return wrong_state(is_active(state()) ? "`sheaf suspend` pauses a running job" : "");
    }
    const IndexSet pending = tasks({State::pending});
    Job& job = live();
    if (whole()) job.record.held = std::max(job.record.held, rank());
    note_restraint(rank() == Restraint::admin ? tasks({State::pending, State::held}) : pending);
    turn_.move_tasks(job, pending, {.state = State::held});
    log("held", pending);
    return {};
  }

  Result<void> release() {
    const IndexSet held = tasks({State::held});
    if (has_ended(state())) return wrong_state();
    SHEAF_TRY(may_lift(job_.record.held, State::held));
    Job& job = live();
    if (whole()) job.record.held = Restraint::none;
    if (whole()) job.record.in_doubt = false;
    if (job.tasks(State::pending).empty() && !held.empty()) job.record.freed_time = turn_.now;
    turn_.move_tasks(job, held, {.state = State::pending});
    // An array is released task by task when its held ones are selected.
    if (job.record.in_doubt && job.record.held == Restraint::owner && !held.empty() &&
        job.tasks(State::held).empty()) {
      job.record.held = Restraint::none;
      job.record.in_doubt = false;
    }
    if (!held.empty()) log("released", held);
    return {};
  }

  Result<void> freeze(bool on) {
    const bool restrained = whole() && job_.record.suspended != Restraint::none;
    if (job_.active_among(scope_).empty() && !restrained) {
      return wrong_state(is_waiting(state()) ? "a waiting job is kept back with `sheaf hold`, and "
                                               "let go with `sheaf release`"
                                             : "");
    }
    if (!on) SHEAF_TRY(may_lift(job_.record.suspended, State::suspended));
    Job& job = live();
    if (whole()) job.record.suspended = on ? std::max(job.record.suspended, rank()) : Restraint{};
    IndexSet changed;
    IndexSet staging;
    job.active_among(scope_).for_each([&](TaskIndex task) {
      AttemptRecord& attempt = current_attempt(turn_, job, task);
      const auto engine = turn_.state.engines.find(attempt.lead);
      if (engine != turn_.state.engines.end() && !traits_of(engine->second.terms.kind).suspends)
        return note("its engine cannot suspend what it runs");
      if (!on && attempt.yielded_to) {
        note("what has been suspended to make room goes on only when its CPUs are free");
      }
      if (!on && !attempt.frozen.empty())
        note("what a node's owner has frozen goes on only when the owner has left");
      if (attempt.orders.stop || std::exchange(attempt.paused, on) == on) return;
      steer(turn_, attempt,
            {.time_limit = attempt.orders.time_limit, .suspend = on || attempt.yielded_to});
      if (!on && attempt.is_suspended()) return;
      note_if_down(attempt, "this takes effect when it returns");
      (state_of(attempt) == State::staging ? staging : changed).insert(task);
    });
    if (on) note_restraint(rank() == Restraint::admin ? job.active_among(scope_) : changed);
    turn_.move_tasks(job, changed, {.state = on ? State::suspended : State::running});
    turn_.move_tasks(job, staging, {.state = State::staging});
    changed.insert(staging);
    if (!changed.empty()) log(on ? "suspended" : "resumed", changed);
    return {};
  }

  Result<void> signal() {
    const WarningSignal& signal = input_.options.signal;
    if (signal.number < 1 || signal.number >= NSIG) return invalid("say which signal to send");
    const IndexSet running = tasks({State::running});
    if (running.empty()) return wrong_state();
    IndexSet reached;
    running.for_each([&](TaskIndex task) {
      AttemptRecord& attempt = current_attempt(turn_, live(), task);
      if (attempt.orders.signals.size() >= kMostSignals) return;
      Orders orders = attempt.orders;
      orders.signals.push_back(signal);
      steer(turn_, attempt, orders);
      note_if_down(attempt, "this takes effect when it returns");
      reached.insert(task);
    });
    if (reached.empty()) {
      return fail(ErrorCode::conflict, fmt::format("{} has had the {} signals that one attempt can",
                                                   name(), kMostSignals));
    }
    log("signalled", reached);
    return {};
  }

  Result<void> requeue() {
    const Rerun rerun = input_.options.rerun;
    const bool by_name = input_.target.task || !job_.is_array() || !input_.options.states.empty();
    IndexSet ended = tasks({State::failed});
    IndexSet active;
    if (rerun != Rerun::failed) {
      ended.insert(tasks({State::cancelled}));
      active = job_.active_among(scope_);
      if (input_.options.force) active.insert(stranded());
      if (by_name || rerun == Rerun::all) ended.insert(tasks({State::completed}));
    }
    SHEAF_TRY(may_rerun(ended.size() + active.size()));
    const Terms terms =
        SHEAF_TRY(amend(turn_, job_, input_.options.amendment).and_then([&](const Terms& amended) {
          return readmit(turn_, job_, amended, ended.size());
        }));

    Job& job = revive(turn_, input_.history, job_.id(), ended);
    if (whole() && rerun != Rerun::failed) job.record.suspended = Restraint::none;
    if (input_.options.amendment != Amendment{} || terms.queue != job.terms.queue) {
      change_terms(turn_, job, terms, input_.actor);
    }
    job.record.cancelled = false;
    reopen_step(turn_, input_.history, job);
    // What it depends on may be running again too, and it must not start on the old results.
    std::vector<Dependency> blockers = job.terms.dependencies;
    std::erase_if(blockers, [&](const Dependency& dependency) {
      return input_.options.force && job.record.attempts > 0 &&
             dependency.kind != DependencyKind::aftercorr;
    });
    // One that is no longer kept cannot run again, and has let this job start before.
    const auto forgotten = std::erase_if(blockers, [&](const Dependency& dependency) {
      return job.record.attempts > 0 && dependency.kind != DependencyKind::singleton &&
             turn_.find(dependency.on.job) == nullptr;
    });
    if (forgotten > 0 && job.terms.any_dependency) blockers.clear();
    set_blockers(turn_.state, job, std::move(blockers));
    job.cleared = {};
    if (!ended.empty()) {
      log("requeued", ended);
      job.record.end_time.reset();
      if (job.tasks(State::pending).empty()) job.record.freed_time = turn_.now;
    }
    turn_.send_back(job, ended);
    stop(active, Fate::requeue);
    reconsider(turn_, job, job.all_tasks());
    reply_.tasks = ended.size() + active.size();

    const std::int64_t blocked = job.among(ended, {State::cancelled}).size();
    if (blocked > 0) {
      note(fmt::format(
          "{} cancelled again, because a dependency still cannot be met; requeue the "
          "job that it waits for first",
          job.is_array() ? counted(blocked, "task") + " of " + name() : name() + " was"));
    }
    return {};
  }

  // Those that wait at a peer that cannot be reached.
  [[nodiscard]] IndexSet stranded() const {
    IndexSet found;
    job_.queued.intersection(scope_).for_each([&](TaskIndex task) {
      const AttemptRecord& attempt = current_attempt(turn_, job_, task);
      if (attempt.passage && !turn_.state.reaches(attempt)) found.insert(task);
    });
    return found;
  }

  [[nodiscard]] Result<void> may_rerun(std::int64_t count) const {
    if (job_.record.standing.reason == Reason::damaged_record) {
      return fail(ErrorCode::conflict, name() + " has a damaged record", "submit it again");
    }
    if (count == 0 && input_.options.rerun == Rerun::failed) {
      return fail(ErrorCode::conflict, fmt::format("nothing in {} has failed", name()));
    }
    if (count == 0) {
      return wrong_state(job_.tasks(State::completed).empty() ? ""
                                                              : "--all reruns completed tasks too");
    }
    if (!job_.terms.requeue && job_.record.attempts > 0 && !input_.options.force) {
      return fail(ErrorCode::conflict, name() + " was submitted with --no-requeue",
                  "--force runs it again all the same");
    }
    return may_lift(job_.record.suspended, State::suspended);
  }

  Result<void> update() {
    if (input_.target.task) {
      return invalid("the tasks of an array share one request",
                     fmt::format("update the whole job, {}", raw(job_.id())));
    }
    if (job_.ended()) return wrong_state("`sheaf requeue` takes the same options");
    reply_.tasks = SHEAF_TRY(update_job(turn_, job_, input_.options.amendment, input_.actor));
    return {};
  }

  void stop(const IndexSet& active, Fate fate) {
    active.for_each([&](TaskIndex task) {
      AttemptRecord& attempt = current_attempt(turn_, live(), task);
      stop_attempt(turn_, attempt, fate, input_.actor.user.name);
      if (may_abandon(attempt, fate)) {
        abandon_attempt(turn_, attempt);
      } else {
        note_if_down(attempt,
                     fmt::format("the job stops when it returns; {}--force does not wait for that",
                                 attempt.passage ? "an administrator's " : ""));
      }
    });
  }

  [[nodiscard]] bool may_abandon(const AttemptRecord& attempt, Fate fate) const {
    const SiteState& state = turn_.state;
    if (attempt.passage) {
      return input_.actor.admin && (input_.options.force || state.stopping) &&
             !state.reaches(attempt);
    }
    // An engine's attempt is reached through the spool, which may be out of order at any time.
    const bool may_be_cut_off =
        attempt.lodging &&
        (fate == Fate::cancel || !state.hosts.at(attempt.lead).health.fault.empty());
    return input_.options.force && (!state.reaches(attempt) || may_be_cut_off);
  }

  // It counts only while the tasks stay held or suspended, so lifting need not undo it.
  void note_restraint(const IndexSet& restrained) {
    IndexSet& by_admin = live().record.restrained_by_admin;
    rank() == Restraint::admin ? by_admin.insert(restrained) : by_admin.erase(restrained);
  }

  [[nodiscard]] Result<void> may_lift(Restraint of_whole, State restrained) const {
    const bool singly = !tasks({restrained}).intersection(job_.record.restrained_by_admin).empty();
    if (input_.actor.admin || (of_whole != Restraint::admin && !singly)) return {};
    return fail(ErrorCode::forbidden,
                fmt::format("an administrator has {} {}", name_of(restrained), name()));
  }

  [[nodiscard]] tl::unexpected<Error> wrong_state(std::string hint = {}) const {
    return in_wrong_state(input_.action, input_.target, state(), std::move(hint));
  }

  void log(std::string_view kind, const IndexSet& changed) {
    reply_.tasks = changed.size();
    const bool several = !input_.target.task && job_.is_array() && !changed.empty();
    turn_.log(input_.target, kind,
              fmt::format("{}by {}", several ? counted(changed.size(), "task") + ", " : "",
                          input_.actor.user.name));
  }

  void note(const std::string& message) {
    if (std::ranges::count(reply_.warnings, message, &Error::message) > 0) return;
    reply_.warnings.push_back({.message = message});
  }

  void note_if_down(const AttemptRecord& attempt, std::string_view consequence) {
    if (turn_.state.reaches(attempt)) return;
    note(fmt::format("{}, so {}",
                     attempt.passage ? silence_of(turn_.state, attempt)
                                     : "node " + attempt.nodes.at(0) + " is down",
                     consequence));
  }

  Job& live() {
    turn_.touch(job_);
    return turn_.state.jobs.at(job_.id());
  }
  [[nodiscard]] IndexSet tasks(std::initializer_list<State> states) const {
    return job_.among(scope_, states);
  }
  [[nodiscard]] State state() const { return state_in(job_); }
  [[nodiscard]] State state_in(const Job& job) const {
    if (!input_.target.task) return job.record.standing.state;
    return job.state_of(*input_.target.task).value_or(State::pending);
  }
  [[nodiscard]] Restraint rank() const {
    return input_.actor.user.is(job_.record.user) ? Restraint::owner : Restraint::admin;
  }
  [[nodiscard]] bool whole() const { return !input_.target.task && !narrowed_; }
  [[nodiscard]] std::string name() const { return "job " + input_.target.text(); }

  Turn& turn_;
  const Control& input_;
  const Job& job_;  // Perhaps only in the history; live() is the one to change.
  IndexSet scope_;
  bool narrowed_ = false;
  Reply reply_;
};

}  // namespace

Result<Reply> control(Turn& turn, const Control& input) {
  turn.consult(input.history);
  const TaskRef& target = input.target;
  const Job* job = turn.find(target.job);
  if (job == nullptr || (target.task && !(job->is_array() && job->state_of(*target.task)))) {
    return no_such_job(target);
  }
  if (!input.actor.may_touch(job->record.user)) return not_yours(target, job->record.user);
  const bool reruns_step = job->terms.step && input.action == Action::requeue;
  if (job->is_workflow() || reruns_step) return control_workflow(turn, input, *job);
  return control_alone(turn, input, *job);
}

Result<Reply> control_alone(Turn& turn, const Control& input, const Job& job) {
  return Controller(turn, input, job).run();
}

tl::unexpected<Error> in_wrong_state(Action action, const TaskRef& ref, State state,
                                     std::string hint) {
  const char* const verb = state == State::cancelled ? "was" : has_ended(state) ? "has" : "is";
  return fail(
      ErrorCode::conflict,
      fmt::format("cannot {} job {}: it {} {}", name_of(action), ref.text(), verb, name_of(state)),
      std::move(hint));
}

tl::unexpected<Error> no_such_job(const TaskRef& ref) {
  return fail(ErrorCode::not_found, fmt::format("there is no job {}", ref.text()),
              ref.task ? fmt::format("`sheaf jobs {}` lists that job's tasks", raw(ref.job))
                       : "`sheaf jobs --all` lists them");
}

tl::unexpected<Error> not_yours(const TaskRef& ref, const User& owner) {
  return fail(ErrorCode::forbidden, fmt::format("job {} belongs to {}", ref.text(), owner.name));
}

}  // namespace sheaf::core
