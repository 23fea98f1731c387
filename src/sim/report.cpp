#include "sim/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/json_codec.h"

namespace sheaf::sim {
namespace {

constexpr double kHour = 3600;
constexpr double kShortestRun = 10;

struct Sample {
  double wait = 0;
  double run = 0;
  int cpus = 0;
};
using Samples = std::vector<Sample>;

Waits waits_of(Samples samples) {
  Waits waits{.jobs = std::ssize(samples)};
  if (samples.empty()) return waits;
  for (const auto& [wait, run, cpus] : samples) {
    waits.cpu_hours += run * cpus;
    waits.mean_wait_s += wait;
    waits.mean_turnaround_s += wait + run;
    waits.mean_bounded_slowdown += std::max(1.0, (wait + run) / std::max(run, kShortestRun));
    waits.max_wait_s = std::max(waits.max_wait_s, wait);
  }
  waits.cpu_hours /= kHour;
  for (double* sum : {&waits.mean_wait_s, &waits.mean_turnaround_s, &waits.mean_bounded_slowdown}) {
    *sum /= static_cast<double>(waits.jobs);
  }
  const auto p99 = samples.begin() + (99 * waits.jobs + 99) / 100 - 1;
  std::ranges::nth_element(samples, p99, {}, &Sample::wait);
  waits.p99_wait_s = p99->wait;
  return waits;
}

std::vector<NamedWaits> heaviest_first(const std::map<std::string, Samples>& by_name) {
  std::vector<NamedWaits> all;
  all.reserve(by_name.size());
  for (const auto& [name, samples] : by_name) all.push_back({waits_of(samples), name});
  std::ranges::stable_sort(all, std::greater{}, &Waits::cpu_hours);
  return all;
}

WaitShares shares_of(const Samples& samples) {
  const auto under = [&](double seconds) {
    const auto count =
        std::ranges::count_if(samples, [&](const Sample& it) { return it.wait < seconds; });
    return static_cast<double>(count) / static_cast<double>(samples.size());
  };
  return {under(120), under(kHour), under(3 * kHour), under(8 * kHour), 1 - under(8 * kHour)};
}

// The next power of four.
std::int64_t size_class(int cpus) {
  std::int64_t most = 1;
  while (most < cpus) most *= 4;
  return most;
}

struct Part {
  const Replay* replay = nullptr;
  const Trace* trace = nullptr;
  std::string site;  // Empty if it is the only one.
};

Report report_on(const std::vector<Part>& parts, std::int64_t cpus, const Policy& policy) {
  Report report{.policy = policy.discipline, .fair_share = policy.shares_fairly(), .cpus = cpus};
  Samples all;
  std::map<std::string, Samples> by_user;
  std::map<std::string, Samples> by_group;
  std::map<std::int64_t, Samples> by_size;
  Instant first = Instant::max();
  Instant last = Instant::min();
  for (const auto& [replay, trace, site] : parts) {
    const std::string suffix = site.empty() ? "" : "@" + site;
    Samples own;
    for (const Played& played : replay->played) {
      const Trace::Job& job = trace->jobs[played.job];
      const Sample sample{in_seconds(played.end_time - job.submit_time - played.run_time),
                          in_seconds(played.run_time), played.cpus};
      for (Samples* samples :
           {&all, &own, &by_user[trace->kinds[job.kind].user.name + suffix],
            &by_group[replay->groups[played.group]], &by_size[size_class(played.cpus)]}) {
        samples->push_back(sample);
      }
      first = std::min(first, job.submit_time);
      last = std::max(last, played.end_time);
      report.preemptions += played.preemptions;
      report.timed_out += played.timed_out ? 1 : 0;
      report.ran_abroad += played.abroad ? 1 : 0;
    }
    report.evictions += replay->evictions;
    report.messages += replay->messages;
    report.wasted_cpu_hours += replay->wasted_cpu_s / kHour;
    for (Skipped skipped : replay->skipped) {
      if (!site.empty()) skipped.cause += " at " + site;
      report.skipped.push_back(std::move(skipped));
    }
    if (!site.empty()) report.by_site.push_back({waits_of(std::move(own)), site});
  }
  if (all.empty()) return report;
  report.wait_shares = shares_of(all);
  static_cast<Waits&>(report) = waits_of(std::move(all));
  if (report.wasted_cpu_hours > 0)
    report.wasted_share = report.wasted_cpu_hours / (report.cpu_hours + report.wasted_cpu_hours);
  const double offered = static_cast<double>(report.cpus) * in_seconds(last - first);
  if (offered > 0) report.utilisation = report.cpu_hours * kHour / offered;
  report.by_user = heaviest_first(by_user);
  report.by_group = heaviest_first(by_group);
  for (const auto& [most, samples] : by_size) {
    report.by_size.push_back(
        {waits_of(samples), most == 1 ? "1" : fmt::format("{}-{}", most / 4 + 1, most)});
  }
  Samples lighter;
  for (std::size_t at = (by_user.size() + 1) / 2; at < by_user.size(); ++at) {
    const Samples& samples = by_user.at(report.by_user[at].name);
    lighter.insert(lighter.end(), samples.begin(), samples.end());
  }
  report.lighter_half = waits_of(std::move(lighter));
  return report;
}

}  // namespace

Report report_on(const Replay& replay, const Trace& trace, const Machine& machine,
                 const Policy& policy) {
  return report_on({{&replay, &trace}}, machine.cpus(), policy);
}

Report report_on(std::span<const Replay> replays, std::span<const GridSite> sites,
                 const Policy& policy) {
  std::vector<Part> parts;
  std::int64_t cpus = 0;
  for (std::size_t at = 0; at < sites.size(); ++at) {
    parts.push_back({&replays[at], &sites[at].trace, sites[at].name});
    cpus += sites[at].machine.cpus();
  }
  Report report = report_on(parts, cpus, policy);
  report.broker = policy.broker;
  return report;
}

}  // namespace sheaf::sim

SHEAF_JSON(sheaf::sim::Report);
SHEAF_JSON(std::vector<sheaf::sim::Report>);
