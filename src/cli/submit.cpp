// `sheaf submit`.

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/accounts.h"
#include "base/posix.h"
#include "base/process.h"
#include "cli/output.h"
#include "cli/remote_draft.h"
#include "cli/show.h"
#include "cli/transfers.h"
#include "cli/wait.h"
#include "core/admission.h"
#include "formats/draft.h"
#include "model/words.h"

namespace sheaf::cli {
namespace {

constexpr Seconds kResendAllowance{10};
constexpr int kMostUploads = 3;

Result<Submitter> this_submitter(Client& client) {
  std::error_code error;
  const std::string directory = std::filesystem::current_path(error);
  if (error) return os_error("cannot find the current directory", error.value());
  Login login = login_of(geteuid());
  Submitter submitter{.user = std::move(login.name),
                      .home = std::move(login.home),
                      .shell = std::move(login.shell),
                      .host = host_name(),
                      .directory = directory,
                      .umask = umask(0),
                      .now = wall_clock()};
  umask(submitter.umask);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    submitter.environment.emplace_back(*variable);
  }
  submitter.lsf_memory_unit = [&client] {
    return client.get<SiteView>("/v1/site").value_or(SiteView{}).lsf_memory_unit_bytes;
  };
  return submitter;
}

// Names the line of the script that the site objects to, if it came from there.
Error placed(const Draft& draft, Error error) {
  const auto origin = draft.origins.find(error.field);
  return origin == draft.origins.end() ? error : located(origin->second, std::move(error));
}

Result<Receipt> send(Client& client, const Draft& draft, const Submitter& submitter) {
  const Submission& submission = draft.submission;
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

Result<Receipt> send_portable(Client& client, Draft& draft, Luggage& luggage,
                              const Submitter& submitter) {
  Submission& submission = draft.submission;
  SHEAF_TRY(check_inputs(draft.inputs));
  if (submission.dry_run) return send(client, draft, submitter);
  // The site's objections should come before an upload that may take hours.
  submission.dry_run = true;
  SHEAF_TRY(client.post<Receipt>("/v1/jobs", submission)
                .map_error(std::bind_front(placed, std::cref(draft))));
  submission.dry_run = false;
  if (client.is_remote()) {
    struct stat status{};
    stat(submission.program.directory.c_str(), &status);
    submission.program.directory_inode = status.st_ino;
  }
  // A site that is short of room may remove files that no job refers to yet.
  for (int tries = 1;; ++tries) {
    luggage.inputs = SHEAF_TRY(send_inputs(client, draft.inputs));
    auto receipt = send(client, draft, submitter);
    if (receipt || receipt.error().field != kInputsField || tries == kMostUploads) return receipt;
  }
}

Result<Exit> submit(const ParsedWords& words) {
  Client client;
  const Submitter submitter = SHEAF_TRY(this_submitter(client));
  Draft draft = SHEAF_TRY(client.is_remote() ? draft_remote_job(words, submitter, *client.login())
                                             : draft_job(words, submitter));
  draft.submission.key = random_token();
  std::optional<Luggage>& luggage = draft.submission.program.luggage;
  const auto [job, site_warnings] = SHEAF_TRY(
      luggage ? send_portable(client, draft, *luggage, submitter) : send(client, draft, submitter));
  for (const std::string& warning : draft.warnings) warn(warning);
  for (const Error& warning : site_warnings) warn(placed(draft, warning).message);

  const bool json = words.has("json");
  if (draft.submission.dry_run || (json && !draft.wait)) {
    json ? print_json(job) : print_detail(job);
    return Exit::success;
  }
  if (!json) {
    fmt::print("{}\n", job.id.text());
    std::ignore = std::fflush(stdout);
  }
  chat(fmt::format("Queued {}, {}asking for {}.",
                   job.tasks ? counted(job.tasks->total, "task") : in_quotes(job.name),
                   job.tasks ? "each " : "", sheaf::in_words(job.request)));
  const bool must_fetch = luggage && client.is_remote();
  if (must_fetch && !draft.wait)
    chat(fmt::format("`sheaf fetch {}` brings its results here.", job.id.text()));
  if (!draft.wait) return Exit::success;

  const JobView ended = SHEAF_TRY(await_end(client, job.id));
  if (json) print_json(ended);
  const Exit exit = verdict_on(ended);
  if (must_fetch) SHEAF_TRY(fetch_results(client, job.id, draft.submission.program.directory));
  return exit;
}

}  // namespace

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
