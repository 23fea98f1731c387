#include "cli/command.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/posix.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/synonyms.h"

namespace sheaf::cli {
namespace {

std::vector<Command> all_commands() {
  std::vector<Command> commands{up_command(),   down_command(), submit_command(), run_command(),
                                plan_command(), jobs_command(), show_command(),   logs_command(),
                                why_command(),  wait_command()};
  std::ranges::move(control_commands(), std::back_inserter(commands));
  commands.insert(commands.end(),
                  {fetch_command(),  files_command(),  reserve_command(),     nodes_command(),
                   owner_command(),  sites_command(),  queues_command(),      shares_command(),
                   policy_command(), report_command(), allocations_command(), subscribe_command(),
                   audit_command(),  doctor_command(), backup_command(),      restore_command(),
                   portal_command(), shims_command(),  simulate_command(),    eval_command()});
  commands.insert(commands.end(), {invite_command(), join_command(), leave_command(),
                                   login_command(), tokens_command(), users_command()});
  for (Command& command : commands) {
    command.options.push_back({"json", 0, "", "print the result as JSON"});
    command.options.push_back({"help", 'h', "", "print this help"});
  }
  return commands;
}

std::string overview(const std::vector<Command>& commands) {
  std::string text = "Sheaf runs batch jobs.\n\nUsage: sheaf COMMAND [OPTIONS]\n\n";
  for (const Command& command : commands) {
    text += fmt::format("  {:13}{}\n", command.name, command.summary);
  }
  return text +
         "\nStart with `sheaf up`, then `sheaf submit job.sh`. `sheaf COMMAND --help` says more.\n"
         "Exit status: 0 success, 1 refused or the job failed, 2 wrong usage, 3 site "
         "unreachable.\n";
}

std::string help_for(const Command& command) {
  std::string text;
  for (const std::string_view form : command.forms) {
    text += fmt::format("{:7}sheaf {} {}\n", text.empty() ? "Usage:" : "", command.name, form);
  }
  return fmt::format("{}\n{}\n\nOptions:\n{}", text, command.about, options_help(command.options));
}

Result<const Command*> find_command(const std::vector<Command>& commands, std::string_view name) {
  const auto found = std::ranges::find(commands, name, &Command::name);
  if (found != commands.end()) return &*found;
  std::vector<std::string_view> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(command.name);
  const auto guess = command_meant(name, names);
  return fail(
      ErrorCode::usage, "unknown command " + in_quotes(name),
      guess ? fmt::format("did you mean `sheaf {}`?", *guess) : "`sheaf --help` lists them");
}

Result<Exit> dispatch(std::span<const std::string> words) {
  const std::vector<Command> commands = all_commands();
  if (words.empty()) {
    fmt::print(stderr, "{}", overview(commands));
    return Exit::usage;
  }
  if (words[0] == "--version") {
    fmt::print("sheaf {}\n", SHEAF_VERSION);
    return Exit::success;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    const Command* topic = words.size() > 1 ? SHEAF_TRY(find_command(commands, words[1])) : nullptr;
    fmt::print("{}", topic != nullptr ? help_for(*topic) : overview(commands));
    return Exit::success;
  }
  const Command& command = *SHEAF_TRY(find_command(commands, words[0]));
  std::vector<std::string> rest(words.begin() + 1, words.end());
  if (command.rearrange) rest = command.rearrange(rest);
  return parse_words(command.options, rest, command.operands)
      .and_then([&](const ParsedWords& parsed) -> Result<Exit> {
        if (!parsed.has("help")) return command.run(parsed);
        fmt::print("{}", help_for(command));
        return Exit::success;
      })
      .map_error([&](Error error) {
        if (error.code == ErrorCode::usage && error.hint.empty()) {
          error.hint = fmt::format("see `sheaf {} --help`", command.name);
        }
        return error;
      });
}

}  // namespace

Exit run_command_line(std::span<const std::string> words) {
  const Result<Exit> exit = dispatch(words);
  if (!exit) return report(exit.error());
  if (std::fflush(stdout) != 0) return report(os_error("cannot write the output").value());
  return *exit;
}

Result<void> expect_no_operands(const ParsedWords& words) {
  if (words.operands.empty()) return {};
  return fail(ErrorCode::usage, "unexpected word " + in_quotes(words.operands[0]));
}

}  // namespace sheaf::cli
