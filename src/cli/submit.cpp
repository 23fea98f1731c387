// `sheaf submit`.

#include "cli/submit.h"
#include "base/posix.h"
#include "base/sha256.h"
#include "cli/children.h"
#include "cli/drafting.h"
#include "cli/output.h"
#include "cli/show.h"
#include "cli/transfers.h"
#include "cli/wait.h"
#include "cli/workflow.h"
#include "core/admission.h"
#include "formats/draft.h"
#include "model/sealing.h"
#include "model/words.h"

namespace sheaf::cli {
namespace {

constexpr int kMostUploads = 3;

Result<Receipt> send(Client& client, const Draft& draft, const Submission& submission,
                     const Submitter& submitter) {
  auto receipt = client.post<Receipt>("/v1/jobs", submission, {.retry_for = kResendAllowance});
  if (receipt) return receipt;
  Error error = placed(draft, receipt.error());
  if (error.code == ErrorCode::unreachable && submission.dry_run) {
    const StoredJob job = core::new_job({.name = submitter.user}, submission.terms, submitter.now);
    return Receipt{
        detail_of(view_of(job, ""), job.terms, submission.program),
        {{.message = error.message + ", so the request was not checked against its nodes"}}};
  }
  if (error.code == ErrorCode::unreachable && client.has_connected()) {
    error.hint = "the job may have been queued: look in `sheaf jobs` before you submit it again";
  }
  return fail(std::move(error));
}

Result<Receipt> send_portable(Client& client, Draft& draft, const Submitter& submitter) {
  Submission& whole = draft.submission;
  SHEAF_TRY(check_inputs(draft.inputs));
  const std::optional<Sealer> sealer = SHEAF_TRY(sealer_for(client, draft));
  if (client.is_remote()) whole.program.directory_inode = inode_of(whole.program.directory);
  const auto as_sent = [&](const Digest& tree) {
    Submission job = whole;
    if (sealer) job.program.envelope = tree;
    if (job.program.luggage) job.program.luggage->inputs = tree;
    return sealer ? closed(job) : job;
  };
  Submission trial = as_sent(sealer ? sha256_hex("") : "");
  if (whole.dry_run) return send(client, draft, trial, submitter);
  // The site's objections should come before an upload that may take hours.
  trial.dry_run = true;
  SHEAF_TRY(
      client.post<Receipt>("/v1/jobs", trial).map_error(std::bind_front(placed, std::cref(draft))));
  // A site that is short of room may remove files that no job refers to yet.
  for (int tries = 1;; ++tries) {
    files::Parcel parcel = SHEAF_TRY(read_inputs(draft.inputs));
    if (sealer) parcel = SHEAF_TRY(sealer->seal(whole, parcel));
    Submission job = as_sent(SHEAF_TRY(send_inputs(client, parcel)));
    if (tries == 1) whole.key = job.key = key_for(client, {&job, 1});
    auto receipt = send(client, draft, job, submitter);
    if (receipt || receipt.error().field != kInputsField || tries == kMostUploads) return receipt;
  }
}

// One for each part, if the job names the whole of a reservation that has several.
Result<std::vector<Draft>> drafts_for_parts(Client& client, const Draft& whole) {
  const std::string& name = whole.submission.terms.reservation;
  if (name.empty() || name.find('.') != std::string::npos) return std::vector{whole};
  const auto parts =
      reservation_of(client, whole.submission.terms).value_or(ReservationView{}).parts;
  if (parts.size() < 2) return std::vector{whole};
  std::vector<Draft> drafts;
  for (const SlotView& part : parts) {
    Draft& draft = drafts.emplace_back(whole);
    draft.submission.terms.reservation += fmt::format(".{}", part.part);
    if (drafts.size() > 1) draft.warnings.clear();
    // None is queued unless all would be.
    Submission trial = draft.submission;
    trial.dry_run = true;
    if (!trial.terms.request.sites.sealed_to.empty()) continue;
    SHEAF_TRY(client.post<Receipt>("/v1/jobs", trial)
                  .map_error(std::bind_front(placed, std::cref(draft))));
  }
  return drafts;
}

void announce(const JobDetail& job, bool json) {
  if (!json) {
    fmt::print("{}\n", job.id.text());
    std::ignore = std::fflush(stdout);
  }
  if (job.steps)
    return chat(
        fmt::format("Queued {}, with {}.", in_quotes(job.name), counted(job.steps->total, "step")));
  chat(fmt::format("Queued {}, {}asking for {}.",
                   job.tasks ? counted(job.tasks->total, "task") : in_quotes(job.name),
                   job.tasks ? "each " : "", sheaf::in_words(job.request)));
}

template <class View>
void print_each(const std::vector<View>& jobs) {
  jobs.size() == 1 ? print_json(jobs.front()) : print_json(jobs);
}

Result<Exit> see_through(Client& client, const QueuedWorkflow& queued, const std::string& directory,
                         bool json) {
  const JobDetail& job = queued.job;
  if (queued.is_trial || !queued.wait) {
    json ? print_json(job) : queued.is_trial ? print_detail(job) : announce(job, false);
    return Exit::success;
  }
  announce(job, json);
  const JobView ended = SHEAF_TRY(await_end(client, job.id));
  if (json) print_json(ended);
  if (client.is_remote()) SHEAF_TRY(fetch_all(client, job, directory));
  return verdict_on(ended);
}

// They are the script's arguments, as under sbatch, but few scripts mean these.
void doubt_late_options(const ParsedWords& words) {
  if (words.after_dashes || words.operands.empty()) return;
  for (const std::string& word : std::span(words.operands).subspan(1)) {
    const std::string_view name = cut(word, '=').first;
    if (!is_one_of(name,
                   "--mem --time --cpus-per-task --gpus --array --each --dependency --job-name "
                   "--partition --stage-in --stage-out --dry-run --wait"))
      continue;
    return chat(
        fmt::format("{} goes to the script, since options for Sheaf stand before that.", name));
  }
}

Result<Exit> submit(const ParsedWords& words) {
  Client client;
  if (!words.has("detach")) client.speak_for_job();
  if (words.has("detach") && client.speaks_for_job())
    return fail(ErrorCode::forbidden, "a portable job can submit only its own children",
                "leave out --detach");
  const Submitter submitter = SHEAF_TRY(this_submitter(client));
  if (!words.after_dashes && !words.operands.empty() &&
      is_job_directory(words.operands.front(), submitter)) {
    if (const auto file = SHEAF_TRY(read_workflow(words.operands.front(), submitter))) {
      const QueuedWorkflow queued = SHEAF_TRY(queue_workflow(client, *file, words, submitter));
      return see_through(client, queued, file->directory, words.has("json"));
    }
  }
  const Draft whole = SHEAF_TRY(draft_for(client, words, submitter));
  doubt_late_options(words);
  const bool json = words.has("json");
  const bool is_trial = whole.submission.dry_run;
  const bool must_fetch = whole.submission.program.luggage && client.is_remote();
  std::vector<JobDetail> jobs;
  std::vector<Draft> drafts = SHEAF_TRY(drafts_for_parts(client, whole));
  for (Draft& draft : drafts) {
    const JobDetail& job = jobs.emplace_back(SHEAF_TRY(queue_draft(client, draft, submitter)));
    if (is_trial && !json) print_detail(job);
    if (is_trial || (json && !whole.wait)) continue;
    announce(job, json);
    if (must_fetch && !whole.wait)
      chat(fmt::format("`sheaf fetch {}` brings its results here.", job.id.text()));
  }
  if (is_trial || !whole.wait) {
    if (json) print_each(jobs);
    return Exit::success;
  }

  std::vector<JobView> ended;
  ended.reserve(jobs.size());
  for (const JobDetail& job : jobs) ended.push_back(SHEAF_TRY(await_end(client, job.id)));
  if (json) print_each(ended);
  Exit exit = Exit::success;
  for (const JobView& job : ended) {
    exit = std::max({exit, verdict_on(job), SHEAF_TRY(await_children(client, job))});
    if (must_fetch) SHEAF_TRY(fetch_all(client, {job}, whole.submission.program.directory));
  }
  return exit;
}

}  // namespace

Result<Receipt> send_draft(Client& client, Draft& draft, const Submitter& submitter) {
  draft.submission.key = random_token();
  return draft.submission.program.luggage ? send_portable(client, draft, submitter)
                                          : send(client, draft, draft.submission, submitter);
}

Result<JobDetail> queue_draft(Client& client, Draft& draft, const Submitter& submitter) {
  auto [job, site_warnings] = SHEAF_TRY(send_draft(client, draft, submitter));
  for (const std::string& warning : draft.warnings) warn(warning);
  for (const Error& warning : site_warnings) warn(placed(draft, warning).message);
  return std::move(job);
}

Command submit_command() {
  return {.name = "submit",
          .summary = "queue a script or a command",
          .forms = {"[OPTIONS] SCRIPT [ARGUMENTS]", "[OPTIONS] JOBDIR [ARGUMENTS]",
                    "[OPTIONS] -- COMMAND [ARGUMENTS]"},
          .about =
              "Prints the job's id. A script's #SBATCH, #PBS, #BSUB or #$ directives apply "
              "as they\nare, and options here win over them. Options go before the script.\n\n"
              "  sheaf submit job.sh\n"
              "  sheaf submit -c 4 --mem 1.5G -t 2h30m -- ./fold input.pdb\n"
              "  sheaf submit -a 1-100%10 job.sh\n"
              "  sheaf submit --each params.csv -- ./simulate --rate {rate}\n"
              "  sheaf submit --stage-in in.dat --stage-out out.dat -- ./solve in.dat\n"
              "  sheaf submit --each '*.inp' --wait -- ./solve {file}",
          .options = {submit_options().begin(), submit_options().end()},
          .run = submit,
          .operands = Operands::end_options};
}

}  // namespace sheaf::cli
