// `sheaf simulate`.

#include <unistd.h>

#include "base/enum.h"
#include "base/posix.h"
#include "cli/client.h"
#include "cli/comparison.h"
#include "cli/grid_workload.h"
#include "cli/lent_workload.h"
#include "cli/output.h"
#include "cli/pass_clock.h"
#include "cli/progress.h"
#include "formats/config.h"
#include "formats/values.h"

namespace sheaf::cli {
namespace {

constexpr int kUsualDays = 30;
constexpr std::size_t kProgressSteps = 200;

struct Workload {
  Trace trace;
  std::optional<sim::Machine> machine;
  Policy policy;  // For a replay that is given none.
};

struct Trial {
  Policy policy;
  std::optional<std::string> config;
};

std::vector<std::string> all_given(const ParsedWords& words, std::string_view name) {
  std::vector<std::string> values;
  for (const GivenOption& option : words.options) {
    if (option.name == name) values.push_back(option.value);
  }
  return values;
}

Result<std::optional<int>> count_given(const ParsedWords& words, std::string_view name) {
  const auto text = words.last(name);
  if (!text) return std::nullopt;
  const auto count = parse_count(*text);
  if (count) return *count;
  return fail(ErrorCode::usage, fmt::format("--{}: {}", name, count.error().message));
}

template <class Choice>
Result<std::vector<Choice>> choices_given(const ParsedWords& words, std::string_view option,
                                          const char* hint) {
  std::vector<Choice> all;
  for (const std::string& list : all_given(words, option)) {
    for (const std::string_view name : split(list, ',')) {
      const auto choice = named<Choice>(lower(trim(name)));
      if (!choice)
        return fail(ErrorCode::usage, fmt::format("{} is not a {}", in_quotes(name), option), hint);
      all.push_back(*choice);
    }
  }
  return all;
}

Result<Workload> history_of_site(int days) {
  Client client;
  Workload workload;
  Trace& trace = workload.trace;
  trace.numbering = "job";
  const Instant since = std::max(wall_clock() - std::chrono::days{days}, Instant{});
  net::Query query{{"since", to_rfc3339(since)}};
  for (bool more = true; more;) {
    auto page = SHEAF_TRY(client.get<PastJobs>("/v1/history", query));
    if (page.policy) {
      workload.policy = *std::move(page.policy);
      if (!page.nodes.empty()) workload.machine = sim::Machine::of_nodes(std::move(page.nodes));
    }
    for (PastJob& job : page.jobs) trace.add(std::move(job));
    for (; page.interrupted > 0; --page.interrupted)
      note_skipped(trace.skipped, "lost or preempted", "");
    more = page.next.has_value();
    query["after"] = std::to_string(page.next.value_or(0));
  }
  if (trace.jobs.empty())
    return invalid("no job has run at this site in the last " + counted(days, "day"));
  return workload;
}

void keep_first_days(Trace& trace, int days) {
  if (trace.jobs.empty()) return;
  const Instant end = std::ranges::min(trace.jobs, {}, &Trace::Job::submit_time).submit_time +
                      std::chrono::days{days};
  std::erase_if(trace.jobs, [&](const Trace::Job& job) { return job.submit_time >= end; });
}

Result<Workload> workload_of(const ParsedWords& words) {
  const std::optional<int> cpus = SHEAF_TRY(count_given(words, "cpus"));
  const std::optional<int> days = SHEAF_TRY(count_given(words, "days"));
  std::optional<sim::Machine> machine;
  if (cpus && words.has("nodes"))
    return fail(ErrorCode::usage, "give --cpus or --nodes, but not both");
  if (cpus) machine = sim::Machine::of_cpus(*cpus);
  if (words.has("nodes")) machine = SHEAF_TRY(sim::Machine::described(all_given(words, "nodes")));

  Workload workload;
  if (words.has("history")) {
    workload = SHEAF_TRY(history_of_site(days.value_or(kUsualDays)));
  } else {
    const auto size = machine
                          ? std::optional<int>(std::min<std::int64_t>(machine->cpus(), INT32_MAX))
                          : std::nullopt;
    workload.trace = SHEAF_TRY(read_trace(words.operands.front(), size));
    if (days) keep_first_days(workload.trace, *days);
    if (const auto told = workload.trace.cpus) workload.machine = sim::Machine::of_cpus(*told);
  }
  if (machine) workload.machine = std::move(machine);
  if (workload.machine) SHEAF_TRY(add_owners(words, *workload.machine));
  return workload;
}

Result<std::vector<Trial>> trials_of(const ParsedWords& words) {
  std::vector<Trial> trials;
  for (const std::string& file : all_given(words, "config")) {
    trials.push_back({SHEAF_TRY(read_config(file)).policy, file});
  }
  return trials;
}

// `replay` takes an observer.
template <class Replay>
auto with_bar(std::string_view title, std::size_t total, Replay replay) {
  if (isatty(STDERR_FILENO) == 0) return replay({});
  std::size_t next_drawn = 0;
  auto result = replay([&](const core::SiteState& /*state*/, Instant /*now*/, std::size_t done) {
    if (done < next_drawn) return;
    next_drawn = done + total / kProgressSteps + 1;
    draw_bar(title, static_cast<std::int64_t>(done), static_cast<std::int64_t>(total),
             fmt::format("{} of {} jobs", done, total));
  });
  fmt::print(stderr, "\r\033[K");
  return result;
}

Error nothing_replayed(const std::vector<Skipped>& skipped) {
  std::string message = "there is no job to replay";
  for (const Skipped& each : skipped) message += "; " + in_words(each);
  return {.message = std::move(message)};
}

// Each configuration with each discipline.
std::vector<Trial> varied(std::vector<Trial> trials, const Policy& present,
                          const std::vector<Discipline>& disciplines, const ParsedWords& words) {
  if (trials.empty() || words.has("compare")) trials.insert(trials.begin(), {present});
  std::vector<Trial> all;
  for (Trial& trial : trials) {
    if (words.has("no-fair-share")) trial.policy.fair_share = false;
    for (const Discipline discipline :
         disciplines.empty() ? std::vector{trial.policy.discipline} : disciplines) {
      all.emplace_back(trial).policy.discipline = discipline;
    }
  }
  return all;
}

using Reports = std::vector<sim::Report>;

Result<Reports> replay_grid(const ParsedWords& words, const std::vector<Trial>& trials) {
  for (const Option& option : with_lending_options({{"cpus"}, {"nodes"}, {"timing"}})) {
    if (words.has(option.name))
      return fail(ErrorCode::usage,
                  fmt::format("--{} is for one trace, not for --site", option.name));
  }
  const auto brokers =
      SHEAF_TRY(choices_given<Brokerage>(words, "broker", "use alone, earliest or delivery"));
  const std::optional<int> days = SHEAF_TRY(count_given(words, "days"));
  const auto sites = SHEAF_TRY(read_grid(all_given(words, "site"), days));
  std::size_t total = 0;
  for (const sim::GridSite& site : sites) total += site.trace.jobs.size();
  Reports reports;
  for (Trial trial : trials) {
    for (const Brokerage broker : brokers.empty() ? std::vector{trial.policy.broker} : brokers) {
      trial.policy.broker = broker;
      const auto replays = with_bar(name_of(broker), total, [&](const sim::Observer& draw) {
        return sim::replay_grid(sites, trial.policy, draw);
      });
      reports.emplace_back(sim::report_on(replays, sites, trial.policy)).config = trial.config;
    }
  }
  return reports;
}

Result<Reports> replay_site(const ParsedWords& words,
                            const std::function<std::vector<Trial>(const Policy&)>& trials_beside) {
  if (words.has("broker"))
    return fail(ErrorCode::usage, "--broker is for several sites, each given with --site");
  const Workload workload = SHEAF_TRY(workload_of(words));
  if (workload.trace.jobs.empty()) return fail(nothing_replayed(workload.trace.skipped));
  if (!workload.machine) {
    return invalid("the size of the machine is not known", "give it with --cpus or --nodes");
  }
  const Trace& trace = workload.trace;
  Reports reports;
  for (const Trial& trial : trials_beside(workload.policy)) {
    PassClock clock;
    const sim::Replay replay = with_bar(
        name_of(trial.policy.discipline), trace.jobs.size(), [&](const sim::Observer& draw) {
          return sim::replay(workload.trace, *workload.machine, trial.policy, draw,
                             words.has("timing") ? sim::Stopwatch(std::ref(clock)) : nullptr);
        });
    reports.emplace_back(sim::report_on(replay, trace, *workload.machine, trial.policy)).config =
        trial.config;
    reports.back().passes = clock.times();
  }
  return reports;
}

Result<Exit> simulate(const ParsedWords& words) {
  if (std::ssize(words.operands) + (words.has("history") ? 1 : 0) + (words.has("site") ? 1 : 0) !=
      1) {
    return fail(ErrorCode::usage,
                "name one trace, or give --history, or --site for each of several sites");
  }
  const auto disciplines = SHEAF_TRY(choices_given<Discipline>(
      words, "policy", "use fcfs, easy, conservative or balanced; --config takes a policy's file"));
  const Breakdown breakdown = SHEAF_TRY(breakdown_named(all_given(words, "by")));
  const std::vector<Trial> trials = SHEAF_TRY(trials_of(words));
  const auto trials_beside = [&](const Policy& present) {
    return varied(trials, present, disciplines, words);
  };
  const Reports reports = SHEAF_TRY(words.has("site") ? replay_grid(words, trials_beside({}))
                                                      : replay_site(words, trials_beside));
  if (std::ranges::none_of(reports, &sim::Report::jobs))
    return fail(nothing_replayed(reports.front().skipped));
  if (!words.has("json")) {
    print_comparison(reports, breakdown);
  } else {
    reports.size() == 1 ? print_json(reports.front()) : print_json(reports);
  }
  return Exit::success;
}

}  // namespace

Command simulate_command() {
  return {
      .name = "simulate",
      .summary = "replay a trace, or this site's past, under other policies",
      .forms = {"[OPTIONS] TRACE", "--history [OPTIONS]", "--site NAME=TRACE[:SPEED]... [OPTIONS]"},
      .about =
          "Runs the site's own scheduler on a virtual clock, and reports waits and utilisation.\n"
          "A trace is in Standard Workload Format or from `sacct -P`, plain or gzipped. Each\n"
          "--policy is tried with each --config, side by side; --json then prints an array.\n\n"
          "  sheaf simulate jobs.swf.gz --policy easy,balanced\n"
          "  sheaf simulate --history --days 30 --compare --config new.toml\n"
          "  sheaf simulate --site a=a.swf --site b=b.swf:1.5 --broker alone,delivery",
      .options = with_lending_options(
          {{"policy", 0, "NAME", "fcfs, easy, conservative or balanced (the default)"},
           {"no-fair-share", 0, "", "order jobs without regard to past usage"},
           {"config", 0, "FILE", "a policy: groups, pools, queues and limits"},
           {"site", 0, "NAME=TRACE:SPEED", "one site of a grid; its nodes' speed is 1 by default"},
           {"broker", 0, "NAME", "for a grid: alone, earliest or delivery (the default)"},
           {"history", 0, "", "replay this site's jobs on its nodes (administrators)"},
           {"compare", 0, "", "beside each --config, try the site's own policy, or none"},
           {"days", 0, "N", "only a trace's first N days, or the site's last (default: 30)"},
           {"cpus", 0, "N", "the machine, as so many interchangeable CPUs"},
           {"nodes", 0, "POOL=NxCPUS", "the machine, pool by pool: gpu=4x32:256G:8"},
           {"timing", 0, "", "also say how long the scheduling passes took"},
           {"by", 0, "WHAT", "list only the waits by user, group or size, but all of them"}}),
      .run = simulate};
}

}  // namespace sheaf::cli
