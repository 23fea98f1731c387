#include "model/sealing.h"

#include <algorithm>

namespace sheaf {
namespace {

Program closed(const Program& program) {
  const Luggage inner = program.luggage.value_or(Luggage{});
  Luggage luggage{.inputs = program.envelope,
                  .job_directory = inner.job_directory,
                  .returns = inner.returns,
                  .new_files_to = inner.new_files_to,
                  .new_files_in_folders = inner.new_files_in_folders};
  // A file that cannot be uploaded comes back instead.
  for (const WebFile& upload : inner.uploads)
    luggage.uploads.push_back({upload.path, "https://sealed.invalid/"});
  return {.dialect = program.dialect,
          .arguments = {"(sealed)"},
          .directory = program.directory,
          .directory_inode = program.directory_inode,
          .output = program.output,
          .error = program.error,
          .open_mode = program.open_mode,
          .umask = program.umask,
          .columns = program.columns,
          .luggage = std::move(luggage),
          .origin = program.origin,
          .envelope = program.envelope};
}

bool names_results(const Program& program, const std::string& column) {
  const Luggage luggage = program.luggage.value_or(Luggage{});
  std::string patterns = program.output + program.error + luggage.new_files_to;
  for (const Return& each : luggage.returns) patterns += each.path + each.destination;
  for (const WebFile& upload : luggage.uploads) patterns += upload.path;
  return patterns.find("{" + column + "}") != std::string::npos;
}

}  // namespace

Submission closed(const Submission& job) {
  Submission outside{.key = job.key,
                     .dry_run = job.dry_run,
                     .terms = job.terms,
                     .program = closed(job.program),
                     .rows = job.rows};
  for (std::size_t column = 0; column < job.program.columns.size(); ++column) {
    if (names_results(job.program, job.program.columns[column])) continue;
    for (SweepRow& row : outside.rows) {
      if (column < row.size()) row[column].clear();
    }
  }
  return outside;
}

}  // namespace sheaf
