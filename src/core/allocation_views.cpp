#include "core/allocation_views.h"

#include <fmt/core.h>

#include "core/allocations.h"
#include "model/hours.h"

namespace sheaf::core {
namespace {

// Over the whole grid, as far as this site has heard.
struct Balance {
  Duration spent{};
  Duration pledged{};
  Duration left{};
};

Balance balance_of(const SiteState& state, const Allocation& project) {
  Balance all{project.spent + project.heard.spent_elsewhere,
              pledged_here(state, project) + project.heard.pledged_elsewhere};
  for (const PeerSlice& slice : project.slices) {
    all.spent += slice.spent;
    if (state.grid.peers.contains(slice.peer)) all.pledged += slice.pledged;
  }
  all.left = whole_of(state, project) - all.spent - all.pledged;
  return all;
}

std::string lack_in_words(Duration need, const Allocation& project, Duration left) {
  const std::string hours = amount_in_words(in_hours(std::max(left, Duration{})));
  return fmt::format("it may take {}, and project {} has {}{}", cpu_hours_in_words(need),
                     project.project, hours == amount_in_words(in_hours(need)) ? "just under " : "",
                     hours);
}

}  // namespace

std::vector<AllocationView> allocation_views(const SiteState& state, const Actor& caller) {
  const std::map<NodeId, Peer>& peers = state.grid.peers;
  std::vector<AllocationView> views;
  for (const auto& [name, project] : state.allocations.projects) {
    const auto home = peers.find(project.home);
    if (!project.quota || (!project.is_ours() && home == peers.end())) continue;
    const auto [spent, pledged, left] = balance_of(state, project);
    AllocationView& view = views.emplace_back(AllocationView{
        name, project.is_ours() ? state.grid.name : home->second.name,
        is_member(state, project, caller), project.is_ours() || home->second.connected,
        project.period.from, project.period.until, in_hours(whole_of(state, project)),
        in_hours(spent), in_hours(pledged), in_hours(left)});
    if (!project.is_ours()) {
      view.slices.push_back({state.grid.name,
                             in_hours(project.heard.slice.granted - project.returned),
                             in_hours(project.spent)});
    }
    for (const PeerSlice& slice : project.slices) {
      if (peers.contains(slice.peer) && slice.granted > Duration{})
        view.slices.push_back(
            {peers.at(slice.peer).name, in_hours(slice.limit()), in_hours(slice.spent)});
    }
  }
  return views;
}

void explain_allocation(Explanation& why, const SiteState& state, const Job& job, Duration need,
                        Instant now) {
  const Allocation* project = job.is_visitor() ? nullptr : allocation_of(state, job.terms.project);
  if (project == nullptr || need <= free_here(state, *project) || need == Duration{}) return;
  const Balance balance = balance_of(state, *project);
  const auto home = state.grid.peers.find(project->home);
  const auto lack = [&](Duration left) { return lack_in_words(need, *project, left); };
  const std::string advice =
      fmt::format("`sheaf update {} --time TIME` can lower what it may take", raw(job.id()));
  why.reason = Reason::allocation;
  if (need > whole_of(state, *project)) {
    why.message = lack(whole_of(state, *project)) + " in all";
    return why.details.push_back(advice);
  }
  if (home != state.grid.peers.end() && !home->second.connected) {
    why.message = fmt::format("{} left here; site {}, which grants more, cannot be reached",
                              lack(free_here(state, *project)), home->second.name);
  } else if (need <= balance.left) {
    why.message = lack(free_here(state, *project)) + " left here; other sites hold the rest";
  } else {
    why.message = lack(balance.left) + " left";
  }
  if (balance.pledged > Duration{}) {
    why.details.push_back(
        fmt::format("jobs that are under way hold {}, and give back what they do not use",
                    cpu_hours_in_words(balance.pledged)));
  }
  if (project->period.until > now) {
    why.details.push_back(
        "its next period begins in " +
        in_words(std::chrono::ceil<std::chrono::minutes>(project->period.until - now)));
  }
  why.details.push_back(advice);
}

std::optional<std::string> shortfall_of(const SiteState& state, const Terms& terms) {
  const Allocation* project = allocation_of(state, terms.project);
  if (project == nullptr) return std::nullopt;
  const Duration need = sched::cpu_time_of(terms.request.cpus(), terms.request);
  const Duration left = balance_of(state, *project).left;
  return need > left ? std::optional(lack_in_words(need, *project, left) + " left") : std::nullopt;
}

}  // namespace sheaf::core
