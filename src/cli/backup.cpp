// `sheaf backup` and `sheaf restore`.
#include "model/backup.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/process.h"
#include "base/size.h"
#include "cli/command.h"
#include "cli/daemons.h"
#include "cli/output.h"

namespace sheaf::cli {
namespace {

constexpr Duration kPatience = std::chrono::days{7};

Result<std::filesystem::path> folder_named(const ParsedWords& words) {
  if (words.operands.size() != 1 || words.operands[0].empty())
    return fail(ErrorCode::usage, "name the backup's folder");
  std::error_code error;
  const std::filesystem::path path =
      weakly_canonical(std::filesystem::absolute(words.operands[0]), error);
  if (error) return os_error("cannot reach " + printable(words.operands[0]), error.value());
  return path.has_filename() ? path : path.parent_path();
}

Result<BackupLabel> have_done(const char* job, const Home& home, const std::string& folder) {
  const Finished done =
      SHEAF_TRY(run_to_end({{sibling_program("sheafd"), job, home.root, folder}}, "", kPatience));
  if (done.succeeded) return from_json<BackupLabel>(done.output);
  return fail(from_json<Error>(done.output)
                  .value_or(Error{ErrorCode::system, fmt::format("the {} was cut short: {}", job,
                                                                 trim(done.errors))}));
}

Result<Exit> backup(const ParsedWords& words) {
  const std::string folder = SHEAF_TRY(folder_named(words));
  const BackupLabel label = SHEAF_TRY(have_done("backup", Home::own(), folder));
  if (words.has("json")) print_json(label);
  chat(fmt::format("Site {} is backed up in {} ({}). It holds the site's keys, so keep it private.",
                   label.site, folder, bytes_in_words(label.size_bytes)));
  return Exit::success;
}

Result<Exit> restore(const ParsedWords& words) {
  const std::string folder = SHEAF_TRY(folder_named(words));
  const Home home = Home::own();
  const Daemons daemons = SHEAF_TRY(Daemons::take_charge(home));
  if (daemons.is_running(Daemon::site))
    return fail(ErrorCode::conflict, "a site is up in " + home.root.string(),
                "set SHEAF_HOME to a new folder");
  const BackupLabel label = SHEAF_TRY(have_done("restore", home, folder));
  if (words.has("json")) print_json(label);
  chat(fmt::format(
      "Site {} is back as it was at {}. Make sure that the old one stays down, then `sheaf up`.",
      label.site, local_time(label.time)));
  return Exit::success;
}

}  // namespace

Command backup_command() {
  return {
      .name = "backup",
      .summary = "copy this site to a new folder",
      .forms = {"FOLDER"},
      .about =
          "Copies the site's jobs, members, keys, settings and stored files as they are at one\n"
          "moment. The site may be up. Run it on the site's machine, as the user who runs it.",
      .run = backup};
}

Command restore_command() {
  return {
      .name = "restore",
      .summary = "make this installation a site again, from its backup",
      .forms = {"FOLDER"},
      .about =
          "After `sheaf up`, agents that reach the site at its old address carry on with their\n"
          "jobs. A job that was waiting may have run since the backup, so it is held until\n"
          "`sheaf release`. New ids leap past any that the old site can have given out.",
      .run = restore};
}

}  // namespace sheaf::cli
