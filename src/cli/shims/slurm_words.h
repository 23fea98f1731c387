// slurm_words.h: Slurm's spellings of ids, states, times and lists of nodes.
#pragma once

#include <string>
#include <vector>

#include "cli/shims/jobs.h"

namespace sheaf::cli::shims::slurm {

// Each word is a list such as "12,13_4,14_[1-3]". A step, as in "12.0", stands for its job.
[[nodiscard]] Result<std::vector<TaskRef>> read_ids(const std::vector<std::string>& words);
// Refuses a step, for a command that would change all of its job.
[[nodiscard]] Result<std::vector<TaskRef>> read_job_ids(const std::vector<std::string>& words);

// "12", "12_3" or "12_[4-9%2]"
[[nodiscard]] std::string id_of(const TaskRow& row);
[[nodiscard]] std::string indices_of(const TaskRow& row);

struct JobState {
  std::string_view code;  // "PD"
  std::string_view name;  // "PENDING"
};
[[nodiscard]] JobState state_of(const JobView& job);
// Gives their names. "all" gives every one.
[[nodiscard]] Result<std::vector<std::string>> read_states(const std::vector<std::string>& words);
[[nodiscard]] std::string reason_of(const JobView& job);
[[nodiscard]] std::string exit_code_of(const JobView& job);  // "3:0", or "0:9" for a signal.
[[nodiscard]] std::string dependencies_of(const TaskRow& row);

// Empty while it waits.
[[nodiscard]] std::string nodes_of(const JobView& job);
// "c", of "c01".
[[nodiscard]] std::string_view stem_of(std::string_view name);
// "c[01-03,07],login"
[[nodiscard]] std::string host_list(const std::vector<std::string>& names);

[[nodiscard]] std::string short_clock(Seconds time);  // "0:04", "1-02:00:00"
[[nodiscard]] std::string long_clock(Seconds time);   // "00:00:04", "1-02:00:00"
[[nodiscard]] std::string date(std::optional<Instant> time, std::string_view otherwise);
[[nodiscard]] std::optional<Instant> start_of(const JobView& job);
// Or when it would reach its limit.
[[nodiscard]] std::optional<Instant> end_of(const JobView& job);
[[nodiscard]] std::string size(std::int64_t mib);  // "100M", "4G"
[[nodiscard]] std::string or_null(const std::string& text);

// --user and --me.
[[nodiscard]] std::vector<std::string> users_in(const ParsedWords& words, Client& client);
// --clusters can name only this site, which answers for the grid.
[[nodiscard]] Result<void> check_clusters(const Use& use, const ParsedWords& words, Client& client);

// How long squeue and scontrol remember a job that has ended.
inline constexpr Seconds kMinJobAge{300};

}  // namespace sheaf::cli::shims::slurm
