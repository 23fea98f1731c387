#include "core/allocations.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "core/timing.h"
#include "model/hours.h"

namespace sheaf::core {
namespace {

// In UTC, so that all sites agree. A week begins on Monday.
Spell period_at(Term term, Instant time) {
  using namespace std::chrono;
  const sys_days today = floor<days>(time);
  if (term == Term::week) {
    const sys_days monday = today - (weekday{today} - Monday);
    return {monday, monday + weeks{1}};
  }
  const year_month_day date{today};
  const unsigned length = term == Term::month ? 1 : term == Term::quarter ? 3 : 12;
  const year_month first = date.year() / month{(unsigned{date.month()} - 1) / length * length + 1};
  return {sys_days{first / 1}, sys_days{(first + months{length}) / 1}};
}

// A change of the policy's period moves the ends, and forgives nothing.
bool roll_on(Allocation& project, Term term, Instant now) {
  const Period before = project.period;
  if (now < before.from) return false;  // The clock has been set back.
  if (now >= before.until) {
    project.period.epoch = now;
    project.spent = {};
    // What peers have under way will be charged to the new period.
    std::erase_if(project.slices, [](const PeerSlice& it) {
      return std::min(it.granted, it.pledged) == Duration{};
    });
    for (PeerSlice& slice : project.slices) slice = {{.pledged = slice.pledged}, slice.peer};
  }
  const auto [from, until] = period_at(term, now);
  project.period.from = from;
  project.period.until = until;
  return project.period != before;
}

// Null for a peer's project.
const Project* in_policy(const SiteState& state, const Allocation& project) {
  return project.is_ours() ? find_named(state.policy().projects, project.project) : nullptr;
}

void set_limit(SiteState& state, Allocation& project, Instant now) {
  Duration limit = project.spent;
  if (project.is_ours()) {
    limit = whole_of(state, project);
    for (const PeerSlice& slice : project.slices) limit -= outstanding(state, slice);
  } else if (now < project.period.until) {
    limit = project.heard.slice.granted - project.returned;
  }
  project.quota = state.quotas().of_project(project.project);
  state.quotas().set_most(*project.quota, (limit - project.spent).count());
}

// A peer's may be named without its site, unless the site has a project or a group of that name.
Result<const Allocation*> named_by(const SiteState& state, const std::string& account) {
  const std::string name = lower(account);
  if (const Allocation* exact = allocation_of(state, name)) return exact;
  const Allocation* found = nullptr;
  if (name.empty() || find_named(state.policy().groups, name) != nullptr) return found;
  for (const auto& [key, project] : state.allocations.projects) {
    if (!key.starts_with(name + "@")) continue;
    if (found != nullptr) {
      return fail({.message = "several sites have a project " + in_quotes(account),
                   .hint = fmt::format("write {} or {}", found->project, key),
                   .field = "account"});
    }
    found = &project;
  }
  return found;
}

}  // namespace

const Allocation* allocation_of(const SiteState& state, const std::string& project) {
  const auto found = state.allocations.projects.find(project);
  return found != state.allocations.projects.end() && found->second.quota ? &found->second
                                                                          : nullptr;
}

bool is_member(const SiteState& state, const Allocation& project, const Actor& actor) {
  const Project* own = in_policy(state, project);
  const Group group{.members = own != nullptr ? own->members : project.heard.members};
  return std::ranges::count(group.members, "*") > 0 ||
         has_member(group, actor.user.name, actor.groups);
}

bool names_project(const SiteState& state, const std::string& account) {
  return named_by(state, account) != nullptr;
}

Result<std::string> project_for(const SiteState& state, const Actor& actor,
                                const std::string& account) {
  if (const Allocation* named = SHEAF_TRY(named_by(state, account))) {
    if (is_member(state, *named, actor)) return named->project;
    return fail({ErrorCode::forbidden,
                 fmt::format("{} is not in project {}", actor.user.name, named->project),
                 "`sheaf allocations` lists yours", "account"});
  }
  // Never a peer's, or a peer could put a limit on this site's users.
  for (const Project& own : state.policy().projects) {
    const Allocation* project = allocation_of(state, lower(own.name));
    if (project != nullptr && is_member(state, *project, actor)) return project->project;
  }
  return "";
}

Result<void> check_affordable(const SiteState& state, const sched::Profile& job) {
  const Allocation* project = allocation_of(state, job.project);
  if (project == nullptr) return {};
  if (!job.request.time && !job.slot) {
    return fail({.message = fmt::format("project {} pays for the job, which needs a time limit",
                                        job.project),
                 .hint = "add --time; only the time that it runs is charged",
                 .field = "time"});
  }
  const Duration need = sched::cpu_time_of(job.request.cpus(), job.request);
  if (need <= whole_of(state, *project)) return {};
  return fail({.message = fmt::format("the job may take {}, and project {} has {} in all",
                                      cpu_hours_in_words(need), job.project,
                                      cpu_hours_in_words(whole_of(state, *project))),
               .hint = "ask for less time or fewer CPUs",
               .field = "time"});
}

std::optional<Instant> review_allocations(Turn& turn) {
  SiteState& state = turn.state;
  for (const Project& own : state.policy().projects) {
    Allocation& project = state.allocations.projects[lower(own.name)];
    project.project = lower(own.name);
    if (roll_on(project, own.period, turn.now)) turn.store(AllocationRecord{project});
  }
  std::optional<Instant> next;
  for (auto& [name, project] : state.allocations.projects) {
    // One that has left the policy keeps its record, in case it comes back.
    project.quota.reset();
    if (project.is_ours() && find_named(state.policy().projects, name) == nullptr) continue;
    set_limit(state, project, turn.now);
    const Instant end = project.period.until;
    if (end > turn.now) keep_earliest(next, end);
  }
  return next;
}

void allocation_changed(Turn& turn, Allocation& project) {
  set_limit(turn.state, project, turn.now);
  turn.store(AllocationRecord{project});
}

void pledge_abroad(SiteState& state, const AttemptRecord& passage) {
  redeem_abroad(state, passage.id);
  if (passage.payer.project.empty() || !passage.payer.home.empty()) return;
  const int cpus = std::max(passage.provision.cpus, passage.request.cpus());
  const sched::Draws draws{{state.quotas().of_project(passage.payer.project),
                            sched::cpu_time_of(cpus, passage.request).count()}};
  state.quotas().take(draws);
  state.allocations.abroad.emplace(passage.id, draws);
}

void redeem_abroad(SiteState& state, AttemptId passage) {
  if (const auto pledge = state.allocations.abroad.extract(passage))
    state.quotas().give_back(pledge.mapped());
}

void spend(Turn& turn, const std::string& project, Duration cpu_time) {
  if (allocation_of(turn.state, project) == nullptr) return;
  Allocation& payer = turn.state.allocations.projects.at(project);
  if (turn.now >= payer.period.until) {
    std::ignore = review_allocations(turn);
    if (!payer.is_ours()) payer.late += cpu_time;
  }
  payer.spent += cpu_time;
  allocation_changed(turn, payer);
}

Duration whole_of(const SiteState& state, const Allocation& project) {
  const Project* own = in_policy(state, project);
  return own != nullptr ? own->cpu_time : project.heard.cpu_time;
}

Duration pledged_here(const SiteState& state, const Allocation& project) {
  return Duration{project.quota ? state.quotas()[*project.quota].used : 0};
}

Duration free_here(const SiteState& state, const Allocation& project) {
  if (!project.quota) return kMostCpuTime;
  return Duration{state.quotas()[*project.quota].most} - pledged_here(state, project);
}

Duration outstanding(const SiteState& state, const PeerSlice& slice) {
  if (!state.grid.peers.contains(slice.peer)) return slice.spent;
  return std::max(slice.limit(), slice.spent + slice.pledged);
}

std::int64_t affordable_tasks(const SiteState& state, const Job& job) {
  const Allocation* project = job.is_visitor() ? nullptr : allocation_of(state, job.terms.project);
  const Duration need = sched::cpu_time_of(job.terms.request.cpus(), job.terms.request);
  if (project == nullptr || need == Duration{}) return std::numeric_limits<std::int64_t>::max();
  return std::max<std::int64_t>(free_here(state, *project) / need, 0);
}

}  // namespace sheaf::core
