#include "model/luggage_check.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/patterns.h"

namespace sheaf {
namespace {

constexpr std::size_t kMostFilesNamed = 10'000;
constexpr std::size_t kLongestPattern = 4096;

enum class Kind : std::uint8_t {
  in_job,   // A path in the job's directory.
  result,   // A file among the results.
  results,  // A file or folder among the results, or their directory itself.
  url,
};

struct Named {
  std::string_view pattern;
  Kind kind;
  std::string_view field;
};

std::vector<Named> patterns_of(const Program& program, const Luggage& luggage) {
  std::vector<Named> all;
  const auto add_if_set = [&](const std::string& path, Kind kind, std::string_view field) {
    if (!path.empty()) all.push_back({path, kind, field});
  };
  if (program.input != "/dev/null") add_if_set(program.input, Kind::in_job, "input");
  if (program.output != "/dev/null") add_if_set(program.output, Kind::result, "output");
  if (program.error != "/dev/null") add_if_set(program.error, Kind::result, "error");
  add_if_set(luggage.conda, Kind::in_job, "conda");
  add_if_set(luggage.new_files_to, Kind::results, "stage-out");
  for (const auto& [path, url] : luggage.downloads) {
    all.insert(all.end(), {{path, Kind::in_job, "stage-in"}, {url, Kind::url, "stage-in"}});
  }
  for (const auto& [path, url] : luggage.uploads) {
    all.insert(all.end(), {{path, Kind::in_job, "stage-out"}, {url, Kind::url, "stage-out"}});
  }
  for (const Return& each : luggage.returns) {
    all.push_back({each.path, Kind::in_job, "stage-out"});
    all.push_back({each.destination, Kind::results, "stage-out"});
  }
  for (const std::string& path : luggage.checkpoint_files)
    all.push_back({path, Kind::in_job, "checkpoint"});
  return all;
}

Result<void> check_filled(const std::string& text, Kind kind, const Program& program) {
  if (text.find('\0') != std::string::npos) return invalid(in_quotes(text) + " has a NUL byte");
  if (kind == Kind::url) return check_url(text);
  if (text.empty() || (kind != Kind::results && tidy_path(text) == ".")) {
    return invalid(in_quotes(text) + " is not the name of a file");
  }
  if (stays_inside(text)) return {};
  if (kind == Kind::in_job) {
    return invalid(in_quotes(text) + " is outside the job's directory",
                   "write a relative path without '..'");
  }
  return invalid(in_quotes(text) + " is outside the directory of the job's results",
                 "a portable job writes only beneath " + printable(program.directory));
}

Result<void> check_pattern(const Named& named, const Submission& submission, std::int64_t& budget) {
  const Program& program = submission.program;
  if (named.pattern.size() > kLongestPattern) {
    return invalid(fmt::format("{} is longer than the limit of {} bytes", in_quotes(named.pattern),
                               kLongestPattern));
  }
  // No number can lead outside, and neither can the name of a user or a node.
  PatternFacts facts{.job = JobId{1},
                     .task_number = JobId{1},
                     .task = 1,
                     .name = submission.terms.name,
                     .user = "USER",
                     .node = "NODE",
                     .columns = program.columns};
  const bool by_row =
      std::ranges::any_of(pieces_of(named.pattern, program.columns),
                          [](const PatternPiece& piece) { return piece.column.has_value(); });
  // Each placeholder is looked for among the columns.
  const std::int64_t searching =
      std::ranges::count(named.pattern, '{') * std::ssize(program.columns) / 8;
  for (std::size_t at = 0; at < (by_row ? submission.rows.size() : 1); ++at) {
    if (by_row) facts.row = submission.rows[at];
    const std::string text = fill_pattern(named.pattern, facts);
    budget -= std::ssize(text) + std::ssize(named.pattern) + searching;
    if (budget < 0) {
      return invalid("the paths of all the tasks' files are longer than the limit of " +
                     bytes_in_words(kMostFilledBytes));
    }
    auto checked = check_filled(text, named.kind, program);
    if (checked) continue;
    if (!by_row) return checked;
    return fail(located(fmt::format("task {}", first_row_task(program) + at), checked.error()));
  }
  return {};
}

}  // namespace

Result<void> check_luggage(const Submission& submission, std::int64_t& budget) {
  const Request& request = submission.terms.request;
  const std::optional<Luggage>& luggage = submission.program.luggage;
  if (request.portable != luggage.has_value()) {
    return invalid("a job has luggage if its request is portable, and only then");
  }

  if (!luggage) return {};
  if (request.checkpoint.value_or(Checkpointing{}).transparent &&
      !luggage->checkpoint_files.empty())
    return invalid("a transparent checkpoint holds every file, so --checkpoint-file can name none");
  if (luggage->checkpoints != request.checkpoint.has_value())
    return invalid("luggage has checkpoints if the request has, and only then");
  if (luggage->downloads.size() + luggage->uploads.size() + luggage->returns.size() +
          luggage->checkpoint_files.size() >
      kMostFilesNamed) {
    return invalid(
        fmt::format("the job names more than the limit of {} outputs and URLs", kMostFilesNamed));
  }
  for (const Named& named : patterns_of(submission.program, *luggage)) {
    auto checked = check_pattern(named, submission, budget);
    if (checked) continue;
    checked.error().field = named.field;
    return checked;
  }
  return {};
}

}  // namespace sheaf
