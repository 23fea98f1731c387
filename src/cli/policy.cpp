// `sheaf policy check` and `sheaf policy reload`.

#include "cli/policy.h"

#include <unistd.h>

#include <filesystem>
#include <utility>

#include "classad/analysis.h"
#include "cli/daemons.h"
#include "cli/output.h"
#include "cli/up_options.h"
#include "model/policy_views.h"
#include "sched/hours.h"
#include "sched/rules.h"

namespace sheaf::cli {
namespace {

// A job may bring attributes of its own, so this is no error.
void doubt_attributes(std::vector<std::string>& doubts, const std::string& expression,
                      bool for_priority) {
  const auto expr = classad::parse(expression);
  if (expression.empty() || !expr) return;
  const std::vector<std::string> known = sched::rule_attributes(for_priority);
  for (const classad::Reference& reference : classad::mentions(*expr).attributes) {
    if (lists(known, reference.name)) continue;
    const auto guess =
        nearest(reference.name, std::vector<std::string_view>(known.begin(), known.end()));
    doubts.push_back(fmt::format("{} mentions {}, which a job has only if it sets it{}",
                                 in_quotes(expression), in_quotes(reference.name),
                                 guess ? fmt::format("; did you mean {}?", *guess) : ""));
  }
}

void doubt_queue(std::vector<std::string>& doubts, const Policy& policy, const Queue& queue) {
  doubt_attributes(doubts, queue.admit, false);
  for (const std::string& pool : queue.pools) {
    if (policy.pools.empty() || same_name(pool, kDefaultPool) ||
        find_named(policy.pools, pool) != nullptr)
      continue;
    doubts.push_back(fmt::format("queue {} uses pool {}, which has no [[pool]]", queue.name, pool));
  }
  if (!sched::open_spell(queue.hours, wall_clock())) {
    doubts.push_back(fmt::format("queue {} never opens again", queue.name));
  } else if (queue.default_time &&
             !sched::first_start(queue.hours, queue.default_time, wall_clock())) {
    doubts.push_back(fmt::format("queue {} is never open for its default_time", queue.name));
  }
}

template <class Item>
std::vector<std::string> names_of(const std::vector<Item>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Item& item : items) names.push_back(item.name);
  return names;
}

void report_on(const Policy& policy, const std::string& file, std::string_view verdict, bool json) {
  const PolicyReport found{file, names_of(policy.groups), names_of(policy.pools),
                           names_of(policy.queues), doubts_about(policy)};
  for (const std::string& doubt : found.warnings) warn(doubt);
  if (json) return print_json(found);
  fmt::print("{} {}: {}, {}, {}\n", printable(file), verdict,
             counted(std::ssize(found.groups), "group"), counted(std::ssize(found.pools), "pool"),
             counted(std::ssize(found.queues), "queue"));
}

Result<std::string> file_of(const ParsedWords& words, const UpOptions& options) {
  if (words.operands.size() > 1) return words.operands[1];
  if (!options.config.empty()) return options.config;
  return fail(ErrorCode::usage, "this installation has no configuration file, so name one");
}

Result<void> check(const ParsedWords& words) {
  const UpOptions options =
      words.operands.size() > 1 ? UpOptions{} : SHEAF_TRY(recall_options(Home::own()));
  const std::string file = SHEAF_TRY(file_of(words, options));
  report_on(SHEAF_TRY(read_config(file)).policy, file, "is sound", words.has("json"));
  return {};
}

bool differs_beyond_policy(const Settings& read, const Settings& used) {
  return read.site.listen.empty() != used.site.listen.empty() ||
         with_addresses_of(used, read).site != used.site || read.node != used.node;
}

Result<void> reload(const ParsedWords& words) {
  const Home home = Home::own();
  if (access(home.database().c_str(), F_OK) != 0) {
    return fail(ErrorCode::not_found, "you have no site in " + printable(home.root.string()),
                "only the account that runs a site can give it a policy");
  }
  Daemons daemons = SHEAF_TRY(Daemons::take_charge(home));
  UpOptions options = SHEAF_TRY(recall_options(home));
  const std::string file = SHEAF_TRY(file_of(words, options));
  const std::string earlier = std::exchange(options.config, std::filesystem::absolute(file));
  Settings settings = SHEAF_TRY(resolve_settings(options));
  const bool changes_more = differs_beyond_policy(settings, options.settings);
  // The file is remembered, so the next `sheaf up` would drop whatever only the earlier one has.
  std::error_code missing;
  if (changes_more && !earlier.empty() && !std::filesystem::equivalent(earlier, file, missing)) {
    return fail(ErrorCode::conflict,
                fmt::format("{} would take the place of {}, and differs in more than its policy",
                            printable(file), printable(earlier)),
                "put the policy in the present file, or change files with `sheaf up --config`");
  }
  options.settings.policy = std::move(settings.policy);
  SHEAF_TRY(daemons.set_policy(options));
  if (changes_more)
    warn("the file also changes settings that are no part of the policy; `sheaf up` applies those");
  report_on(options.settings.policy, file,
            daemons.is_running(Daemon::site) ? "is in force" : "applies once the site is up",
            words.has("json"));
  return {};
}

Result<Exit> policy(const ParsedWords& words) {
  const std::string action = words.operands.empty() ? "" : words.operands.front();
  if ((action != "check" && action != "reload") || words.operands.size() > 2) {
    return fail(ErrorCode::usage, "say check or reload, and perhaps a file");
  }
  SHEAF_TRY(action == "check" ? check(words) : reload(words));
  return Exit::success;
}

}  // namespace

std::vector<std::string> doubts_about(const Policy& policy) {
  std::vector<std::string> doubts;
  for (const Queue& queue : policy.queues) doubt_queue(doubts, policy, queue);
  if (std::ranges::none_of(policy.queues, &Queue::automatic)) {
    doubts.emplace_back("no queue is automatic, so every job must name one");
  }
  for (const Rule& rule : policy.rules) {
    doubt_attributes(doubts, rule.admit, false);
    doubt_attributes(doubts, rule.priority, true);
  }
  return doubts;
}

Command policy_command() {
  return {.name = "policy",
          .summary = "check a site's policy, or put it in force",
          .forms = {"check|reload [OPTIONS] [FILE]"},
          .about =
              "The policy is the groups, pools, queues and limits in the file that `sheaf up "
              "--config` took,\nor in FILE. `check` reads it and names the line of any mistake. "
              "`reload` also puts it in\nforce: no daemon restarts, running jobs carry on, and "
              "waiting ones keep their age.\nA FILE that is reloaded is the site's configuration "
              "from then on.",
          .run = policy};
}

}  // namespace sheaf::cli
