#include "site/drafter.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "base/json_codec.h"
#include "base/posix.h"
#include "base/process.h"
#include "files/pack.h"
#include "formats/draft.h"

namespace sheaf::site {
namespace {

constexpr std::chrono::minutes kPatience{5};

// Gives the folder of uploads, as it is seen afterwards.
Result<std::string> confine(const DraftOrder& order) {
  tzset();  // While its file can still be read.
  if ((geteuid() == 0 || unshare(CLONE_NEWUSER) == 0) && chroot(order.root.c_str()) == 0) {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    if (syscall(SYS_capset, &header, none.data()) != 0)
      return os_error("cannot give up privileges");
    return std::string(kUploadFolder);
  }
  if (order.is_owner) return order.root + std::string(kUploadFolder);
  return fail(ErrorCode::conflict,
              "this site cannot read uploaded scripts safely, since it is not root and has no user "
              "namespaces",
              "use `sheaf submit`");
}

Result<Drafted> draft(const DraftOrder& order) {
  const std::string folder = SHEAF_TRY(confine(order));
  if (chdir(folder.c_str()) != 0) return os_error("cannot enter the folder of uploads");
  ParsedWords words = SHEAF_TRY(parse_words(submit_options(), order.words, Operands::end_options));
  words.options.push_back({"portable", ""});
  Draft job =
      SHEAF_TRY(draft_job(words, {.user = order.user,
                                  .home = folder,
                                  .shell = "/bin/sh",
                                  .host = "portal",
                                  .directory = folder,
                                  .now = wall_clock(),
                                  .lsf_memory_unit = [&] { return order.lsf_memory_unit_bytes; }}));
  if (!job.submission.terms.request.sites.sealed_to.empty())
    return invalid("a job must be sealed on its user's own machine", "use `sheaf submit`");
  if (job.submission.dry_run)
    return invalid("the portal has no dry run", "it queues nothing until you confirm");
  // No folder has this inode, so its results stay at the site.
  job.submission.program.directory_inode = 0;
  if (as_utf8(job.submission.script) != job.submission.script)
    job.warnings.emplace_back(
        "the script is not UTF-8, so some of its characters will be replaced");
  return Drafted{{.submission = std::move(job.submission), .warnings = std::move(job.warnings)},
                 SHEAF_TRY(files::pack(job.inputs)).tree};
}

}  // namespace

Result<Drafted> draft_apart(const DraftOrder& order) {
  const Finished end =
      SHEAF_TRY(run_to_end({{"/proc/self/exe", "draft"}}, to_json(order), kPatience));
  if (!end.succeeded) return fail(ErrorCode::system, "the process that reads the job has failed");
  Drafted drafted = SHEAF_TRY(from_json<Drafted>(end.output));
  if (drafted.error) return fail(*std::move(drafted.error));
  return drafted;
}

Result<void> run_drafter() {
  const auto drafted =
      read_all(STDIN_FILENO, "the order").and_then(from_json<DraftOrder>).and_then(draft);
  return write_all(STDOUT_FILENO, to_json(drafted ? *drafted : Drafted{{}, {}, drafted.error()}),
                   "the draft");
}

}  // namespace sheaf::site
