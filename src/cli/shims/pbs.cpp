// qsub, qstat and qdel, as PBS Professional and Torque have them.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/posix.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/shims/jobs.h"
#include "formats/dialects.h"
#include "formats/values.h"
#include "model/named_value.h"

namespace sheaf::cli::shims {
namespace {

constexpr int kUnknownJob = 153;
constexpr int kFinishedJob = 35;

constexpr auto kStatOptions = std::to_array<Option>({{"full", 'f'},
                                                     {"one-line", '1'},
                                                     {"history", 'x'},
                                                     {"tasks", 't'},
                                                     {"alternative", 'a'},
                                                     {"wide", 'w'},
                                                     {"user", 'u', "USERS"},
                                                     {"format", 'F', "json"},
                                                     {"server", 'B'}});

// An array's tasks have rows of their own, and so has the whole.
struct Entry {
  std::string id;
  TaskRow row;
  char state = 'Q';
};

char letter_of(const JobView& job, bool with_history) {
  const State state = shown_state(job);
  if (has_ended(state)) return with_history ? 'F' : 'C';
  if (state == State::held || job.reason == Reason::dependency) return 'H';
  if (state == State::pending) return job.reason == Reason::begin_time ? 'W' : 'Q';
  return state == State::running ? 'R' : 'S';
}

std::string id_of(const TaskRef& id, bool is_array, const std::string& site) {
  const std::string index = id.task ? fmt::format("[{}]", *id.task) : is_array ? "[]" : "";
  return fmt::format("{}{}.{}", raw(id.job), index, site);
}

std::vector<Entry> entries_of(const std::vector<TaskRow>& rows, const ParsedWords& words,
                              const std::vector<TaskRef>& ids, const std::string& site) {
  std::vector<Entry> entries;
  std::size_t whole = 0;
  for (const TaskRow& row : rows) {
    const char letter = letter_of(row, words.has("history"));
    const bool is_named =
        row.id.task && !ids.empty() && std::ranges::count(ids, TaskRef{row.id.job}) == 0;
    if (row.id.task && !is_named) {
      if (entries.empty() || entries[whole].row.id.job != row.id.job) {
        whole = entries.size();
        entries.push_back({id_of({row.id.job}, true, site), row, letter});
      }
      char& state = entries[whole].state;
      // Begun, until all have ended.
      if (state != letter || letter == 'R') state = 'B';
      // A program that looks for its tasks must find them.
      if (!words.has("tasks") && !words.has("full")) continue;
    }
    for (const TaskRow& task : one_by_one({row}))
      entries.push_back({id_of(task.id, false, site), task, letter});
  }
  return entries;
}

std::vector<NamedValue> attributes_of(const Entry& entry) {
  const TaskRow& row = entry.row;
  const auto date = [](Instant time) { return format_local(time, "%a %b %e %T %Y"); };
  std::vector<NamedValue> all{{"Job_Name", row.name},
                              {"Job_Owner", row.user + "@" + row.site},
                              {"job_state", std::string(1, entry.state)},
                              {"queue", row.queue},
                              {"ctime", date(row.submit_time)},
                              {"Resource_List.ncpus", std::to_string(row.request.cpus())},
                              {"Resource_List.nodect", std::to_string(row.request.nodes)}};
  if (const auto& memory = row.request.memory_mib)
    all.push_back({"Resource_List.mem", fmt::format("{}mb", *memory)});
  if (row.request.time) all.push_back({"Resource_List.walltime", in_hours(*row.request.time)});
  if (row.start_time && !is_waiting(row.state)) {
    all.insert(all.end(), {{"stime", date(*row.start_time)},
                           {"exec_host", join(row.nodes, "+")},
                           {"resources_used.walltime", in_hours(elapsed(row))}});
  }
  if (row.usage) {
    all.insert(all.end(),
               {{"resources_used.cput", in_hours(row.usage->cpu_time)},
                {"resources_used.mem", fmt::format("{}kb", row.usage->peak_memory_kib)}});
  }
  if (has_ended(row.state) && row.exit_code)
    all.push_back({"Exit_status", std::to_string(*row.exit_code)});
  if (row.message) all.push_back({"comment", *row.message});
  return all;
}

void print_as_json(const std::vector<Entry>& entries, const std::string& site) {
  const auto quoted = [](const std::string& text) { return as_utf8(to_json(text)); };
  std::vector<std::string> jobs;
  for (const Entry& entry : entries) {
    std::vector<std::string> members;
    for (const auto& [name, value] : attributes_of(entry))
      members.push_back(quoted(name) + ":" + (name == "Exit_status" ? value : quoted(value)));
    jobs.push_back(fmt::format("{}:{{{}}}", quoted(entry.id), join(members, ",")));
  }
  fmt::print("{{\"pbs_server\":{},\"Jobs\":{{{}}}}}\n", quoted(site), join(jobs, ","));
}

void print_in_full(const std::vector<Entry>& entries) {
  for (const Entry& entry : entries) {
    fmt::print("Job Id: {}\n", entry.id);
    for (const auto& [name, value] : attributes_of(entry))
      fmt::print("    {} = {}\n", name, printable(value));
    fmt::print("\n");
  }
}

void print_table(const std::vector<Entry>& entries) {
  fmt::print(
      "Job id            Name             User              Time Use S Queue\n"
      "----------------  ---------------- ----------------  -------- - -----\n");
  for (const auto& [id, row, state] : entries) {
    fmt::print("{:17} {:16.16} {:16.16}  {:>8} {} {}\n", id, one_word(row.name), row.user,
               is_waiting(row.state) ? "0" : in_hours(elapsed(row)), state, row.queue);
  }
}

void print_alternative(const std::vector<Entry>& entries, const std::string& site) {
  fmt::print(
      "\n{}:\n{:>80}\n"
      "Job ID          Username Queue    Jobname    SessID NDS TSK Memory Time  S Time\n"
      "--------------- -------- -------- ---------- ------ --- --- ------ ----- - -----\n",
      site, "Req'd  Req'd   Elap ");
  const auto minutes = [](Duration time) {
    return in_hours(time).substr(0, in_hours(time).size() - 3);
  };
  for (const auto& [id, row, state] : entries) {
    const Request& request = row.request;
    fmt::print("{:15} {:8.8} {:8.8} {:10.10} {:>6} {:3} {:3} {:>6} {:>5} {} {:>5}\n", id, row.user,
               row.queue, one_word(row.name), "--", request.nodes, request.cpus(),
               request.memory_mib ? fmt::format("{}mb", *request.memory_mib) : "--",
               request.time ? minutes(*request.time) : "--", state,
               is_waiting(row.state) ? "--" : minutes(elapsed(row)));
  }
}

}  // namespace

Result<int> pbs_qsub(const Use& use) {
  ParsedWords words = SHEAF_TRY(pbs_rules().parse(use.words));
  const bool is_quiet =
      std::erase_if(words.options, [](const GivenOption& it) { return it.name == "z"; }) > 0;
  Client client;
  const std::string site = SHEAF_TRY(site_name(client));
  const Submitted submitted = SHEAF_TRY(submit(client, use, Dialect::pbs, words));
  if (!is_quiet) fmt::print("{}\n", id_of(submitted.job.id, submitted.job.tasks.has_value(), site));
  return status_of(client, submitted);
}

Result<int> pbs_qstat(const Use& use) {
  const ParsedWords words = SHEAF_TRY(parse_words(kStatOptions, use.words, Operands::anywhere));
  if (lower(words.last("format").value_or("json")) != "json")
    return fail(ErrorCode::usage, "-F is supported only with json");
  Client client;
  const std::string site = SHEAF_TRY(site_name(client));
  if (words.has("server")) {
    fmt::print("Server: {}\n    server_state = Active\n\n", site);
    return 0;
  }
  const std::vector<std::string> users = listed(words, "user");
  TaskQuery query{.user = the_only(users)};
  std::vector<std::string> queues;
  for (const std::string& word : words.operands) {
    if (const auto id = parse_foreign_id(word)) {
      query.jobs.push_back(*id);
    } else if (!word.starts_with('@')) {
      queues.emplace_back(cut(word, '@').first);
    }
  }
  if (words.has("history")) query.since = wall_clock() - std::chrono::weeks(2);
  if (!query.jobs.empty()) query.since = Instant{};
  std::vector<TaskRow> rows = SHEAF_TRY(list_rows(client, query));
  int status = 0;
  for (const TaskRef& id : query.jobs) {
    if (std::ranges::any_of(rows, [&](const TaskRow& it) { return it.id.job == id.job; })) continue;
    fmt::print(stderr, "qstat: Unknown Job Id {}\n", id_of(id, false, site));
    status = kUnknownJob;
  }
  std::erase_if(rows, [&](const TaskRow& it) {
    return !is_among(users, it.user) || !is_among(queues, it.queue);
  });
  const std::vector<Entry> entries = entries_of(rows, words, query.jobs, site);
  if (words.has("format")) {
    print_as_json(entries, site);
  } else if (words.has("full")) {
    print_in_full(entries);
  } else if (!entries.empty()) {
    words.has("alternative") || !users.empty() ? print_alternative(entries, site)
                                               : print_table(entries);
  }
  return status;
}

Result<int> pbs_qdel(const Use& use) {
  const ParsedWords words = SHEAF_TRY(parse_words({}, use.words, Operands::anywhere));
  if (words.operands.empty()) return fail(ErrorCode::usage, "it needs the ids of jobs");
  Client client;
  const std::string site = SHEAF_TRY(site_name(client));
  int status = 0;
  for (const std::string& word : words.operands) {
    // Another server's job may have the same number.
    if (word.find('.') != std::string::npos && cut(word, '.').second != site) {
      fmt::print(stderr, "qdel: Unknown Job Id {}\n", printable(word));
      status = kUnknownJob;
      continue;
    }
    const std::vector<TaskRef> ids = word == "all"
                                         ? SHEAF_TRY(live_jobs(client, {client.user_name()}))
                                         : std::vector{SHEAF_TRY(parse_foreign_id(word))};
    for (const TaskRef& id : ids) {
      const Result<ControlReceipt> receipt = act(client, Action::cancel, id);
      if (receipt) continue;
      const ErrorCode code = receipt.error().code;
      if (code != ErrorCode::not_found && code != ErrorCode::conflict &&
          code != ErrorCode::forbidden)
        return fail(receipt.error());
      fmt::print(stderr, "qdel: {} {}\n",
                 code == ErrorCode::not_found  ? "Unknown Job Id"
                 : code == ErrorCode::conflict ? "Job has finished"
                                               : "Unauthorized Request",
                 printable(word));
      status = code == ErrorCode::not_found  ? kUnknownJob
               : code == ErrorCode::conflict ? kFinishedJob
                                             : 1;
    }
  }
  return status;
}

}  // namespace sheaf::cli::shims
