// scancel.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/text.h"
#include "cli/shims/slurm_words.h"
#include "formats/values.h"

namespace sheaf::cli::shims {
namespace {

constexpr auto kCancelOptions = std::to_array<Option>({{"user", 'u', "USER"},
                                                       {"me"},
                                                       {"name", 'n', "NAME"},
                                                       {"jobname", 0, "NAME"},
                                                       {"partition", 'p', "NAME"},
                                                       {"account", 'A', "NAME"},
                                                       {"state", 't', "STATE"},
                                                       {"signal", 's', "SIG"},
                                                       {"batch", 'b'},
                                                       {"full", 'f'},
                                                       {"quiet", 'Q'},
                                                       {"clusters", 'M', "NAMES"}});

// Whole jobs, of which the site then takes the tasks in the states asked for.
Result<std::vector<TaskRef>> jobs_to_cancel(Client& client, const ParsedWords& words) {
  std::vector<TaskRef> ids = SHEAF_TRY(slurm::read_job_ids(words.operands));
  const std::vector<std::string> users = slurm::users_in(words, client);
  std::vector<std::string> names = listed(words, "name");
  std::ranges::move(listed(words, "jobname"), std::back_inserter(names));
  const std::vector<std::string> queues = listed(words, "partition");
  const std::vector<std::string> accounts = listed(words, "account");
  if (users.empty() && names.empty() && queues.empty() && accounts.empty()) {
    if (!ids.empty()) return ids;
    if (!words.has("state")) return invalid("No job identification provided");
  }
  // Even an administrator has to name others.
  const std::vector<std::string> owners =
      users.empty() && ids.empty() ? std::vector{client.user_name()} : users;
  std::vector<TaskRef> chosen;
  for (const TaskRow& row : SHEAF_TRY(list_rows(client, {.jobs = ids, .user = the_only(owners)}))) {
    if (!is_among(owners, row.user) || !is_among(names, row.name) || !is_among(queues, row.queue) ||
        !is_among(accounts, row.account)) {
      continue;
    }
    if (ids.empty()) chosen.push_back({row.id.job});
    std::ranges::copy_if(ids, std::back_inserter(chosen), [&](const TaskRef& id) {
      return id.job == row.id.job || id.job == row.number;
    });
  }
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

Result<ControlOptions> cancel_options(const ParsedWords& words) {
  ControlOptions options;
  options.signal.number = SHEAF_TRY(parse_signal(words.last("signal").value_or("KILL")));
  options.signal.shell_only = words.has("batch") && !words.has("full");
  for (const std::string& state : SHEAF_TRY(slurm::read_states(listed(words, "state")))) {
    if (!is_one_of(state, "PENDING RUNNING SUSPENDED"))
      return invalid("--state takes PENDING, RUNNING or SUSPENDED");
    const auto states = SHEAF_TRY(parse_states(state == "PENDING"   ? "pending,held"
                                               : state == "RUNNING" ? "staging,running"
                                                                    : "suspended"));
    options.states.insert(options.states.end(), states.begin(), states.end());
  }
  return options;
}

}  // namespace

Result<int> scancel(const Use& use) {
  const ParsedWords words = SHEAF_TRY(parse_words(kCancelOptions, use.words, Operands::anywhere));
  const ControlOptions options = SHEAF_TRY(cancel_options(words));
  const Action action = options.signal.number == SIGKILL ? Action::cancel : Action::signal;
  Client client;
  SHEAF_TRY(slurm::check_clusters(use, words, client));
  std::vector<TaskRef> ids = SHEAF_TRY(jobs_to_cancel(client, words));
  // Or each cancellation would make room for the next job on the list.
  std::ranges::sort(ids, std::greater{});
  int status = 0;
  for (const TaskRef& id : ids) {
    const Result<ControlReceipt> receipt = act(client, action, id, options);
    if (receipt) continue;
    const Error& error = receipt.error();
    if (error.code == ErrorCode::unreachable) return fail(error);
    if (says_gone(error) &&
        (action == Action::cancel || words.has("quiet") || words.operands.empty()))
      continue;
    fmt::print(stderr, "scancel: error: Kill job error on job id {}: {}\n", id.text(),
               printable(error.message));
    status = 1;
  }
  return status;
}

}  // namespace sheaf::cli::shims
