// control_commands.cpp: the part of Commands that cancels, holds, requeues and amends jobs.
#include <fmt/core.h>

#include <algorithm>

#include "base/enum.h"
#include "base/text.h"
#include "site/briefing.h"
#include "site/commands.h"

namespace sheaf::site {

Result<void> Commands::control(const Call& call, Action action) {
  if (action != Action::requeue) return carry_out(call, action);
  const Briefing briefing = SHEAF_TRY(archive_.read([&](store::Reader& reader) -> Result<Briefing> {
    Briefing found{reader.resolve(call.ref) ? reader.job(call.ref.job) : StoredJob{}};
    if (found.job.terms.request.portable) found.program = reader.program(call.ref.job);
    return found;
  }));
  const User& owner = briefing.job.record.user;
  if (!briefing.program.luggage || !call.actor.may_touch(owner)) return carry_out(call, action);
  with_inputs(call, owner, briefing.program.luggage->inputs,
              "it no longer keeps them, so submit the job again",
              [this, call, action](const auto& /*inputs*/) { return carry_out(call, action); });
  return {};
}

Result<core::Reply> Commands::apply(const Call& call, core::Control input) {
  const Action action = input.action;
  const JobId id = input.target.job;
  const core::Job* live = driver_.state().find(id);
  if (live == nullptr || action == Action::requeue) SHEAF_TRY(recall(id, input.history));
  const User owner = live != nullptr         ? live->record.user
                     : input.history.empty() ? call.actor.user
                                             : input.history.front().record.user;
  if (action == Action::requeue && (live != nullptr || !input.history.empty())) {
    const StoredJob job =
        live != nullptr ? StoredJob{live->record, live->terms} : input.history.front();
    SHEAF_TRY(recall_dependencies(job.terms, input.history));
    SHEAF_TRY(recall_workflow(job, input.history));
    // The commit that is under way may be deleting it.
    const auto is_expired = [before = wall_clock() - keep_jobs_](const StoredJob& it) {
      return it.record.end_time && *it.record.end_time < before;
    };
    const JobId head =
        job.terms.step ? job.terms.step->workflow : job.terms.parent.value_or(Parentage{}).job;
    const auto is_kept_head = [&](const StoredJob& it) {
      return it.record.id == head && !is_expired(it);
    };
    if (is_expired(job) && !driver_.state().jobs.contains(head) &&
        std::ranges::none_of(input.history, is_kept_head))
      return fail(ErrorCode::not_found, fmt::format("job {} is no longer kept", raw(id)),
                  "submit it again");
  }
  core::Reply reply = SHEAF_TRY(driver_.apply(input));
  if (!owner.is(call.actor.user)) {
    call.audit(fmt::format("job.{}", name_of(action)), input.target.text(),
               fmt::format("{} of {}", counted(reply.tasks, "task"), owner.name));
  }
  return reply;
}

Result<void> Commands::carry_out(const Call& call, Action action) {
  const auto options = SHEAF_TRY(call.body<ControlOptions>());
  const core::Reply reply =
      SHEAF_TRY(apply_to_family(call, {call.actor, action, call.ref, options}));
  ControlReceipt receipt{.id = call.ref, .action = action, .tasks = reply.tasks};
  receipt.state = reply.state;
  for (const Error& warning : reply.warnings) receipt.notes.push_back(warning.message);
  driver_.when_stored([call, receipt](const Result<void>& stored) {
    call.answer(stored.map([&] { return receipt; }));
  });
  return {};
}

Result<void> Commands::wind_down(const Call& call) {
  SHEAF_TRY(driver_.apply(core::WindDown{call.actor}));
  call.audit("site.stop", site_, "cancelling the jobs that run");
  std::vector<TaskRef> ending;
  for (const JobId job : driver_.state().active_jobs()) ending.push_back({job});
  driver_.when_stored([call, ending](const Result<void>& stored) {
    call.answer(stored.map([&] { return ending; }));
  });
  return {};
}

}  // namespace sheaf::site
