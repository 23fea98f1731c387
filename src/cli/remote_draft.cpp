#include "cli/remote_draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.h"
#include "cli/output.h"
#include "model/execution.h"

namespace sheaf::cli {
namespace {

// A fresh login's, with what holds on any machine and what the user has named.
Environment environment_at_site(const Environment& here, const ParsedWords& words,
                                const Identity& login) {
  std::set<std::string_view> wanted{"LANG", "TZ"};
  for (const GivenOption& option : words.options) {
    if (option.name != "export") continue;
    for (const std::string_view name : split(option.value, ',')) wanted.insert(name);
  }
  Environment there;
  for (const std::string& entry : here) {
    const std::string_view name = split(entry, '=').front();
    if (wanted.contains(name) || name.starts_with("LC_") || name.starts_with("SBATCH_")) {
      there.push_back(entry);
    }
  }
  // The first of a name counts.
  there.insert(there.end(), {"HOME=" + login.home, "USER=" + login.name, "LOGNAME=" + login.name,
                             "SHELL=" + login.shell, std::string("PATH=") + kUsualPath});
  return there;
}

// The script and the sweep's table are still read here.
void pin_local_files(ParsedWords& words, const std::filesystem::path& here) {
  const auto pin = [&](std::string& word) {
    if (std::error_code error; std::filesystem::is_regular_file(here / word, error))
      word = here / word;
  };
  if (!words.after_dashes && !words.operands.empty()) pin(words.operands.front());
  for (GivenOption& option : words.options) {
    if (option.name == "each") pin(option.value);
  }
}

Result<Draft> draft_in_place(ParsedWords words, Submitter submitter, const Identity& login) {
  if (login.guest) {
    return fail(ErrorCode::forbidden,
                fmt::format("you are a guest at site {}, with no directory there", login.site),
                "leave out --chdir, and name the job's files with --stage-in");
  }
  std::string given = words.last("chdir").value_or("");
  if (given == "~" || given.starts_with("~/")) given.replace(0, 1, ".");
  const std::filesystem::path directory =
      (std::filesystem::path(login.home) / given / "").lexically_normal();
  pin_local_files(words, submitter.directory);
  submitter.directory = directory.parent_path();
  submitter.home = login.home;
  submitter.shell = login.shell;
  submitter.environment = environment_at_site(submitter.environment, words, login);
  words.options.push_back({"chdir", submitter.directory});
  Draft draft = SHEAF_TRY(draft_job(words, submitter));
  if (!draft.submission.program.luggage) return draft;
  return invalid("this job is portable, but --chdir alone names a directory at the site",
                 "add --portable if it names one on this machine");
}

}  // namespace

Result<Draft> draft_remote_job(ParsedWords words, Submitter submitter, const Identity& login) {
  submitter.user = login.name;
  const bool asked = words.has("portable") || words.has("stage-in") || words.has("stage-out") ||
                     words.has("build") || words.has("conda");
  // A job's caller has no site's name, and no account there.
  if (words.has("chdir") && !asked && !login.site.empty())
    return draft_in_place(std::move(words), std::move(submitter), login);
  words.options.push_back({"portable", ""});
  Draft draft = SHEAF_TRY(draft_job(words, submitter));
  if (!asked && draft.inputs.empty() && !login.site.empty()) {
    chat(fmt::format(
        "Site {} does not see this machine's files: the job gets those that --stage-in names.",
        login.site));
  }
  return draft;
}

}  // namespace sheaf::cli
