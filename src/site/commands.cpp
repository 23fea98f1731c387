#include "site/commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/enum.h"
#include "core/admission.h"
#include "core/allocation_views.h"
#include "core/reserved_jobs.h"
#include "site/letters.h"
#include "site/reasons.h"
#include "site/stories.h"

namespace sheaf::site {

std::vector<Route> Commands::routes() {
  const std::vector user{Role::user};
  std::vector<Route> all{
      {"POST",
       "/v1/site/wind-down",
       {Role::administrator},
       std::bind_front(&Commands::wind_down, this)},
      {"POST", "/v1/jobs", user, std::bind_front(&Commands::submit, this)},
      {"POST", "/v1/batches", user, std::bind_front(&Commands::submit_batch, this)},
      {"POST", "/v1/workflows", user, std::bind_front(&Commands::submit_workflow, this)}};
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Action>>([&](auto action) {
    all.push_back({"POST", fmt::format("/v1/jobs/{{id}}/{}", action.name), user,
                   [this, action](const Call& call) { return control(call, action.value); }});
  });
  return all;
}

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

Result<void> Commands::recall_dependencies(const Terms& terms, core::History& history) {
  for (const Dependency& dependency : terms.dependencies) {
    const JobId job = dependency.on.job;
    if (driver_.state().find(job) == nullptr) SHEAF_TRY(recall(job, history));
  }
  return {};
}

Result<void> Commands::resolve_dependencies(Terms& terms, core::History& history) {
  for (Dependency& dependency : terms.dependencies)
    dependency.on = SHEAF_TRY(resolve(dependency.on));
  return recall_dependencies(terms, history);
}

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
       change = std::move(change)](const Result<Storage::Secured>& secured) {
        if (!secured && secured.error().code == ErrorCode::not_found) {
          return call.refuse({ErrorCode::conflict, "the job's inputs are not at the site", hint,
                              std::string(kInputsField)});
        }
        const Result<void> done = secured.and_then(change);
        if (!done) return call.refuse(done.error());
        driver_.keep_until_stored(secured);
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
                driver_.keep_until_stored(envelope);
              });
}

Result<core::History> Commands::history_for(const Actor& actor, Terms& terms) {
  core::History history;
  SHEAF_TRY(resolve_dependencies(terms, history));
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
  add_group(receipt.job, job, driver_.state().policy());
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
    add_reason(receipt.job, driver_.state(), site_);
    call.answer(stored.map([&] { return std::move(receipt); }));
  });
}

}  // namespace sheaf::site
