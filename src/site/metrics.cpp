#include "site/metrics.h"

#include <fmt/core.h>

#include "base/enum.h"
#include "base/text.h"
#include "core/allocation_views.h"

namespace sheaf::site {
namespace {

constexpr double kSecondsOfAnHour = 3600;

using Pairs = std::initializer_list<std::pair<std::string_view, std::string_view>>;

class Exposition {
 public:
  Exposition& family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = fmt::format("sheaf_{}", name);
    text_ += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
    return *this;
  }
  Exposition& gauge(std::string_view name, std::string_view help) {
    return family(name, "gauge", help);
  }
  Exposition& counter(std::string_view name, std::string_view help) {
    return family(name, "counter", help);
  }

  template <class Number>
  void add(Number value, Pairs labels = {}, std::string_view suffix = "") {
    std::vector<std::string> pairs;
    for (const auto& [label, words] : labels)
      pairs.push_back(fmt::format("{}=\"{}\"", label, escaped(words)));
    text_ += fmt::format("{}{}{} {}\n", name_, suffix,
                         pairs.empty() ? "" : "{" + join(pairs, ",") + "}", value);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static std::string escaped(std::string_view words) {
    std::string text;
    for (const char byte : as_utf8(printable(words)))
      text.append(byte == '"' || byte == '\\' ? "\\" : "").push_back(byte);
    return text;
  }

  std::string name_;
  std::string text_;
};

void add_tasks(Exposition& out, const core::SiteState& state) {
  constexpr std::array kStates{State::pending, State::held, State::staging, State::running,
                               State::suspended};
  std::map<std::string_view, std::array<std::int64_t, kStates.size()>> queues;
  for (const Queue& queue : state.policy().queues) queues[queue.name];
  state.jobs.survey([&](const JobRecord& record, const Terms& terms) {
    if (has_ended(record.standing.state)) return;
    const TaskCounts& has = record.tasks;
    auto& counts = queues[terms.queue];
    std::ranges::transform(
        counts, std::array{has.pending, has.held, has.staging, has.running, has.suspended},
        counts.begin(), std::plus{});
  });
  out.gauge("tasks", "Tasks that have not ended.");
  for (const auto& [queue, counts] : queues) {
    for (const State it : kStates)
      out.add(counts.at(raw(it)), {{"queue", queue}, {"state", name_of(it)}});
  }
}

void add_pools(Exposition& out, const std::vector<PoolLoad>& pools) {
  for (const auto& [name, help, part] :
       {std::tuple("pool_nodes", "Nodes that have joined.", &PoolLoad::nodes),
        {"pool_nodes_up", "Nodes that are in touch and not drained.", &PoolLoad::nodes_up},
        {"pool_cpus", "CPUs that jobs have or could have.", &PoolLoad::cpus},
        {"pool_busy_cpus", "CPUs that jobs have.", &PoolLoad::busy_cpus}}) {
    out.gauge(name, help);
    for (const PoolLoad& pool : pools) out.add(pool.*part, {{"pool", pool.name}});
  }
}

void add_peers(Exposition& out, const std::vector<SiteWeather>& sites) {
  const auto each = [&](auto value_of) {
    for (const SiteWeather& it : sites) {
      if (it.state != PeerState::home && it.state != PeerState::beyond)
        out.add(value_of(it), {{"peer", it.name}});
    }
  };
  out.gauge("peer_up", "Whether the link to a peer is up.");
  each([](const SiteWeather& it) { return it.state == PeerState::down ? 0 : 1; });
  out.gauge("peer_tasks_there", "Tasks of this site's that a peer has.");
  each(std::mem_fn(&SiteWeather::jobs_there));
  out.gauge("peer_tasks_here", "Tasks that a peer has sent here.");
  each(std::mem_fn(&SiteWeather::jobs_here));
  out.counter("peer_sent_bytes_total", "Jobs' files that have gone to a peer.");
  each(std::mem_fn(&SiteWeather::sent_bytes));
  out.counter("peer_received_bytes_total", "Jobs' files that have come from a peer.");
  each(std::mem_fn(&SiteWeather::received_bytes));
}

void add_allocations(Exposition& out, const std::vector<AllocationView>& projects) {
  for (const auto& [name, help, part] :
       {std::tuple("allocation_cpu_seconds", "A project's allocation for the period.",
                   &AllocationView::cpu_hours),
        {"allocation_balance_cpu_seconds", "What is neither spent nor pledged of that.",
         &AllocationView::balance_cpu_hours}}) {
    out.gauge(name, help);
    for (const AllocationView& it : projects)
      out.add(it.*part * kSecondsOfAnHour, {{"project", it.project}});
  }
}

}  // namespace

void Metrics::count(const UseRecord& use) {
  ++endings_[use.ending];
  allocated_s_ += use.cpus * in_seconds(use.run);
  used_s_ += in_seconds(use.cpu_time);
  lost_s_ += use.cpus * in_seconds(use.lost);
  if (!use.wait) return;
  ++waits_.at(std::ranges::lower_bound(kWaitBounds, in_seconds(*use.wait)) - kWaitBounds.begin());
  waited_s_ += in_seconds(*use.wait);
}

std::string Metrics::text(const std::vector<SiteWeather>& sites) const {
  const core::SiteState& state = driver_.state();
  Exposition out;
  out.gauge("build_info", "The site's name and version.")
      .add(1, {{"site", sites.front().name}, {"version", SHEAF_VERSION}});
  out.gauge("start_time_seconds", "When the site started, and its counters with it.")
      .add(in_seconds(began_.time_since_epoch()));
  out.gauge("store_writable", "Whether the site can write to its store.")
      .add(driver_.writable() ? 1 : 0);
  out.counter("scheduler_passes_total", "Scheduling passes.").add(driver_.passes());
  add_tasks(out, state);
  add_pools(out, sites.front().pools);
  add_peers(out, sites);
  add_allocations(out, core::allocation_views(state, {}));

  out.counter("attempts_total", "Attempts that have ended.");
  for (const auto& [ending, count] : endings_) out.add(count, {{"ending", name_of(ending)}});
  out.counter("allocated_cpu_seconds_total", "CPU time that those were given.").add(allocated_s_);
  out.counter("used_cpu_seconds_total", "CPU time that they used.").add(used_s_);
  out.counter("lost_cpu_seconds_total", "CPU time that was lost to evictions and faults.")
      .add(lost_s_);
  out.family("wait_seconds", "histogram",
             "How long tasks waited, counted when their first attempt ends.");
  std::int64_t so_far = 0;
  for (std::size_t at = 0; at < waits_.size(); ++at) {
    out.add(so_far += waits_.at(at),
            {{"le", at < kWaitBounds.size() ? fmt::format("{}", kWaitBounds.at(at)) : "+Inf"}},
            "_bucket");
  }
  out.add(waited_s_, {}, "_sum");
  out.add(so_far, {}, "_count");
  out.counter("notifications_sent_total", "Bundles of notices that were delivered.")
      .add(post_.sent());
  out.counter("notification_failures_total", "Tries to deliver one that failed.")
      .add(post_.failures());
  return out.text();
}

}  // namespace sheaf::site
