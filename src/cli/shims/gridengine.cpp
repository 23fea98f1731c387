// qsub, qstat and qdel, as Grid Engine has them.

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/text.h"
#include "cli/output.h"
#include "cli/shims/jobs.h"
#include "formats/dialects.h"
#include "formats/values.h"

namespace sheaf::cli::shims {
namespace {

constexpr auto kStatOptions = std::to_array<Option>(
    {{"u", 0, "USERS"}, {"q", 0, "QUEUES"}, {"s", 0, "STATES"}, {"j", 0, "IDS"}, {"g", 0, "d"}});
constexpr auto kDeleteOptions =
    std::to_array<Option>({{"u", 0, "USERS"}, {"t", 0, "RANGE"}, {"f"}});

std::string_view letters_of(const JobView& job) {
  const State state = shown_state(job);
  if (state == State::held || job.reason == Reason::dependency) return "hqw";
  return state == State::pending ? "qw" : state == State::running ? "r" : "s";
}

// "all.q", "*@c0[12]". A job that waits may yet get any node.
bool is_in_queue(const TaskRow& row, const std::string& pattern) {
  const auto matches = [](std::string_view wanted, const std::string& name) {
    return wanted.empty() || fnmatch(std::string(wanted).c_str(), name.c_str(), 0) == 0;
  };
  const auto [queue, node] = cut(pattern, '@');
  return matches(queue, row.queue) &&
         (is_waiting(row.state) || std::ranges::any_of(row.nodes, std::bind_front(matches, node)));
}

void print_table(const std::vector<TaskRow>& rows) {
  const std::string_view header =
      "job-ID  prior   name       user         state submit/start at     queue                     "
      "     slots ja-task-ID ";
  fmt::print("{}\n{}\n", header, std::string(header.size() - 1, '-'));
  for (const TaskRow& row : rows) {
    const bool waits = is_waiting(row.state);
    const std::string tasks = row.indices   ? stepped(*row.indices)
                              : row.id.task ? std::to_string(*row.id.task)
                                            : "       ";
    fmt::print("{:7} {:.5f} {:10.10} {:12.12} {:5} {} {:30.30} {:5} {}\n", raw(row.id.job),
               waits ? 0.0 : 0.5, one_word(row.name), row.user, letters_of(row),
               format_local(waits ? row.submit_time : row.start_time.value_or(row.submit_time),
                            "%m/%d/%Y %T"),
               waits || row.nodes.empty() ? "" : row.queue + "@" + row.nodes.front(),
               row.request.cpus(), tasks);
  }
}

Result<int> describe(Client& client, const std::vector<std::string>& ids) {
  std::vector<std::string> missing;
  for (const std::string& word : ids) {
    const TaskRef id = SHEAF_TRY(parse_foreign_id(word));
    const std::vector<TaskRow> rows = SHEAF_TRY(list_rows(client, {.jobs = {id}}));
    if (rows.empty()) {
      missing.push_back(word);
      continue;
    }
    const TaskRow& row = rows.front();
    fmt::print("{}\n", std::string(62, '='));
    for (const auto& [name, value] : std::initializer_list<std::pair<const char*, std::string>>{
             {"job_number:", std::to_string(raw(row.id.job))},
             {"submission_time:", format_local(row.submit_time, "%a %b %e %T %Y")},
             {"owner:", row.user},
             {"uid:", std::to_string(row.uid)},
             {"cwd:", row.directory},
             {"job_name:", row.name},
             {"script_file:", row.command.empty() ? "" : row.command.front()},
             {"scheduling info:", row.message.value_or("")}}) {
      fmt::print("{:28}{}\n", name, printable(value));
    }
  }
  if (missing.size() < ids.size()) return 0;
  fmt::print(stderr, "Following jobs do not exist: \n{}\n", printable(join(missing, ", ")));
  return 1;
}

// "12", "12.3" or "12.1-9:2"
Result<void> add_ids(std::string_view word, std::string_view range, std::vector<TaskRef>& ids) {
  const auto [job, own_range] = cut(word, '.');
  if (word.ends_with('.')) return invalid(in_quotes(word) + " lacks its tasks");
  return add_tasks(job, own_range.empty() ? range : own_range, ids);
}

}  // namespace

Result<int> gridengine_qsub(const Use& use) {
  ParsedWords words = SHEAF_TRY(gridengine_rules().parse(use.words));
  const bool is_command = SHEAF_TRY(parse_yes_or_no(words.last("b").value_or("n")));
  words.after_dashes = is_command;
  if (is_command && !words.operands.empty() &&
      SHEAF_TRY(parse_yes_or_no(words.last("shell").value_or("y")))) {
    words.options.insert(words.options.begin(), {{"N", job_name_for(words.operands.front())},
                                                 {"wrap", join(words.operands, " ")}});
    words.operands.clear();
  }
  std::erase_if(words.options, [](const GivenOption& it) { return is_one_of(it.name, "b shell"); });
  Client client;
  const Submitted submitted = SHEAF_TRY(submit(client, use, Dialect::gridengine, words));
  const JobDetail& job = submitted.job;
  const std::string id =
      job.id.text() + (job.array ? fmt::format(".{}-{}:{}", job.array->front(), job.array->back(),
                                               job.array->step())
                                 : "");
  if (submitted.is_trial) {
    fmt::print("verification: found suitable queue(s)\n");
  } else if (submitted.is_terse) {
    fmt::print("{}\n", id);
  } else {
    fmt::print("Your job{} {} (\"{}\") has been submitted\n", job.array ? "-array" : "", id,
               printable(job.name));
  }
  return status_of(client, submitted);
}

Result<int> gridengine_qstat(const Use& use) {
  const ParsedWords words =
      SHEAF_TRY(parse_dashed_words(kStatOptions, use.words, Operands::anywhere));
  if (!words.operands.empty())
    return invalid("invalid option argument " + in_quotes(words.operands.front()));
  const std::string states = words.last("s").value_or("prs");
  if (words.last("g").value_or("d") != "d") return invalid("-g is supported only with d");
  if (states.find_first_not_of("prsa") != std::string::npos)
    return invalid("-s is supported only with p, r, s and a");
  Client client;
  if (words.has("j")) return describe(client, listed(words, "j"));
  std::vector<std::string> users =
      words.has("u") ? listed(words, "u") : std::vector{client.user_name()};
  if (is_among(users, "*")) users.clear();
  const std::vector<std::string> queues =
      words.has("q") ? listed(words, "q") : std::vector<std::string>{"*"};
  std::vector<TaskRow> rows = SHEAF_TRY(list_rows(client, {.user = the_only(users)}));
  std::erase_if(rows, [&](const TaskRow& it) {
    const std::string letters = is_waiting(it.state) ? "ap" : "a" + std::string(letters_of(it));
    return !is_among(users, it.user) ||
           std::ranges::none_of(queues, std::bind_front(is_in_queue, std::cref(it))) ||
           states.find_first_of(letters) == std::string::npos;
  });
  if (words.has("g")) rows = one_by_one(rows);
  std::ranges::stable_sort(rows, {}, [](const TaskRow& it) { return is_waiting(it.state); });
  if (!rows.empty()) print_table(rows);
  return 0;
}

Result<int> gridengine_qdel(const Use& use) {
  const ParsedWords words =
      SHEAF_TRY(parse_dashed_words(kDeleteOptions, use.words, Operands::anywhere));
  if (words.operands.empty() != words.has("u"))
    return invalid("it needs either the ids of jobs or -u");
  if (words.has("t") && (words.has("u") || words.last("t") == ""))
    return invalid("-t needs a range, and a job's id");
  if (std::ranges::count(listed(words, "u"), "*") > 0)
    return invalid("-u '*' is not supported", "name the users");
  Client client;
  std::vector<TaskRef> ids = SHEAF_TRY(live_jobs(client, listed(words, "u")));
  for (const std::string& list : words.operands) {
    for (const std::string_view word : words_in(list, ","))
      SHEAF_TRY(add_ids(word, words.last("t").value_or(""), ids));
  }
  int status = 0;
  for (const TaskRef& id : ids) {
    const Result<ControlReceipt> receipt =
        act(client, Action::cancel, id, {.force = words.has("f")});
    const std::string job =
        id.task ? fmt::format("job-array task {}.{}", raw(id.job), *id.task) : "job " + id.text();
    if (receipt && receipt->tasks > 0) {
      fmt::print(
          "{} has {}\n", client.user_name(),
          has_ended(receipt->state) ? "deleted " + job : "registered the " + job + " for deletion");
      continue;
    }
    if (!receipt && !says_gone(receipt.error())) return fail(receipt.error());
    fmt::print("denied: job \"{}\" does not exist\n", raw(id.job));
    status = 1;
  }
  return status;
}

}  // namespace sheaf::cli::shims
