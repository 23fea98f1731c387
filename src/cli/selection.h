// selection.h: which jobs a command is about: by id, or by user, name and state.
#pragma once

#include <vector>

#include "cli/client.h"
#include "formats/options.h"

namespace sheaf::cli {

inline constexpr Option kStateOption{
    "state", 0, "STATE,...",
    "pending, held, staging, running, suspended, completed, failed, cancelled"};
inline constexpr Option kFailedOption{"failed", 0, "", "the same as --state failed"};
[[nodiscard]] ParsedWords with_failed_as_state(ParsedWords words);

// --user, --name and --state, followed by `more`.
[[nodiscard]] std::vector<Option> selection_options(std::span<const Option> more = {});

[[nodiscard]] Result<std::vector<State>> selected_states(const ParsedWords& words);
// Each word is "12", "12_3", "12_[1,4-6]", or a list such as "12,13".
[[nodiscard]] Result<std::vector<TaskRef>> given_ids(const ParsedWords& words);
[[nodiscard]] Result<TaskRef> the_one_id(const ParsedWords& words);

// The options as the API's list routes take them.
[[nodiscard]] Result<net::Query> selection_query(const ParsedWords& words);
// Every page of a route that lists jobs.
[[nodiscard]] Result<std::vector<JobView>> all_jobs(Client& client, const std::string& path,
                                                    net::Query query, Persistence how = {});
[[nodiscard]] Result<std::vector<JobView>> list_jobs(Client& client, net::Query query);

// The ids given, or else the jobs that the options select: one's own, unless --user names another.
// Ended jobs are among them only `with_ended`, or if --state asks for them.
[[nodiscard]] Result<std::vector<TaskRef>> chosen_jobs(Client& client, const ParsedWords& words,
                                                       bool with_ended);

}  // namespace sheaf::cli
