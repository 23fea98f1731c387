#include "cli/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/enum.h"
#include "base/text.h"

namespace sheaf::cli {
namespace {

// Each takes a request of its own.
constexpr std::int64_t kMostNamedTasks = 10'000;

std::int64_t count_of(const TaskCounts& tasks, State state) {
  const std::array counts{tasks.pending,   tasks.held,      tasks.staging, tasks.running,
                          tasks.suspended, tasks.completed, tasks.failed,  tasks.cancelled};
  return counts.at(static_cast<std::size_t>(state));
}

// "12_[1,4-6]"
Result<void> add_tasks(std::string_view word, std::size_t bracket, std::vector<TaskRef>& ids) {
  const Result<TaskRef> array = TaskRef::parse(word.substr(0, bracket));
  if (!array || array->task)
    return invalid(in_quotes(word) + " is not a job id",
                   "several tasks are written like '12_[1,4-6]'");
  const IndexSet tasks =
      SHEAF_TRY(IndexSet::parse(word.substr(bracket + 2, word.size() - bracket - 3)));
  if (tasks.empty() || tasks.size() > kMostNamedTasks) {
    return invalid(fmt::format("{} must name from 1 to {} tasks", in_quotes(word), kMostNamedTasks),
                   "for more, give the job's id and --state");
  }
  tasks.for_each([&](TaskIndex task) { ids.push_back({array->job, task}); });
  return {};
}

Result<void> add_ids(std::string_view word, std::vector<TaskRef>& ids) {
  const std::size_t bracket = word.find("_[");
  if (bracket != std::string_view::npos && word.ends_with(']'))
    return add_tasks(word, bracket, ids);
  std::optional<TaskRef> before;
  for (const std::string_view part : split(word, ',')) {
    const TaskRef id = SHEAF_TRY(TaskRef::parse(part));
    if (before && before->task && !id.task) {
      return invalid(fmt::format("in {}, {} could be a job or a task", in_quotes(word), id.text()),
                     fmt::format("write '{}_[{},{}]' for tasks, or put a space between ids",
                                 raw(before->job), *before->task, id.text()));
    }
    before = ids.emplace_back(id);
  }
  return {};
}

}  // namespace

std::vector<Option> selection_options(std::span<const Option> more) {
  std::vector<Option> options{
      {"user", 'u', "USER", "only this user's jobs"},
      {"name", 0, "PATTERN", "only jobs with this name; * and ? match anything"},
      kStateOption};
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
    SHEAF_TRY(add_ids(word, ids).map_error([](Error error) {
      error.code = ErrorCode::usage;
      return error;
    }));
  }
  return ids;
}

Result<TaskRef> the_one_id(const ParsedWords& words) {
  const std::vector<TaskRef> ids = SHEAF_TRY(given_ids(words));
  if (ids.size() != 1) return fail(ErrorCode::usage, "give one job id");
  return ids[0];
}

ParsedWords with_failed_as_state(ParsedWords words) {
  if (words.has("failed")) words.options.push_back({"state", "failed"});
  return words;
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

Result<std::vector<JobView>> all_jobs(Client& client, const std::string& path, net::Query query,
                                      Persistence how) {
  const auto go_past = [](net::Query& next, const JobView& last) {
    next["after"] = last.id.text();
  };
  return all_pages<JobView>(client, path, std::move(query), go_past, how);
}

Result<std::vector<JobView>> list_jobs(Client& client, net::Query query) {
  return all_jobs(client, "/v1/jobs", std::move(query));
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
