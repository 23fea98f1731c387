#include "formats/draft.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "formats/dialects.h"
#include "formats/expressions.h"
#include "formats/images.h"
#include "formats/job_directory.h"
#include "formats/job_environment.h"
#include "formats/leftovers.h"
#include "formats/outputs.h"
#include "formats/paths.h"
#include "formats/result_folders.h"
#include "formats/script.h"
#include "formats/staging.h"
#include "formats/sweep.h"
#include "formats/values.h"

namespace sheaf {
namespace {

// With `--each *.inp` the shell has expanded the pattern, and the second match is our "script".
Result<void> check_pattern_was_quoted(const ParsedWords& words) {
  const std::string each = words.last("each").value_or("");
  if (words.after_dashes || words.operands.empty()) return {};
  const std::string extension = std::filesystem::path(each).extension();
  if (each == "-" && words.operands.front() == "-") {
    return fail(ErrorCode::usage, "the script and the table cannot both be standard input");
  }
  if (extension.empty() || has_wildcards(each) || !words.operands.front().ends_with(extension)) {
    return {};
  }
  return fail(ErrorCode::usage,
              fmt::format("--each takes one table or pattern, but {} follows {}",
                          in_quotes(words.operands.front()), in_quotes(each)),
              fmt::format("put the pattern in quotes: --each '*{}'", printable(extension)));
}

Result<void> read_program(const ParsedWords& words, Wishes& wishes) {
  Program& program = wishes.program;
  if (const auto text = words.last("wrap")) {
    if (!words.operands.empty()) {
      return fail(ErrorCode::usage,
                  fmt::format("{} follows --wrap, which takes the place of a script or command",
                              in_quotes(words.operands.front())),
                  "put all of the shell text in one pair of quotes");
    }
    wishes.terms.name = "wrap";
    program.arguments = {"/bin/sh", "-c", *text};
    return {};
  }
  if (words.operands.empty() || words.operands.front().empty()) {
    return fail(ErrorCode::usage, "there is nothing to submit",
                "name a script, or put a command after --");
  }
  const std::string& first = words.operands.front();
  wishes.terms.name = first == "-" ? "stdin" : base_name(first);
  if (words.after_dashes) {
    program.arguments = words.operands;
    return {};
  }
  program.arguments.assign(words.operands.begin() + 1, words.operands.end());
  if (is_job_directory(first, wishes.submitter)) return read_job_directory(first, wishes);
  program.script_name = first;
  return read_script(first, wishes);
}

Result<void> apply_command_line(const ParsedWords& words, Wishes& wishes) {
  wishes.source = Source::command_line;
  wishes.where.clear();
  wishes.base = wishes.submitter.directory;
  const std::string shell = wishes.shell;
  for (const GivenOption& given : words.options) {
    const auto applied = rules_of(wishes.submitter.dialect).apply(given, wishes);
    if (!applied) return fail(wishes.placed(applied.error()));
  }
  conclude(wishes.submitter.dialect, wishes);
  if (wishes.shell != shell && !wishes.program.interpreter.empty()) choose_interpreter(wishes);
  return {};
}

// srun needs an allocation of its own, which a pilot cannot give it. mpirun needs a portable job's
// directory to have one path on all nodes, which not every sandbox can give it.
void note_launchers(Wishes& wishes) {
  const std::string text = wishes.script + " " + join(wishes.program.arguments, " ");
  Request& request = wishes.terms.request;
  for (const std::string_view word : words_in(text, " \t\n;&|()`'\"/=")) {
    const std::string_view stem = word.substr(0, word.find('.'));
    if (word == "srun") set_attribute(request.attributes, {"UsesSrun", "true"});
    if (request.portable && (stem == "mpirun" || stem == "mpiexec"))
      set_attribute(request.attributes, {"UsesMpirun", "true"});
  }
}

// Only a warning, because the user may be about to build it.
void doubt_program(Wishes& wishes) {
  const Program& program = wishes.program;
  if (wishes.terms.request.portable || !program.interpreter.empty() || !program.images.empty() ||
      !wishes.terms.dependencies.empty() || program.has_own_folder || program.arguments.empty())
    return;
  // An absolute path or a bare name may be there on the nodes alone.
  const std::string& word = program.arguments.front();
  if (word.starts_with('/') || word.find('/') == std::string::npos ||
      word.find('{') != std::string::npos)
    return;
  if (access(program.directory.c_str(), F_OK) != 0 ||
      access(path_from(program.directory, word).c_str(), F_OK) == 0 || errno != ENOENT)
    return;
  wishes.warnings.push_back(fmt::format(
      "{} does not exist, so the job fails unless it is there in time", in_quotes(word)));
}

// Points an objection to one field at whatever set that field.
Error blamed(Error error, const Wishes& wishes) {
  if (const auto origin = wishes.origins.find(error.field); origin != wishes.origins.end()) {
    return located(origin->second, std::move(error));
  }
  if (wishes.typed_fields.contains(error.field)) error.code = ErrorCode::usage;
  return error;
}

}  // namespace

std::span<const Option> submit_options() { return slurm_rules().options(); }

Result<Draft> draft_job(const ParsedWords& words, const Submitter& submitter) {
  Wishes wishes(submitter);
  wishes.program = {.directory = submitter.directory,
                    .submit_directory = submitter.directory,
                    .submit_host = submitter.host,
                    .umask = submitter.umask};
  adopt_defaults(submitter.dialect, wishes);
  SHEAF_TRY(check_pattern_was_quoted(words));
  SHEAF_TRY(read_program(words, wishes));
  if (submitter.dialect <= Dialect::slurm) SHEAF_TRY(apply_sbatch_variables(wishes));
  SHEAF_TRY(apply_command_line(words, wishes));
  settle_directory(wishes);
  if (!wishes.each.empty()) SHEAF_TRY(read_sweep(wishes));
  const auto blame = [&](Error error) { return blamed(std::move(error), wishes); };
  SHEAF_TRY(settle_request(wishes).map_error(blame));
  settle_paths(wishes);
  SHEAF_TRY(settle_image(wishes).map_error(blame));
  if (wishes.terms.request.portable) {
    SHEAF_TRY(settle_inputs(wishes).map_error(blame));
    SHEAF_TRY(settle_results(wishes));
    wishes.program.luggage = wishes.luggage;
  }
  note_needs(wishes.terms.request, wishes.program);
  note_launchers(wishes);
  doubt_program(wishes);
  std::vector<LocalInput> inputs = without_leftovers(wishes);
  add_result_folders(wishes.program, inputs);

  Submission submission{.dry_run = wishes.dry_run, .environment = job_environment(wishes)};
  submission.terms = std::move(wishes.terms);
  submission.program = std::move(wishes.program);
  submission.script = std::move(wishes.script);
  submission.rows = std::move(wishes.rows);
  SHEAF_TRY(check(submission).map_error(blame));
  return Draft{.submission = std::move(submission),
               .inputs = std::move(inputs),
               .warnings = std::move(wishes.warnings),
               .ignored = std::move(wishes.ignored),
               .origins = std::move(wishes.origins),
               .wait = wishes.wait,
               .terse = wishes.terse};
}

}  // namespace sheaf
