// allocations.h: keeps a site's users within what their projects may spend through this site.
//
// An attempt pledges its CPUs for its whole time limit when it starts or leaves for a peer, and is
// charged what it has run when it ends. The scheduler sees each project as a quota. slices.h shares
// a project among sites.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// The one that `account` names, or else the first of the site's own that lists the user, if any.
[[nodiscard]] Result<std::string> project_for(const SiteState& state, const Actor& actor,
                                              const std::string& account);
[[nodiscard]] bool names_project(const SiteState& state, const std::string& account);
[[nodiscard]] bool is_member(const SiteState& state, const Allocation& project, const Actor& actor);
// Refuses a job that could never be afforded, or whose cost has no bound.
[[nodiscard]] Result<void> check_affordable(const SiteState& state, const sched::Profile& job);

// Begins new periods, and gives the scheduler the limits. Says when that is next due.
[[nodiscard]] std::optional<Instant> review_allocations(Turn& turn);
// Must follow each change to the record.
void allocation_changed(Turn& turn, Allocation& project);

void pledge_abroad(SiteState& state, const AttemptRecord& passage);
void redeem_abroad(SiteState& state, AttemptId passage);
void spend(Turn& turn, const std::string& project, Duration cpu_time);

// Null for one that has no limit here.
[[nodiscard]] const Allocation* allocation_of(const SiteState& state, const std::string& project);
[[nodiscard]] Duration whole_of(const SiteState& state, const Allocation& project);
[[nodiscard]] Duration pledged_here(const SiteState& state, const Allocation& project);
[[nodiscard]] Duration free_here(const SiteState& state, const Allocation& project);
// What its home must leave to that peer.
[[nodiscard]] Duration outstanding(const SiteState& state, const PeerSlice& slice);
[[nodiscard]] std::int64_t affordable_tasks(const SiteState& state, const Job& job);

}  // namespace sheaf::core
