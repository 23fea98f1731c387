#include "core/policy_views.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "core/routing.h"
#include "sched/hours.h"
#include "sched/order.h"

namespace sheaf::core {
namespace {

constexpr std::size_t kMostWaitingShown = 100;

const sched::Party& party_of(const SiteState& state, const sched::Shape& shape) {
  return state.party(shape.party.value_or(0));
}

PriorityView view_of(const SiteState& state, const std::vector<const sched::Shape*>& line,
                     std::size_t at, JobId job, Instant now) {
  const sched::Shape& shape = *line[at];
  const sched::Party& party = party_of(state, shape);
  const sched::Precedence& precedence = shape.precedence;
  PriorityView view{.place = static_cast<std::int64_t>(at) + 1,
                    .places = std::ssize(line),
                    .preempts = precedence.preempts,
                    .overdue = precedence.overdue_since != Instant::max(),
                    .queue = party.queue != nullptr ? party.queue->priority : 0,
                    .rules = shape.rules.value_or(0),
                    .aged = precedence.aged,
                    .urgency = precedence.urgency,
                    .waited = std::chrono::floor<Seconds>(now - shape.ready.at(job).since)};
  if (state.policy().discipline == Discipline::balanced) {
    view.predicted_time = std::chrono::round<Seconds>(precedence.predicted);
  }
  if (state.policy().shares_fairly()) {
    view.newcomer = state.shares().is_newcomer(party.account);
    view.fair_share = state.shares().path_to(party.account, now);
  }
  return view;
}

QueueView view_of(const Queue& queue, Instant now) {
  const auto spell = sched::open_spell(queue.hours, now);
  const bool open = spell && spell->from == now;
  return {.name = queue.name,
          .description = queue.description,
          .automatic = queue.automatic,
          .open = open,
          .change_time = !spell ? std::nullopt
                         : open ? spell->until
                                : spell->from,
          .hours = queue.hours.text,
          .time_zone = queue.hours.zone.name,
          .priority = queue.priority,
          .preempt = queue.preempt.how,
          .pools = queue.pools,
          .default_time = queue.default_time ? queue.default_time : queue.most.time,
          .max = queue.most,
          .jobs_per_node = queue.jobs_per_node,
          .interactive = queue.interactive,
          .interactive_hours = queue.interactive_hours.text};
}

// Through any of the caller's groups.
bool is_open_to(const Queue& queue, const Policy& policy, const Actor& caller) {
  const auto through = [&](const std::string& account) {
    return may_submit(queue, sched::profile_of(policy, caller.user,
                                               {.account = account, .groups = caller.groups}));
  };
  return through("") || (queue.groups && std::ranges::any_of(*queue.groups, through));
}

std::vector<PoolView> pool_views(const SiteState& state) {
  std::map<std::string, PoolView> by_name;
  for (const Pool& pool : state.policy().pools) by_name.emplace(lower(pool.name), PoolView{pool});
  for (const auto& [id, host] : state.hosts) {
    PoolView& view = by_name.try_emplace(lower(host.pool.name), PoolView{host.pool}).first->second;
    if (!host.is(NodeKind::engine) && !host.pilot) {
      ++view.nodes;
      view.cpus += host.spec.cpus;
    }
    for (const auto& [key, hold] : host.holds()) {
      const sched::Party& party = state.party(state.tenants().at(key.second).party);
      const bool is_owner = sched::clout_in(host.pool, party.lineage) == sched::Clout::owner;
      (is_owner ? view.owner_cpus : view.other_cpus) += hold.resources.cpus;
    }
  }
  std::vector<PoolView> views;
  views.reserve(by_name.size());
  for (auto& [name, view] : by_name) views.push_back(std::move(view));
  return views;
}

}  // namespace

std::optional<PriorityView> priority_of(const SiteState& state, JobId job, Instant now) {
  const std::vector<const sched::Shape*> line = sched::lineup(state, now);
  const auto own = std::ranges::find(line, state.backlog.shape_of(job));
  if (own == line.end()) return std::nullopt;
  return view_of(state, line, static_cast<std::size_t>(own - line.begin()), job, now);
}

std::vector<QueueView> queue_views(const SiteState& state, const Actor& caller, Instant now) {
  const Policy& policy = state.policy();
  std::vector<QueueView> views;
  for (const Queue& queue : policy.queues) {
    views.push_back(view_of(queue, now));
    views.back().may_submit = is_open_to(queue, policy, caller);
  }
  const auto view_for = [&](const sched::Party& party) {
    return party.queue == nullptr ? nullptr : &views[party.queue - policy.queues.data()];
  };
  for (const auto& [id, tenant] : state.tenants()) {
    if (QueueView* view = view_for(state.party(tenant.party))) ++view->running;
  }
  const std::vector<const sched::Shape*> line = sched::lineup(state, now);
  for (std::size_t at = 0; at < line.size(); ++at) {
    const sched::Party& party = party_of(state, *line[at]);
    QueueView* view = view_for(party);
    if (view == nullptr) continue;
    view->pending += line[at]->tasks;
    if (view->waiting.size() == kMostWaitingShown) continue;
    const JobId job = line[at]->ready.begin()->first;
    view->waiting.push_back({{job},
                             state.jobs.at(job).record.user.name,
                             party.lineage.front(),
                             line[at]->tasks,
                             view_of(state, line, at, job, now)});
  }
  return views;
}

SharesView shares_view(const SiteState& state, Instant now) {
  const Policy& policy = state.policy();
  SharesView view{policy.discipline, policy.shares_fairly(), policy.half_life,
                  state.shares().tree(now), pool_views(state)};
  for (const sched::Quota& quota : state.quotas().all()) {
    if (quota.measure == Measure::cpu_time) continue;
    const int unit = quota.measure == Measure::gpus ? kWholeGpu : 1;
    view.limits.push_back(
        {quota.of, quota.measure, static_cast<double>(quota.used) / unit, quota.most / unit});
  }
  return view;
}

}  // namespace sheaf::core
