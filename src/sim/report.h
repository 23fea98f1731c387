// report.h: the figures of one replay, as `sheaf simulate --json` prints them.
//
// A job's wait is all the time from its submission to its end that it did not spend on the run that
// finished: so suspensions and lost work count. Bounded slowdown is max(1, turnaround / max(run,
// 10 s)). The 99th percentile is by nearest rank.
#pragma once

#include <boost/describe.hpp>
#include <string>
#include <vector>

#include "sim/grid.h"

namespace sheaf::sim {

struct Waits {
  std::int64_t jobs = 0;
  double cpu_hours = 0;
  double mean_wait_s = 0;
  double p99_wait_s = 0;
  double max_wait_s = 0;
  double mean_turnaround_s = 0;
  double mean_bounded_slowdown = 0;
};
BOOST_DESCRIBE_STRUCT(Waits, (),
                      (jobs, cpu_hours, mean_wait_s, p99_wait_s, max_wait_s, mean_turnaround_s,
                       mean_bounded_slowdown))

struct NamedWaits : Waits {
  std::string name;
};
BOOST_DESCRIBE_STRUCT(NamedWaits, (Waits), (name))

// Parts of all jobs. Each of the first four includes those before it.
struct WaitShares {
  double under_2_min = 0;
  double under_1_h = 0;
  double under_3_h = 0;
  double under_8_h = 0;
  double longer = 0;
};
BOOST_DESCRIBE_STRUCT(WaitShares, (), (under_2_min, under_1_h, under_3_h, under_8_h, longer))

// On the real clock, with the starts that each leads to.
struct PassTimes {
  std::int64_t count = 0;
  double median_ms = 0;
  double p99_ms = 0;
  double max_ms = 0;
};
BOOST_DESCRIBE_STRUCT(PassTimes, (), (count, median_ms, p99_ms, max_ms))

struct Report : Waits {
  Discipline policy = Discipline::balanced;
  bool fair_share = false;
  std::optional<std::string> config;
  std::int64_t cpus = 0;
  double utilisation = 0;  // By runs that finished, from the first submission to the last end.
  std::int64_t preemptions = 0;
  std::int64_t evictions = 0;   // By owners.
  double wasted_cpu_hours = 0;  // On lost work and checkpoints. `cpu_hours` are the useful ones.
  double wasted_share = 0;      // Of both together.
  std::int64_t timed_out = 0;   // Jobs that had no limit, and were ended by their queue's.
  WaitShares wait_shares;
  Waits lighter_half;               // Of users, by the CPU time that they used.
  std::vector<NamedWaits> by_user;  // The heaviest first, as are the groups.
  std::vector<NamedWaits> by_group;
  std::vector<NamedWaits> by_size;  // In CPUs: "1", "2-4", "5-16" and so on.
  std::vector<Skipped> skipped;
  std::optional<PassTimes> passes;  // If they were timed.
  // For several sites.
  std::optional<Brokerage> broker;
  std::int64_t ran_abroad = 0;
  std::int64_t messages = 0;
  std::vector<NamedWaits> by_site;  // Of each one's own users.
};
BOOST_DESCRIBE_STRUCT(Report, (Waits),
                      (policy, fair_share, config, cpus, utilisation, preemptions, evictions,
                       wasted_cpu_hours, wasted_share, timed_out, wait_shares, lighter_half,
                       by_user, by_group, by_size, skipped, passes, broker, ran_abroad, messages,
                       by_site))

[[nodiscard]] Report report_on(const Replay& replay, const Trace& trace, const Machine& machine,
                               const Policy& policy);
[[nodiscard]] Report report_on(std::span<const Replay> replays, std::span<const GridSite> sites,
                               const Policy& policy);

}  // namespace sheaf::sim
