#include "cli/selection.h"

#include <algorithm>
#include <array>

#include "base/enum.h"
#include "base/text.h"

namespace sheaf::cli {
namespace {

std::int64_t count_of(const TaskCounts& tasks, State state) {
  const std::array counts{tasks.pending,   tasks.held,      tasks.staging, tasks.running,
                          tasks.suspended, tasks.completed, tasks.failed,  tasks.cancelled};
  return counts.at(static_cast<std::size_t>(state));
}

}  // namespace

std::vector<Option> selection_options(std::span<const Option> more) {
  std::vector<Option> options{
      {"user", 'u', "USER", "only this user's jobs"},
      {"name", 0, "PATTERN", "only jobs with this name; * and ? match anything"},
      {"state", 0, "STATE,...",
       "pending, held, staging, running, suspended, completed, failed, cancelled"}};
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

Result<std::vector<State>> selected_states(const ParsedWords& words) {
  std::vector<State> states;
  for (const GivenOption& option : words.options) {
    if (option.name != "state") continue;
    const std::vector<State> listed = SHEAF_TRY(parse_states(option.value));
    states.insert(states.end(), listed.begin(), listed.end());
  }
  return states;
}

Result<std::vector<TaskRef>> given_ids(const ParsedWords& words) {
  std::vector<TaskRef> ids;
  for (const std::string& word : words.operands) {
    for (const std::string_view part : split(word, ',')) {
      const auto id = TaskRef::parse(part);
      if (!id) return fail(ErrorCode::usage, id.error().message, id.error().hint);
      ids.push_back(*id);
    }
  }
  return ids;
}

Result<TaskRef> the_one_id(const ParsedWords& words) {
  const std::vector<TaskRef> ids = SHEAF_TRY(given_ids(words));
  if (ids.size() != 1) return fail(ErrorCode::usage, "give one job id");
  return ids[0];
}

Result<net::Query> selection_query(const ParsedWords& words) {
  net::Query query;
  for (const char* name : {"user", "name"}) {
    if (const auto value = words.last(name)) query[name] = *value;
  }
  for (const State state : SHEAF_TRY(selected_states(words))) {
    std::string& list = query["state"];
    list.append(list.empty() ? "" : ",").append(name_of(state));
  }
  return query;
}

Result<std::vector<JobView>> list_jobs(Client& client, net::Query query) {
  std::vector<JobView> all;
  while (true) {
    const auto page = SHEAF_TRY(client.get<std::vector<JobView>>("/v1/jobs", query));
    all.insert(all.end(), page.begin(), page.end());
    if (std::ssize(page) < kPageSize) return all;
    query["after"] = page.back().id.text();
  }
}

Result<std::vector<TaskRef>> chosen_jobs(Client& client, const ParsedWords& words,
                                         bool with_ended) {
  std::vector<TaskRef> ids = SHEAF_TRY(given_ids(words));
  net::Query query = SHEAF_TRY(selection_query(words));
  if (!ids.empty() && (words.has("user") || words.has("name"))) {
    return fail(ErrorCode::usage, "give job ids, or --user and --name, but not both");
  }
  if (!ids.empty()) return ids;
  if (query.empty()) {
    return fail(ErrorCode::usage, "give a job id, or choose jobs with --user, --name or --state");
  }
  query.try_emplace("user", client.user_name());
  if (with_ended) query["all"] = "true";
  for (const JobView& job : SHEAF_TRY(list_jobs(client, query))) {
    // Its workflow, which is older, stands for it.
    if (!job.workflow || !std::ranges::binary_search(ids, *job.workflow)) ids.push_back(job.id);
  }
  if (query.erase("state") == 0) return ids;

  // An array that runs is not pending itself, but `cancel --state pending` means its tasks too.
  query.erase("all");
  const std::vector<State> states = SHEAF_TRY(selected_states(words));
  for (const JobView& job : SHEAF_TRY(list_jobs(client, query))) {
    const auto has_some = [&](State state) { return job.tasks && count_of(*job.tasks, state) > 0; };
    if (std::ranges::any_of(states, has_some)) ids.push_back(job.id);
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

}  // namespace sheaf::cli
