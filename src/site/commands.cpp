#include "site/commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/enum.h"
#include "base/text.h"
#include "core/admission.h"
#include "core/allocation_views.h"
#include "core/reserved_jobs.h"
#include "site/letters.h"

namespace sheaf::site {

Result<TaskRef> Commands::resolve(const TaskRef& ref) {
  if (driver_.state().find(ref.job) != nullptr) return ref;
  return archive_.read(
      [&](store::Reader& reader) -> Result<TaskRef> { return reader.resolve(ref).value_or(ref); });
}

// A job leaves memory only after its last change is committed, so the store is never behind it.
Result<void> Commands::recall(JobId job, core::History& history) {
  const auto is_it = [job](const StoredJob& stored) { return stored.record.id == job; };
  if (std::ranges::any_of(history, is_it)) return {};
  return archive_.read([&](store::Reader& reader) -> Result<void> {
    if (reader.resolve({job}) == TaskRef{job}) history.push_back(reader.whole_job(job));
    return {};
  });
}

Result<void> Commands::recall_parents(const Terms& terms, core::History& history) {
  for (const Dependency& dependency : terms.dependencies) {
    const JobId parent = dependency.on.job;
    if (driver_.state().find(parent) == nullptr) SHEAF_TRY(recall(parent, history));
  }
  return {};
}

// Gives true if the key has been seen, in which case the call is dealt with.
Result<bool> Commands::answer_repeat(const Call& call, const std::string& key,
                                     Result<void> (Commands::*again)(const Call&)) {
  const auto scoped = store::scoped_key(call.actor.user, key);
  if (!scoped) return false;
  if (unstored_keys_.contains(*scoped)) {
    driver_.when_stored([this, call, again](const Result<void>& /*stored*/) {
      if (const auto done = (this->*again)(call); !done) call.refuse(done.error());
    });
    return true;
  }
  const auto earlier = SHEAF_TRY(archive_.read([&](store::Reader& reader) {
    return Result<std::optional<JobId>>(reader.job_with_key(call.actor.user, key));
  }));
  if (!earlier) return false;
  SHEAF_TRY(claim_child(call, *earlier));
  driver_.when_stored([this, call, job = *earlier](const Result<void>& stored) {
    if (!stored && call.job) return call.refuse(stored.error());
    call.answer(archive_.read([&](store::Reader& reader) -> Result<Receipt> {
      return Receipt{SHEAF_TRY(Storyteller(reader, call.actor, site_).detail({job}))};
    }));
  });
  return true;
}

void Commands::with_inputs(const Call& call, const User& owner, const Digest& inputs,
                           std::string hint,
                           std::function<Result<void>(const Storage::Secured&)> change) {
  storage_.secure(
      owner, inputs,
      [this, call, hint = std::move(hint),
       change = std::move(change)](const Result<Storage::Secured>& visit) {
        if (!visit && visit.error().code == ErrorCode::not_found) {
          return call.refuse({ErrorCode::conflict, "the job's inputs are not at the site", hint,
                              std::string(kInputsField)});
        }
        const Result<void> done = visit.and_then(change);
        if (!done) return call.refuse(done.error());
        driver_.when_stored([visit](const Result<void>& /*stored*/) {});
      });
}

Result<void> Commands::submit(const Call& call) {
  return submit_job(call, SHEAF_TRY(call.body<Submission>()));
}

Result<void> Commands::vet(const Call& call, Submission& submission) {
  SHEAF_TRY(bind_to_parent(call, submission));
  submission.key = key_for(call, submission.key);
  if (!submission.program.is_closed()) note_needs(submission.terms.request, submission.program);
  submission.terms.peer.clear();
  submission.terms.step.reset();
  submission.program.origin.reset();
  SHEAF_TRY(check(submission));
  const std::vector<std::string>& readers = submission.terms.request.sites.sealed_to;
  if (readers.empty() ? !submission.program.envelope.empty() : !submission.program.is_closed()) {
    return invalid("a job comes in an envelope if it is sealed to some sites, and only then");
  }
  submission.terms.groups = call.actor.groups;
  submission.terms.request.inputs_mib = 0;
  return {};
}

Result<void> Commands::submit_job(const Call& call, Submission job) {
  const auto submission = std::make_shared<Submission>(std::move(job));
  SHEAF_TRY(vet(call, *submission));
  const std::optional<Luggage>& luggage = submission->program.luggage;
  if (!luggage || submission->dry_run) return enqueue(call, submission);
  with_inputs(call, call.actor.user, luggage->inputs, "send them first",
              [this, call, submission](const Storage::Secured& inputs) -> Result<void> {
                Request& request = submission->terms.request;
                request.inputs_mib = to_mib(inputs.largest_part_bytes);
                if (!lists(request.sites.sealed_to, site_)) return enqueue(call, submission);
                open_and_enqueue(call, *submission, inputs);
                return {};
              });
  return {};
}

void Commands::open_and_enqueue(const Call& call, const Submission& outside,
                                const Storage::Secured& envelope) {
  seals_.open(call.actor.user, outside, nullptr,
              [this, call, envelope](const Seals::Opened& opened) {
                const Result<void> queued =
                    opened.and_then(std::bind_front(&Commands::enqueue, this, call));
                if (!queued) call.refuse(queued.error());
                driver_.when_stored([envelope](const Result<void>& /*stored*/) {});
              });
}

Result<core::History> Commands::history_for(const Actor& actor, Terms& terms) {
  core::History history;
  for (Dependency& dependency : terms.dependencies)
    dependency.on = SHEAF_TRY(resolve(dependency.on));
  SHEAF_TRY(recall_parents(terms, history));
  for (const JobId job : core::forerunners(driver_.state(), actor, terms.reservation)) {
    if (driver_.state().find(job) == nullptr) SHEAF_TRY(recall(job, history));
  }
  return history;
}

Result<void> Commands::enqueue(const Call& call, const std::shared_ptr<Submission>& submission) {
  if (!submission->dry_run && SHEAF_TRY(answer_repeat(call, submission->key, &Commands::submit)))
    return {};

  core::History history = SHEAF_TRY(history_for(call.actor, submission->terms));
  const core::Submit input{call.actor, submission, std::move(history)};
  const core::Reply reply = SHEAF_TRY(driver_.apply(input));

  const core::Job* queued = driver_.state().find(reply.job);
  const StoredJob job = queued != nullptr
                            ? StoredJob{queued->record, queued->terms}
                            : core::new_job(call.actor.user, *reply.terms, wall_clock());
  Receipt receipt{detail_of(view_of(job, site_), job.terms, submission->program), reply.warnings};
  queries_.add_group(receipt.job, job);
  if (const auto& mail = job.terms.mail; mail && mail->is_wanted()) {
    for (const auto& address : mail_destinations(notify_, call.actor.user, mail->to)) {
      if (address) continue;
      receipt.warnings.push_back(
          {.message = "no mail will be sent: " + address.error().message, .field = "mail"});
    }
  }
  if (submission->dry_run) {
    if (auto lack = core::shortfall_of(driver_.state(), job.terms))
      receipt.warnings.push_back({.message = "it would wait, since " + *lack, .field = "time"});
    call.answer<Receipt>(std::move(receipt));
    return {};
  }
  acknowledge(call, submission->key, std::move(receipt));
  return {};
}

void Commands::acknowledge(const Call& call, const std::string& key, Receipt receipt) {
  const std::string scoped = store::scoped_key(call.actor.user, key).value_or("");
  unstored_keys_.insert(scoped);
  const std::pair child(call.job.value_or(Parentage{}).job, receipt.job.id.job);
  if (call.job) unstored_children_.insert(child);
  driver_.when_stored([this, call, scoped, child,
                       receipt = std::move(receipt)](const Result<void>& stored) mutable {
    unstored_keys_.erase(scoped);
    unstored_children_.erase(child);
    queries_.add_reason(receipt.job);
    call.answer(stored.map([&] { return std::move(receipt); }));
  });
}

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
    SHEAF_TRY(recall_parents(job.terms, input.history));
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
