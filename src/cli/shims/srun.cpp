// srun: `sheaf run`, both for a job of its own and for ranks inside one.

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/posix.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/become.h"
#include "cli/shims/stand_in.h"
#include "formats/dialects.h"
#include "formats/paths.h"
#include "formats/shell_text.h"
#include "formats/values.h"
#include "model/patterns.h"

namespace sheaf::cli::shims {
namespace {

using Words = std::vector<std::string>;

// Besides those of sbatch.
constexpr auto kOwnOptions = std::to_array<Option>({{"label", 'l'},
                                                    {"unbuffered", 'u'},
                                                    {"kill-on-bad-exit", 'K', "[=1]"},
                                                    {"pty"},
                                                    {"exact"},
                                                    {"mpi", 0, "none"},
                                                    {"cpu_bind", 0, "TYPE"}});

// What concerns the ranks rather than the room for them.
constexpr std::string_view kForRanks = "label output error input open-mode";
// Ranks are unbuffered and pinned, have slots to themselves, and end together.
constexpr std::string_view kAlreadySo = "unbuffered exact quiet";
// Inside a job these cannot change anything: the ranks share what the job has.
constexpr std::string_view kWithinTheJob = "exclusive cpus-per-gpu";

bool is_already_so(const GivenOption& given) {
  const std::string value = lower(given.value);
  if (is_one_of(given.name, "cpu-bind cpu_bind")) return is_one_of(value, "q quiet cores threads");
  if (given.name == "kill-on-bad-exit") return value != "0";
  return is_one_of(given.name, kAlreadySo) || (given.name == "mpi" && value == "none");
}

tl::unexpected<Error> refusal(const GivenOption& given, std::string_view where) {
  return invalid(fmt::format("{} is not supported{}", spelled(given), where),
                 how_to_ignore(given.name));
}

int number_in(const char* variable) {
  return parse_integer<int>(environment_variable(variable)).value_or(0);
}

struct Path {
  std::string shell_text;
  std::optional<std::string> plain;  // If it is the same for all ranks.
};

Path path_for(const std::string& pattern) {
  const std::string name = environment_variable("SLURM_JOB_NAME");
  const std::string user = environment_variable("SLURM_JOB_USER");
  const auto id = [](const char* variable) {
    return JobId{parse_integer<std::uint64_t>(environment_variable(variable)).value_or(0)};
  };
  const PatternFacts facts{.job = id("SHEAF_JOB_ID"),
                           .task_number = id("SLURM_JOB_ID"),
                           .task = parse_integer<TaskIndex>(environment_variable("SHEAF_TASK_ID")),
                           .attempt = std::max(number_in("SHEAF_ATTEMPT"), 1),
                           .name = name,
                           .user = user};
  Path path;
  std::string plain;
  bool differs = false;
  for (const PatternPiece& piece :
       pieces_of(lower(pattern) == "none" ? "/dev/null" : pattern, {})) {
    if (piece.code == 'N' || piece.code == 't' || piece.code == 'n') {
      const char* value = piece.code == 'N'   ? "\"$SLURMD_NODENAME\""
                          : piece.code == 't' ? "$SHEAF_RANK"
                                              : "$SLURM_NODEID";
      const bool is_padded = piece.width > 1 && piece.code != 'N';
      path.shell_text += is_padded ? fmt::format("$(printf %0{}d {})", piece.width, value) : value;
      differs = true;
      continue;
    }
    const std::string text =
        piece.code == 0     ? piece.text
        : piece.code == 's' ? "0"
                            : fill_pattern(fmt::format("%{}{}", piece.width, piece.code), facts);
    path.shell_text += shell_quoted(text);
    plain += text;
  }
  if (!differs) path.plain = plain;
  return path;
}

// Opens here what the ranks share, and gives the shell text by which each opens its own.
Result<std::string> redirect(const ParsedWords& words) {
  const bool appends =
      lower(words.last("open-mode").value_or(environment_variable("SLURM_OPEN_MODE")))
          .starts_with('a');
  const std::optional<std::string> output = words.last("output");
  const std::optional<std::string> error = words.last("error");
  const std::array patterns{words.last("input"), output, error ? error : output};
  std::string text;
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    const std::optional<std::string>& pattern = patterns.at(stream);
    if (!pattern || lower(*pattern) == "all") continue;
    const bool is_joined = stream == STDERR_FILENO && pattern == output;
    const Path path = path_for(*pattern);
    if (!path.plain) {
      text += is_joined ? " 2>&1"
                        : fmt::format(" {}{}{}", stream,
                                      stream == 0 ? "<"
                                      : appends   ? ">>"
                                                  : ">",
                                      path.shell_text);
    } else if (is_joined) {
      dup2(STDOUT_FILENO, stream);
    } else {
      const int flags =
          stream == 0 ? O_RDONLY : O_WRONLY | O_CREAT | (appends ? O_APPEND : O_TRUNC);
      dup2(SHEAF_TRY(open_file(*path.plain, flags, 0666)).get(), stream);
    }
  }
  return text;
}

Result<void> set_variables(const std::string& list) {
  for (const std::string& item : comma_list(list)) {
    const auto [name, value] = cut(item, '=');
    if (upper(item) == "NONE" || (name == item && upper(item) != "ALL"))
      return refusal({"export", list}, " inside a job");
    if (name != item) setenv(std::string(name).c_str(), std::string(value).c_str(), 1);
  }
  return {};
}

Result<int> ranks_in(const ParsedWords& words) {
  if (const auto ranks = words.last("ntasks")) return parse_count(*ranks);
  const int nodes =
      words.has("nodes") ? SHEAF_TRY(parse_count(words.last("nodes").value_or(""))) : 0;
  const auto each = words.last("ntasks-per-node");
  if (!each) return nodes;
  return SHEAF_TRY(parse_count(*each)) * (nodes > 0 ? nodes : number_in("SLURM_JOB_NUM_NODES"));
}

Result<int> start_ranks(const Use& use, const ParsedWords& words) {
  ParsedWords run{.operands = words.operands};
  for (const GivenOption& given : words.options) {
    if (is_one_of(given.name, "nodes nodelist label")) {
      run.options.push_back(given);
    } else if (given.name == "export") {
      SHEAF_TRY(set_variables(given.value));
    } else if (given.name == "chdir") {
      if (chdir(given.value.c_str()) != 0)
        return os_error("cannot enter " + printable(given.value));
    } else if (given.name == "cpus-per-task") {
      const bool fits = SHEAF_TRY(parse_count(given.value)) <= number_in("SLURM_CPUS_PER_TASK");
      if (fits) setenv("SLURM_CPUS_PER_TASK", given.value.c_str(), 1);
      if (!fits && !use.may_ignore(given.name))
        return refusal(given, " where the job has fewer CPUs for each rank");
    } else if (given.name == "job-name") {
      setenv("SLURM_JOB_NAME", given.value.c_str(), 1);
    } else if (!is_one_of(given.name, "ntasks ntasks-per-node") &&
               !is_one_of(given.name, kForRanks) && !is_one_of(given.name, kWithinTheJob) &&
               !use.may_ignore(given.name)) {
      return refusal(given, " inside a job");
    }
  }
  if (words.has("ntasks-per-node") && !words.has("nodes") && !words.has("ntasks"))
    run.options.push_back({"nodes", environment_variable("SLURM_JOB_NUM_NODES")});
  if (const int ranks = SHEAF_TRY(ranks_in(words)); ranks > 0) {
    run.options.push_back({"ntasks", std::to_string(ranks)});
    for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS"})
      setenv(name, std::to_string(ranks).c_str(), 1);
  }
  if (const std::string streams = SHEAF_TRY(redirect(words)); !streams.empty())
    run.operands.insert(run.operands.begin(), {"/bin/sh", "-c", "exec \"$@\"" + streams, "srun"});
  return become_ranks(run);
}

Result<int> start_job(const Use& use, const ParsedWords& words) {
  const std::string sheaf = sibling_program("sheaf");
  Words command{sheaf, "run", "--job-name=" + std::string(base_name(words.operands.front()))};
  Words step;
  bool has_ranks = false;
  for (const GivenOption& given : words.options) {
    if (use.may_ignore(given.name) && !slurm_rules().honours(given.name)) continue;
    const bool is_for_ranks = is_one_of(given.name, kForRanks);
    if (!is_for_ranks && given.name != "pty" && !slurm_rules().honours(given.name))
      return refusal(given, "");
    (is_for_ranks ? step : command).push_back(spelled(given));
    has_ranks |=
        is_for_ranks || (is_one_of(given.name, "ntasks nodes ntasks-per-node tasks-per-node") &&
                         given.value != "1");
  }
  command.emplace_back("--");
  // Only the first rank could have the terminal.
  if (has_ranks && !words.has("pty")) {
    command.insert(command.end(), {sheaf, "shims", "--as", "slurm/srun", "--"});
    command.insert(command.end(), step.begin(), step.end());
    command.emplace_back("--");
  }
  command.insert(command.end(), words.operands.begin(), words.operands.end());
  return become(sheaf, command);
}

}  // namespace

Result<int> srun(const Use& use) {
  std::vector<Option> table(kOwnOptions.begin(), kOwnOptions.end());
  // These are sbatch's alone, and -W and -a mean other things to srun.
  std::ranges::copy_if(slurm_rules().options(), std::back_inserter(table),
                       [](const Option& it) { return !is_one_of(it.name, "wait array wrap"); });
  ParsedWords words = SHEAF_TRY(parse_words(table, use.words, Operands::end_options));
  if (words.operands.empty()) return invalid("No command given to execute.");
  std::erase_if(words.options, is_already_so);
  return is_in_a_job() ? start_ranks(use, words) : start_job(use, words);
}

}  // namespace sheaf::cli::shims
