#include "core/slices.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "core/allocations.h"
#include "model/policy_name.h"
#include "model/trust.h"

namespace sheaf::core {
namespace {

constexpr std::size_t kMostProjectsOfAPeer = 1000;

// Of the tasks that wait for one project.
struct Needs {
  Duration largest_met{};
  std::optional<Duration> least_unmet;
};

std::map<std::string, Needs> needs_of(const SiteState& state) {
  std::map<std::string, Needs> all;
  for (const auto& [job, shape] : state.backlog.shapes()) {
    const Allocation* project = allocation_of(state, job.project);
    if (project == nullptr) continue;
    // The scheduler knows better what a job takes of an exclusive node or of a slot.
    const auto& draw = shape.verdict.draw;
    const Duration need = shape.judged && draw && draw->quota == project->quota
                              ? Duration{draw->amount}
                              : sched::cpu_time_of(job.request.cpus(), job.request);
    Needs& needs = all[job.project];
    if (need <= free_here(state, *project)) {
      needs.largest_met = std::max(needs.largest_met, need);
    } else {
      needs.least_unmet = std::min(need, needs.least_unmet.value_or(need));
    }
  }
  return all;
}

// A peer's numbers may be anything.
Duration sane(Duration amount) { return std::clamp<Duration>(amount, {}, kMostCpuTime); }

std::vector<std::string> members_at(const Project& project, const std::string& site) {
  std::vector<std::string> names;
  for (const std::string& member : project.members) {
    const std::size_t at = member.rfind('@');
    if (at != std::string::npos && at > 0 && same_name(member.substr(at + 1), site))
      names.push_back(member.substr(0, at));
  }
  return names;
}

bool is_short(const SiteState& state, const PeerSlice& slice) {
  const auto peer = state.grid.peers.find(slice.peer);
  return slice.needed > slice.limit() && peer != state.grid.peers.end() && peer->second.connected;
}

bool is_scarce(const SiteState& state, const Allocation& project) {
  return project.short_at || std::ranges::any_of(project.slices, [&](const PeerSlice& it) {
           return is_short(state, it);
         });
}

void grant(Turn& turn, Allocation& project, const Project& terms) {
  for (PeerSlice& slice : project.slices) {
    if (!is_short(turn.state, slice) ||
        members_at(terms, turn.state.grid.peers.at(slice.peer).name).empty())
      continue;
    const Duration room = free_here(turn.state, project) + outstanding(turn.state, slice);
    if (slice.needed > room) continue;
    const Duration ample =
        project.short_at ? slice.needed : slice.spent + slice.pledged + terms.slice;
    slice.granted = slice.returned + std::clamp(ample, slice.needed, room);
    allocation_changed(turn, project);
  }
}

std::vector<Bulletin> bulletins_for(const SiteState& state, const Peer& peer) {
  std::vector<Bulletin> all;
  for (const Project& terms : state.policy().projects) {
    const Allocation* project = allocation_of(state, lower(terms.name));
    if (project == nullptr) continue;
    Bulletin news{project->project, members_at(terms, peer.name), project->period, terms.cpu_time,
                  project->spent,   pledged_here(state, *project)};
    for (const PeerSlice& slice : project->slices) {
      if (slice.peer == peer.id) {
        news.slice = {slice.granted, slice.returned, slice.spent};
      } else {
        news.spent_elsewhere += slice.spent;
        news.pledged_elsewhere += slice.pledged;
      }
    }
    news.is_scarce = news.members.empty() || is_scarce(state, *project);
    if (!news.members.empty() || news.slice.granted > Duration{}) all.push_back(std::move(news));
  }
  return all;
}

void report_home(Turn& turn, Allocation& project, const Needs& needs) {
  const SiteState& state = turn.state;
  const Duration spare = free_here(state, project) - needs.largest_met;
  // What home has not heard of stays here: it may be wanted before the link is back.
  if (project.heard.is_scarce && spare > Duration{} &&
      state.grid.peers.at(project.home).connected) {
    project.returned += spare;
    allocation_changed(turn, project);
  }
  Slice slice{project.heard.slice.granted, project.returned, project.spent - project.late,
              pledged_here(state, project)};
  if (needs.least_unmet) slice.needed = project.spent + slice.pledged + *needs.least_unmet;
  const peer::Spending news{project.heard.project, project.period.epoch, slice};
  if (std::exchange(project.told, news) != news) turn.tell(project.home, news);
}

// The jobs of those who are no longer members go on as if they had named no project.
void shed_strangers(Turn& turn, const std::string& name) {
  const Allocation* project = allocation_of(turn.state, name);
  const auto is_its = [&](const JobRecord& /*record*/, const Terms& terms) {
    return terms.peer.empty() && terms.project == name;
  };
  turn.state.jobs.for_each(is_its, [&](Job& job) {
    const Actor actor{job.record.user, false, job.terms.groups};
    if (job.ended() || (project != nullptr && is_member(turn.state, *project, actor))) return;
    Terms terms = job.terms;
    terms.project = project_for(turn.state, actor, "").value_or("");
    turn.log({job.id()}, "updated", fmt::format("project {} no longer pays for it", name));
    turn.set_terms(job, std::move(terms));
  });
}

void drop(Turn& turn, const std::string& name) {
  Allocation project = std::move(turn.state.allocations.projects.extract(name).mapped());
  project.over = true;
  turn.store(AllocationRecord{project});
  sched::Quotas& quotas = turn.state.quotas();
  quotas.set_most(quotas.of_project(name), std::numeric_limits<std::int64_t>::max());
  shed_strangers(turn, name);
  turn.state.is_settled = false;
}

void take_bulletin(Turn& turn, Allocation& project, Bulletin news) {
  for (Duration* amount : {&news.cpu_time, &news.spent_elsewhere, &news.pledged_elsewhere,
                           &news.slice.granted, &news.slice.returned, &news.slice.spent})
    *amount = sane(*amount);
  if (news.period.epoch != project.period.epoch) {
    project.spent = std::exchange(project.late, {});
    project.returned = {};
  } else if (turn.now < news.period.until) {
    project.late = {};
  }
  project.period = news.period;
  // Home remembers these, should this site have lost its store.
  project.spent = std::max(project.spent, news.slice.spent);
  project.returned = std::max(project.returned, news.slice.returned);
  const bool has_new_members = project.heard.members != news.members;
  project.heard = std::move(news);
  allocation_changed(turn, project);
  if (has_new_members) shed_strangers(turn, project.project);
  turn.state.is_settled = false;
}

}  // namespace

void trade_slices(Turn& turn) {
  SiteState& state = turn.state;
  Allocations& allocations = state.allocations;
  if (allocations.projects.empty()) return;
  std::map<std::string, Needs> needs = needs_of(state);
  for (auto at = allocations.projects.begin(); at != allocations.projects.end();) {
    auto& [name, project] = *at++;
    if (!project.is_ours() && !state.grid.peers.contains(project.home)) {
      drop(turn, std::string(name));
      continue;
    }
    // The broker has passed over the jobs that could not be afforded.
    const Duration free = free_here(state, project);
    if (project.short_at && free > *project.short_at) state.grid.stirred = true;
    project.short_at = needs[name].least_unmet ? std::optional(free) : std::nullopt;
    if (!project.is_ours()) {
      report_home(turn, project, needs[name]);
    } else if (const Project* terms = find_named(state.policy().projects, name)) {
      grant(turn, project, *terms);
    }
  }
  for (const auto& [id, peer] : state.grid.peers) {
    if (!peer.connected) continue;
    std::vector<Bulletin> news = bulletins_for(state, peer);
    if (std::exchange(allocations.told[id], news) != news)
      turn.tell(id, peer::Bulletins{std::move(news)});
  }
}

void bulletins_heard(Turn& turn, NodeId home, const peer::Bulletins& news) {
  std::map<std::string, Allocation>& projects = turn.state.allocations.projects;
  std::set<std::string> gone;
  for (const auto& [name, project] : projects) {
    if (project.home == home) gone.insert(name);
  }
  for (const Bulletin& bulletin :
       std::span(news.projects).first(std::min(news.projects.size(), kMostProjectsOfAPeer))) {
    if (!check_policy_name(bulletin.project, "the name of a project")) continue;
    const std::string name = lower(bulletin.project + "@" + turn.state.grid.peers.at(home).name);
    gone.erase(name);
    Allocation& project = projects[name];
    project.project = name;
    project.home = home;
    if (project.heard != bulletin) take_bulletin(turn, project, bulletin);
  }
  for (const std::string& name : gone) drop(turn, name);
}

void spending_heard(Turn& turn, NodeId peer, const peer::Spending& news) {
  SiteState& state = turn.state;
  const std::vector<Bulletin> open = bulletins_for(state, state.grid.peers.at(peer));
  if (std::ranges::count(open, news.project, &Bulletin::project) == 0)
    return turn.tell(peer, peer::Bulletins{open});
  Allocation& project = state.allocations.projects.at(news.project);
  if (news.epoch != project.period.epoch) return;
  const auto found = std::ranges::find(project.slices, peer, &PeerSlice::peer);
  PeerSlice& slice =
      found != project.slices.end() ? *found : project.slices.emplace_back(PeerSlice{{}, peer});
  slice.returned = std::clamp(news.slice.returned, slice.returned, slice.granted);
  slice.spent = std::max(slice.spent, sane(news.slice.spent));
  slice.pledged = sane(news.slice.pledged);
  slice.needed = sane(news.slice.needed);
  allocation_changed(turn, project);
  state.is_settled = false;
}

void resume_slices(SiteState& state, NodeId peer) {
  state.allocations.told.erase(peer);
  for (auto& [name, project] : state.allocations.projects) {
    if (project.home == peer) project.told.reset();
  }
}

}  // namespace sheaf::core
