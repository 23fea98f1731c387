#include "formats/outputs.h"

#include <fmt/core.h>

#include <filesystem>
#include <utility>
#include <vector>

#include "base/text.h"
#include "formats/values.h"
#include "model/patterns.h"

namespace sheaf {
namespace {

// What a dialect writes, and the pattern for it.
using Spellings = std::vector<std::pair<std::string, std::string>>;

Spellings spellings_of(Dialect notation, const Wishes& wishes) {
  const bool array = wishes.terms.array.has_value();
  if (notation == Dialect::lsf) return {{"%J", "%A"}, {"%I", array ? "%a" : "0"}};
  Spellings spellings;
  const auto variable = [&](std::string_view name, const std::string& pattern) {
    spellings.emplace_back(fmt::format("${}", name), pattern);
    spellings.emplace_back(fmt::format("${{{}}}", name), pattern);
  };
  variable("HOME", literal_pattern(wishes.submitter.home));
  variable("USER", "%u");
  if (notation == Dialect::gridengine) {
    variable("JOB_ID", "%A");
    variable("JOB_NAME", "%x");
    variable("TASK_ID", array ? "%a" : "undefined");
    variable("HOSTNAME", "%N");
    return spellings;
  }
  variable("PBS_JOBID", array ? "%A[%a]" : "%A");
  variable("PBS_JOBNAME", "%x");
  variable("PBS_O_WORKDIR", literal_pattern(wishes.submitter.directory));
  if (array) {
    variable("PBS_ARRAYID", "%a");
    variable("PBS_ARRAY_INDEX", "%a");
    spellings.emplace_back("^array_index^", "%a");
  }
  return spellings;
}

std::string translated(const WrittenPath& path, Wishes& wishes) {
  if (path.notation == Dialect::slurm) return path.text;
  std::string_view rest = path.text;
  // In host:path, the host is where to copy the file to. Ours is written in place.
  if (path.notation != Dialect::lsf && rest.find(':') < rest.find('/'))
    rest = cut(rest, ':').second;
  std::string pattern;
  if (rest == "~" || rest.starts_with("~/")) {
    pattern = literal_pattern(wishes.submitter.home);
    rest.remove_prefix(1);
  }
  const Spellings spellings = spellings_of(path.notation, wishes);
  while (!rest.empty()) {
    std::size_t length = 1;
    std::string piece = rest[0] == '%' ? "%%" : std::string(1, rest[0]);
    for (const auto& [written, meant] : spellings) {
      if (!rest.starts_with(written)) continue;
      length = written.size();
      piece = meant;
    }
    if (piece == "$") {
      wishes.warn(fmt::format("the variable in {} is not expanded", in_quotes(path.text)));
    }
    pattern += piece;
    rest.remove_prefix(length);
  }
  return pattern;
}

// `stream` is 'o' or 'e'.
std::string default_name(const Wishes& wishes, char stream) {
  const bool array = wishes.terms.array.has_value();
  const std::string_view suffix = stream == 'o' ? "out" : "err";
  switch (wishes.program.dialect) {
    case Dialect::none:
    case Dialect::htcondor:
    case Dialect::xrsl:
    case Dialect::tes:
      return fmt::format("sheaf-{}.{}", array ? "%A_%a" : "%j", suffix);
    case Dialect::slurm:
      return fmt::format("slurm-{}.{}", array ? "%A_%a" : "%j", suffix);
    case Dialect::lsf:
      return fmt::format("{}.{}", array ? "%A.%a" : "%A", suffix);
    case Dialect::pbs:
    case Dialect::gridengine:
      break;
  }
  return fmt::format("%x.{}%A{}", stream, !array ? "" : wishes.torque_array ? "-%a" : ".%a");
}

// Where a relative path starts. Whoever types one at a prompt does not mean the home directory.
const std::string& base_of(const WrittenPath& path, const Wishes& wishes) {
  const Dialect dialect = wishes.program.dialect;
  const bool typed = path.notation == Dialect::slurm && !path.text.empty();
  const bool from_submit = dialect == Dialect::pbs || (dialect == Dialect::gridengine && typed);
  return from_submit ? wishes.submitter.directory : wishes.program.directory;
}

bool names_a_directory(std::string_view pattern, const std::string& base, const Wishes& wishes) {
  std::string path;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const char code = pattern[at] == '%' && at + 1 < pattern.size() ? pattern[++at] : '\0';
    if (code == 'u' || code == 'x') {
      path += code == 'u' ? wishes.submitter.user : wishes.terms.name;
    } else {
      if (code != '\0' && code != '%' && code != '{') path += '%';
      path += pattern[at];
    }
  }
  std::error_code error;
  return path.ends_with('/') || std::filesystem::is_directory(path_from(base, path), error);
}

std::string anchored(const std::string& pattern, const std::string& base, const Wishes& wishes) {
  return base == wishes.program.directory ? pattern : path_from(literal_pattern(base), pattern);
}

std::string output_pattern(const WrittenPath& path, char stream, Wishes& wishes) {
  const std::string& base = base_of(path, wishes);
  std::string pattern = translated(path, wishes);
  if (pattern.empty()) {
    pattern = default_name(wishes, stream);
  } else if (names_a_directory(pattern, base, wishes)) {
    pattern = path_from(pattern, default_name(wishes, stream));
  } else if (wishes.torque_array && path.notation == Dialect::pbs && pattern != "/dev/null" &&
             pattern.find("%a") == std::string::npos) {
    pattern += "-%a";
  }
  return anchored(pattern, base, wishes);
}

void warn_if_tasks_share(const std::string& pattern, Wishes& wishes) {
  const auto& array = wishes.terms.array;
  const bool portable = wishes.terms.request.portable;
  if (!array || array->size() < 2) return;
  if (!portable && wishes.program.open_mode == OpenMode::append) return;
  if (pattern.empty() || pattern.starts_with("/dev/")) return;
  if (differs_by_task(pattern, wishes.program.columns)) return;
  if (portable) {
    wishes.warn(
        fmt::format("each task's {} replaces the last; put %a in the name", in_quotes(pattern)));
    return;
  }
  wishes.warn(
      fmt::format("each task empties {} as it starts; put %a in the name, or add "
                  "--open-mode=append",
                  in_quotes(pattern)));
}

}  // namespace

void settle_paths(Wishes& wishes) {
  Program& program = wishes.program;
  if (!wishes.input.text.empty()) {
    program.input =
        anchored(translated(wishes.input, wishes), base_of(wishes.input, wishes), wishes);
  }
  if (wishes.join == Join::unsaid) {
    const bool two_files =
        program.dialect == Dialect::pbs || program.dialect == Dialect::gridengine;
    wishes.join = two_files || !wishes.error.text.empty() ? Join::apart : Join::into_output;
  }
  const bool into_error = wishes.join == Join::into_error;
  program.output = into_error ? output_pattern(wishes.error, 'e', wishes)
                              : output_pattern(wishes.output, 'o', wishes);
  if (wishes.join == Join::apart) {
    program.error = output_pattern(wishes.error, 'e', wishes);
    if (program.error == program.output) program.error.clear();
  } else if (const WrittenPath& unused = into_error ? wishes.output : wishes.error;
             !unused.text.empty()) {
    wishes.warn(fmt::format("nothing is written to {}, because -j joins output and errors",
                            in_quotes(unused.text)));
  }
  warn_if_tasks_share(program.output, wishes);
  warn_if_tasks_share(program.error, wishes);
}

}  // namespace sheaf
