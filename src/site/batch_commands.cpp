// A batch goes in by slices, so that other callers get their turns, and so that the loop admits one
// slice while the writer stores the last.
#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "model/batch.h"
#include "site/commands.h"

namespace sheaf::site {
namespace {

constexpr std::size_t kJobsOfASlice = 500;
constexpr std::size_t kMostWarnings = 16;

Result<void> check_size(const Batch& batch) {
  const Submission& common = batch.common;
  if (batch.jobs.empty() || std::ssize(batch.jobs) > kMaxBatchJobs)
    return invalid(fmt::format("a batch has from 1 to {} jobs", kMaxBatchJobs));
  if (common.dry_run || !common.rows.empty() || !common.program.envelope.empty() ||
      common.terms.request.interactive)
    return invalid("a batch cannot have dry runs, sweeps, or sealed or interactive jobs");
  const std::size_t each =
      to_sparse_json(common.terms).size() + to_sparse_json(common.program).size();
  if (static_cast<std::int64_t>(each * batch.jobs.size()) <= kMaxBatchBytes) return {};
  return invalid(
      fmt::format("the batch's jobs come to more than {} together", bytes_in_words(kMaxBatchBytes)),
      "send fewer at a time");
}

}  // namespace

struct Commands::Intake {
  Call call;
  std::shared_ptr<Submission> common;
  std::vector<Variation> jobs;
  Submission bare;  // The common one, with next to nothing for a script and an environment.
  Storage::Secured inputs;
  std::string scoped_key;
  std::size_t next = 0;
  std::size_t settled = 0;
  BatchReceipt receipt;

  [[nodiscard]] std::string key_of(std::size_t place) const {
    // No caller's key can have a NUL.
    return common->key.empty() ? "" : common->key + '\0' + std::to_string(place);
  }
};

Result<void> Commands::submit_batch(const Call& call) {
  Batch batch = SHEAF_TRY(call.body<Batch>());
  SHEAF_TRY(check_size(batch));
  SHEAF_TRY(vet(call, batch.common));
  const auto intake = std::make_shared<Intake>(
      Intake{call, std::make_shared<Submission>(std::move(batch.common)), std::move(batch.jobs)});
  const std::optional<Luggage>& luggage = intake->common->program.luggage;
  if (!luggage) return begin_batch(intake);
  with_inputs(call, call.actor.user, luggage->inputs, "send them first",
              [this, intake](const Storage::Secured& inputs) {
                intake->inputs = inputs;
                return begin_batch(intake);
              });
  return {};
}

Result<void> Commands::begin_batch(const std::shared_ptr<Intake>& intake) {
  const Submission& common = *intake->common;
  intake->scoped_key = store::scoped_key(intake->call.actor.user, intake->key_of(0)).value_or("");
  if (!intake->scoped_key.empty() && !open_batches_.insert(intake->scoped_key).second) {
    return fail(ErrorCode::conflict, "a batch with this key is still being taken in",
                "send it again in a moment");
  }
  intake->bare = {.terms = common.terms,
                  .program = common.program,
                  .script = common.script.substr(0, 1),
                  .common = intake->common};
  intake->receipt.jobs.resize(intake->jobs.size());
  take_slice(intake);
  return {};
}

Result<JobId> Commands::take_job(Intake& intake, std::size_t place, core::Submit& input) {
  Variation& own = intake.jobs[place];
  const auto job = std::make_shared<Submission>(intake.bare);
  if (own.name) job->terms.name = *std::move(own.name);
  if (own.arguments) job->program.arguments = *std::move(own.arguments);
  if (own.request) job->terms.request = *std::move(own.request);
  if (job->terms.request.interactive) return invalid("a batch cannot have interactive jobs");
  SHEAF_TRY(vet(intake.call, *job));
  job->key = intake.key_of(place);
  if (job->program.luggage)
    job->terms.request.inputs_mib = to_mib(intake.inputs.largest_part_bytes);
  input.submission = job;
  const core::Reply reply = SHEAF_TRY(driver_.apply(input));
  std::vector<Error>& warnings = intake.receipt.warnings;
  for (const Error& warning : reply.warnings) {
    if (warnings.size() < kMostWarnings &&
        std::ranges::count(warnings, warning.message, &Error::message) == 0)
      warnings.push_back(warning);
  }
  return reply.job;
}

void Commands::take_slice(const std::shared_ptr<Intake>& intake) {
  const std::size_t first = intake->next;
  const std::size_t end = intake->next = std::min(first + kJobsOfASlice, intake->jobs.size());
  if (first == end) return;
  const Actor& actor = intake->call.actor;
  std::vector<BatchEntry>& entries = intake->receipt.jobs;
  std::vector<std::size_t> fresh;
  const Result<void> looked = archive_.read([&](store::Reader& reader) -> Result<void> {
    for (std::size_t place = first; place < end; ++place) {
      const std::optional<JobId> earlier = reader.job_with_key(actor.user, intake->key_of(place));
      if (earlier) {
        entries[place].id = TaskRef{*earlier};
      } else {
        fresh.push_back(place);
      }
    }
    return {};
  });
  Result<core::History> history =
      looked.and_then([&] { return history_for(actor, intake->bare.terms); });
  core::Submit input{.actor = actor, .history = history.value_or(core::History{})};
  for (std::size_t place = first; place < end; ++place) {
    if (entries[place].id) continue;
    const Result<JobId> job = history ? take_job(*intake, place, input) : fail(history.error());
    entries[place] = job ? BatchEntry{TaskRef{*job}} : BatchEntry{.error = job.error()};
  }
  driver_.when_stored([this, intake, fresh, count = end - first](const Result<void>& stored) {
    if (!stored) {
      for (const std::size_t place : fresh) intake->receipt.jobs[place] = {.error = stored.error()};
    }
    intake->settled += count;
    if (intake->settled < intake->jobs.size())
      return loop_.post([this, intake] { take_slice(intake); });
    open_batches_.erase(intake->scoped_key);
    intake->call.answer<BatchReceipt>(std::move(intake->receipt));
  });
  // The flush that this has asked for goes first.
  if (first == 0) loop_.post([this, intake] { take_slice(intake); });
}

}  // namespace sheaf::site
