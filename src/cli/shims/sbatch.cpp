// sbatch.

#include <fmt/core.h>

#include "cli/shims/slurm_words.h"
#include "formats/dialects.h"

namespace sheaf::cli::shims {

Result<int> sbatch(const Use& use) {
  ParsedWords words = SHEAF_TRY(slurm_rules().parse(use.words));
  words.after_dashes = false;
  Client client;
  SHEAF_TRY(slurm::check_clusters(use, words, client));
  std::erase_if(words.options, [](const GivenOption& it) { return it.name == "clusters"; });
  const Submitted submitted =
      SHEAF_TRY(submit(client, use, Dialect::slurm, words).map_error([](Error error) {
        // Only an option that it does not know gives 255.
        error.code = ErrorCode::invalid;
        return error;
      }));
  const JobDetail& job = submitted.job;
  if (submitted.is_trial) {
    fmt::print(stderr, "sbatch: Job would use {} processors in partition {}\n", job.request.cpus(),
               job.queue);
  } else if (submitted.is_terse || !words.has("quiet")) {
    fmt::print("{}{}\n", submitted.is_terse ? "" : "Submitted batch job ", job.id.text());
  }
  return status_of(client, submitted);
}

}  // namespace sheaf::cli::shims
