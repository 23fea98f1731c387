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
  const std::string lack =
      fmt::format("it may take {}, and project {} has", cpu_hours_in_words(need), project->project);
  const auto left = [](Duration amount) {
    return amount_in_words(in_hours(std::max(amount, Duration{})));
  };
  why.reason = Reason::allocation;
  if (home != state.grid.peers.end() && !home->second.connected) {
    why.message = fmt::format("{} {} left here; site {}, which grants more, cannot be reached",
                              lack, left(free_here(state, *project)), home->second.name);
  } else if (need <= balance.left) {
    why.message = fmt::format("{} {} left here; other sites hold the rest", lack,
                              left(free_here(state, *project)));
  } else {
    why.message = fmt::format("{} {} left", lack, left(balance.left));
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
  why.details.push_back(
      fmt::format("`sheaf update {} --time TIME` can lower what it may take", raw(job.id())));
}

}  // namespace sheaf::core
