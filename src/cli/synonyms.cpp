#include "cli/synonyms.h"

#include <array>
#include <utility>

#include "base/text.h"

namespace sheaf::cli {
namespace {

constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"submit", "sbatch qsub bsub add"},
    {"run", "srun salloc exec"},
    {"jobs", "squeue qstat bjobs status list ls ps"},
    {"jobs --all", "sacct history"},
    {"show", "scontrol info describe"},
    {"logs", "output tail cat"},
    {"cancel", "scancel qdel bkill kill rm delete"},
    {"suspend", "pause"},
    {"requeue", "rerun retry resubmit"},
    {"update", "qalter modify edit"},
    {"fetch", "get download results"},
    {"reserve", "reservations"},
    {"nodes", "sinfo machines hosts"},
    {"nodes drain", "drain"},
    {"nodes resume", "undrain"},
    {"sites", "peer peers"},
    {"queues", "partitions"},
    {"policy reload", "reload reconfigure"},
    {"policy check", "config"},
    {"users revoke", "revoke"},
    {"up", "start restart init"},
    {"down", "stop shutdown"},
    {"leave", "unjoin uninstall logout"},
    {"--version", "version"},
});

}  // namespace

std::optional<std::string_view> command_meant(std::string_view typed,
                                              const std::vector<std::string_view>& commands) {
  for (const auto& [command, others] : kSynonyms) {
    if (is_one_of(typed, others)) return command;
  }
  return nearest(typed, commands);
}

}  // namespace sheaf::cli
