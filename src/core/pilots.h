// pilots.h: a pilot's life at the site. It is a node from the moment that it is ordered, which
// is the record of the intent, until its engine has seen the last of it.
#pragma once

#include "core/turn.h"
#include "sched/pilots.h"

namespace sheaf::core {

void order_pilot(Turn& turn, const sched::PilotOrder& order);
// Dismisses those that have been idle for long enough.
void review_pilots(Turn& turn);

// Null if no pilot has this ticket.
[[nodiscard]] const sched::Host* pilot_with(const SiteState& state, AttemptId ticket);
// Takes from its Hello only what the site cannot know.
void describe_pilot(NodeRecord& pilot, const link::Hello& hello, Instant now);
// Its engine job has ended, or was never made.
void pilot_ended(Turn& turn, NodeId engine, const sched::Host& pilot, const Outcome& outcome);
// Whatever it still had is lost.
void end_pilot(Turn& turn, NodeId pilot, const std::string& why);

}  // namespace sheaf::core
