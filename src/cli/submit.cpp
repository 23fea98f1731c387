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
#include "cli/wait.h"
#include "core/admission.h"
#include "formats/draft.h"
#include "model/words.h"

namespace sheaf::cli {
namespace {

constexpr Seconds kResendAllowance{10};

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

Result<Exit> submit(const ParsedWords& words) {
  Client client;
  const Submitter submitter = SHEAF_TRY(this_submitter(client));
  Draft draft = SHEAF_TRY(client.is_remote() ? draft_remote_job(words, submitter, *client.login()) : draft_job(words, submitter));
  draft.submission.key = random_token();
  const auto [job, site_warnings] = SHEAF_TRY(send(client, draft, submitter));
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
  if (!draft.wait) return Exit::success;

  const JobView ended = SHEAF_TRY(await_end(client, job.id));
  if (json) print_json(ended);
  return verdict_on(ended);
}

}  // namespace

Command submit_command() {
  return {.name = "submit",
          .summary = "queue a script or a command",
          .forms = {"[OPTIONS] SCRIPT [ARGUMENTS]", "[OPTIONS] -- COMMAND [ARGUMENTS]"},
          .about =
              "Prints the job's id. A script's #SBATCH, #PBS, #BSUB or #$ directives apply "
              "as they\nare, and options here win over them. Options go before the script.\n\n"
              "  sheaf submit job.sh\n"
              "  sheaf submit -c 4 --mem 1.5G -t 2h30m -- ./fold input.pdb\n"
              "  sheaf submit -a 1-100%10 job.sh\n"
              "  sheaf submit --each params.csv -- ./simulate --rate {rate}\n"
              "  sheaf submit --each '*.inp' --wait -- ./solve {file}",
          .options = {submit_options().begin(), submit_options().end()},
          .run = submit,
          .operands = Operands::end_options};
}

}  // namespace sheaf::cli
