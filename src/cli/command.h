// command.h: the client's commands, each with the table that gives both its parsing and its help.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/options.h"

namespace sheaf::cli {

enum class Exit : std::uint8_t { success, failure, usage, unreachable };

struct Command {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> forms;  // What follows the name, one way to call it each.
  std::string_view about;
  std::vector<Option> options;  // --json and --help are added to every command.
  std::function<Result<Exit>(const ParsedWords&)> run;
  Operands operands = Operands::anywhere;
  // For operands that would be taken for options: gives the words to parse in place of these.
  std::function<std::vector<std::string>(std::span<const std::string>)> rearrange;
};

[[nodiscard]] Command up_command();
[[nodiscard]] Command down_command();
[[nodiscard]] Command invite_command();
[[nodiscard]] Command join_command();
[[nodiscard]] Command leave_command();
[[nodiscard]] Command tokens_command();
[[nodiscard]] Command users_command();
[[nodiscard]] Command submit_command();
[[nodiscard]] Command run_command();
[[nodiscard]] Command plan_command();
[[nodiscard]] Command jobs_command();
[[nodiscard]] Command show_command();
[[nodiscard]] Command logs_command();
[[nodiscard]] Command fetch_command();
[[nodiscard]] Command files_command();
[[nodiscard]] Command why_command();
[[nodiscard]] Command wait_command();
[[nodiscard]] std::vector<Command> control_commands();
[[nodiscard]] Command reserve_command();
[[nodiscard]] Command nodes_command();
[[nodiscard]] Command owner_command();
[[nodiscard]] Command sites_command();
[[nodiscard]] Command queues_command();
[[nodiscard]] Command shares_command();
[[nodiscard]] Command policy_command();
[[nodiscard]] Command report_command();
[[nodiscard]] Command allocations_command();
[[nodiscard]] Command subscribe_command();
[[nodiscard]] Command audit_command();
[[nodiscard]] Command doctor_command();
[[nodiscard]] Command backup_command();
[[nodiscard]] Command restore_command();
[[nodiscard]] Command portal_command();
[[nodiscard]] Command login_command();
[[nodiscard]] Command shims_command();
[[nodiscard]] Command simulate_command();
[[nodiscard]] Command eval_command();

// Runs the command that the words name, and reports its error, if it has one.
[[nodiscard]] Exit run_command_line(std::span<const std::string> words);

[[nodiscard]] Result<void> expect_no_operands(const ParsedWords& words);

}  // namespace sheaf::cli
