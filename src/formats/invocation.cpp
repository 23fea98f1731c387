#include "formats/invocation.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "formats/condor_words.h"
#include "formats/job_variables.h"
#include "formats/paths.h"
#include "formats/placeholders.h"
#include "model/patterns.h"

namespace sheaf {
namespace {

const std::string* value_of(std::string_view name, const Program& program, const SweepRow& row) {
  const auto column = std::ranges::find(program.columns, name);
  const auto at = static_cast<std::size_t>(column - program.columns.begin());
  return column != program.columns.end() && at < row.size() ? &row[at] : nullptr;
}

// A sweep's value may hold what a URL has to spell out.
std::string url_for(std::string_view pattern, const PatternFacts& facts) {
  std::string url;
  for (const char c : fill_pattern(pattern, facts)) {
    const auto byte = static_cast<unsigned char>(c);
    url += byte > ' ' && byte <= '~' ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return url;
}

Luggage filled(Luggage luggage, const PatternFacts& facts) {
  const auto fill = [&](std::string& path) {
    if (!path.empty()) path = tidy_path(fill_pattern(path, facts));
  };
  for (auto* files : {&luggage.downloads, &luggage.uploads}) {
    for (WebFile& file : *files) {
      fill(file.path);
      file.url = url_for(file.url, facts);
    }
  }
  for (Return& each : luggage.returns) {
    fill(each.path);
    fill(each.destination);
  }
  for (std::string& path : luggage.checkpoint_files) fill(path);
  fill(luggage.conda);
  fill(luggage.new_files_to);
  return luggage;
}

void fill_condor_words(Invocation& invocation, const Program& program, const AttemptFacts& facts) {
  const auto with_id = [&](const std::string& word) {
    return join(condor::split_at_cluster(word), std::to_string(raw(facts.job)));
  };
  const auto add_words = [&](std::vector<std::string>& words, const std::string& text) {
    for (const std::string& word : condor::split_words(text).value_or(std::vector{text})) {
      words.push_back(with_id(word));
    }
  };
  for (const std::string& word : std::exchange(invocation.arguments, {})) {
    const std::string_view name = word.empty() ? "" : placeholder_at(word, 0).value_or("");
    const std::string* value =
        word.size() == name.size() + 2 ? value_of(name, program, facts.row) : nullptr;
    if (value != nullptr && name == condor::kArgumentsColumn) {
      add_words(invocation.arguments, *value);
    } else {
      const bool is_program = value != nullptr && name == condor::kExecutableColumn;
      invocation.arguments.push_back(with_id(is_program ? *value : word));
    }
  }
  if (const std::string* variables = value_of(condor::kEnvironmentColumn, program, facts.row)) {
    add_words(invocation.variables, *variables);
  }
}

}  // namespace

Invocation make_invocation(const Terms& terms, const Program& program, const AttemptFacts& facts) {
  const TaskRef self{facts.job, terms.array ? std::optional(facts.task) : std::nullopt};
  const PatternFacts known{.job = facts.job,
                           .task_number = facts.task_number,
                           .task = self.task,
                           .attempt = facts.attempt,
                           .name = terms.name,
                           .user = facts.user,
                           .node = facts.node,
                           .columns = program.columns,
                           .row = facts.row};
  const auto path_for = [&](std::string_view pattern) -> std::string {
    if (pattern.empty()) return "";
    const std::string path = fill_pattern(pattern, known);
    return program.luggage ? tidy_path(path) : path_from(program.directory, path);
  };
  Invocation invocation{.label = self.text(),
                        .interpreter = program.interpreter,
                        .arguments = program.arguments,
                        .directory = program.luggage ? "" : program.directory,
                        .input = path_for(program.input),
                        .output = path_for(program.output),
                        .error = path_for(program.error),
                        .append = program.open_mode == OpenMode::append ||
                                  (program.open_mode == OpenMode::fresh && facts.attempt > 1),
                        .umask = program.umask,
                        .software = facts.request.software,
                        .task = facts.task};
  const Request& request = facts.request;
  const Company company = terms.company.value_or(Company{});
  invocation.seat = {.name = facts.node,
                     .nodes = request.nodes,
                     .ranks = request.ranks,
                     .cpus_per_rank = request.cpus_per_rank,
                     .part = company.part,
                     .parts = company.parts,
                     .no_kill = program.no_kill};
  invocation.containers = {program.images, program.dialect == Dialect::tes};
  if (request.interactive)
    invocation.streams = program.terminal ? Streams::terminal : Streams::pipes;
  if (invocation.error == invocation.output) invocation.error.clear();
  if (program.luggage) invocation.luggage = filled(*program.luggage, known);
  add_job_variables(invocation, terms, program, facts);
  if (program.dialect == Dialect::htcondor) {
    fill_condor_words(invocation, program, facts);
  } else if (!program.columns.empty()) {
    for (std::string& word : invocation.arguments) {
      word = fill_placeholders(
          word, [&](std::string_view name) { return value_of(name, program, facts.row); });
    }
  }
  return invocation;
}

}  // namespace sheaf
