#include "formats/script.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/enum.h"
#include "base/text.h"
#include "formats/condor.h"
#include "formats/condor_file.h"
#include "formats/dialects.h"
#include "formats/directives.h"
#include "formats/job_environment.h"
#include "formats/rsl.h"
#include "formats/shell_text.h"
#include "formats/xrsl.h"
#include "model/limits.h"

namespace sheaf {
namespace {

constexpr std::int64_t kMostDirectiveBytes = 256 * kKiB;

bool is_executable(const std::string& path) { return access(path.c_str(), X_OK) == 0; }

// Someone who writes `sheaf submit python run.py` has left out the dashes.
bool names_a_program(const std::string& word, const Submitter& submitter) {
  if (word.empty() || word.find('/') != std::string::npos) return false;
  if (access(path_from(submitter.directory, word).c_str(), F_OK) == 0) return false;
  return std::ranges::any_of(
      words_in(value_in(submitter.environment, "PATH").value_or(""), ":"),
      [&](std::string_view folder) { return is_executable(path_from(folder, word)); });
}

std::vector<std::string> interpreter_for(Wishes& wishes) {
  const Dialect dialect = wishes.program.dialect;
  const std::string& shell = wishes.shell;
  std::vector<std::string> interpreter = named_interpreter(wishes.script);
  // Grid Engine's -S replaces the #! line. PBS's is the shell that starts the script.
  if (!shell.empty() && (interpreter.empty() || dialect == Dialect::gridengine)) {
    interpreter = {shell};
  }
  if (interpreter.empty()) interpreter = {is_executable("/bin/bash") ? "/bin/bash" : "/bin/sh"};
  if (dialect != Dialect::lsf || shell.empty()) return interpreter;
  if (is_bourne_shell(shell)) {
    interpreter.insert(interpreter.begin(), {shell, "-l", "-c", R"(exec "$@")", shell});
  } else {
    wishes.warn(fmt::format("-L: the login files of {} will not be read", in_quotes(shell)));
  }
  return interpreter;
}

void note_other_dialect(const TextFile& script, Wishes& wishes) {
  const Directives others = find_directives(script);
  if (others.lines.empty()) return;
  wishes.ignored.push_back({fmt::format("a directive of {}", name_of(others.dialect)),
                            "this command reads only its own, and `sheaf submit` reads any",
                            script.place(others.lines.front().line)});
}

}  // namespace

std::vector<std::string> named_interpreter(std::string_view script) {
  const std::string_view line = cut(trim(script), '\n').first;
  std::vector<std::string> interpreter;
  // "#! Some words" is a comment.
  const bool remark = line.starts_with("#! ") && !trim(line.substr(2)).starts_with('/');
  if (!line.starts_with("#!") || remark) return {};
  for (const std::string_view word : words_in(line.substr(2))) {
    if (word.starts_with('#')) break;
    if (interpreter.size() == 1 && word.starts_with("-S")) {
      // env splits this itself, minding quotes.
      interpreter.emplace_back(line.substr(static_cast<std::size_t>(word.data() - line.data())));
      break;
    }
    interpreter.emplace_back(word);
  }
  return interpreter;
}

Result<void> read_script(const std::string& path, Wishes& wishes) {
  if (names_a_program(path, wishes.submitter)) {
    return invalid(fmt::format("the script {} does not exist", in_quotes(path)),
                   fmt::format("to run that program, put -- before it: sheaf submit -- {} ...",
                               printable(path)));
  }
  TextFile script =
      SHEAF_TRY(read_text_file(path, wishes.submitter.directory, "script", kMaxScriptBytes));
  const Dialect given = wishes.submitter.dialect;
  if (given == Dialect::htcondor) return condor::read_submit_file(script, wishes);
  const bool is_open = given == Dialect::none;
  if (is_open && rsl::is_description(script.text)) return rsl::read_description(script, wishes);
  Directives directives = find_directives(script, given);
  if (is_open && directives.lines.empty() && condor::is_submit_file(script.text)) {
    return condor::read_submit_file(script, wishes);
  }
  adopt_defaults(directives.dialect, wishes);
  wishes.warnings = std::move(directives.warnings);
  if (!is_open && directives.lines.empty()) note_other_dialect(script, wishes);
  std::int64_t bytes = 0;
  for (const Directive& directive : directives.lines) {
    wishes.where = script.place(directive.line);
    bytes += std::ssize(directive.text);
    if (bytes > kMostDirectiveBytes) {
      return invalid(fmt::format("{}: the directives are longer than the limit of {}", wishes.where,
                                 bytes_in_words(kMostDirectiveBytes)));
    }
    const auto applied = directive_words(directive.text, directives.dialect)
                             .and_then([&](const std::vector<std::string>& words) {
                               return rules_of(directives.dialect).apply_directive(words, wishes);
                             });
    if (!applied) return fail(wishes.placed(applied.error()));
  }
  wishes.where = script.name;
  // Otherwise more options of the same dialect follow.
  if (is_open) conclude(directives.dialect, wishes);
  wishes.script = std::move(script.text);
  choose_interpreter(wishes);
  return {};
}

void choose_interpreter(Wishes& wishes) { wishes.program.interpreter = interpreter_for(wishes); }

}  // namespace sheaf
