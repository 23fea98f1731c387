// muster.h: starts an attempt on all of its nodes or on none, and the parts of a co-allocation
// together. See model/parallel.h.
//
// Once the program has begun its keepers look after each other, and the first one's outcome speaks
// for all. The site steps in only for what that keeper cannot know, or cannot tell.
#pragma once

#include <optional>

#include "core/turn.h"

namespace sheaf::core {

// Launches it on the nodes after the first.
void summon(Turn& turn, const AttemptRecord& attempt);
// Tells those nodes to stop what they may still have of it.
void dismiss(Turn& turn, const AttemptRecord& attempt);

// From a node, or from the peer that runs the attempt.
void muster_heard(Turn& turn, NodeId from, const link::Mustered& mustered);
// From a visitor's sender.
void go_heard(Turn& turn, NodeId peer, const link::Go& go);
// Repeats what the peer may have missed.
void resume_musters(Turn& turn, NodeId peer);

// Both concern a node after the first.
void further_node_joined(Turn& turn, AttemptRecord& attempt, NodeId node, bool holds,
                         bool remembers);
void further_node_ended(Turn& turn, AttemptRecord& attempt, NodeId node, Outcome outcome);

// Stops the other parts of an attempt that has ended badly.
void part_ended(Turn& turn, const Job& job, const AttemptRecord& attempt, const Outcome& outcome);

// Stops the attempts that have waited too long for a node or a part, and says when to look again.
[[nodiscard]] std::optional<Instant> review_musters(Turn& turn);

// What an attempt that has not begun is waiting for, if that is other nodes or parts.
[[nodiscard]] std::optional<std::string> awaited_by(const SiteState& state,
                                                    const AttemptRecord& attempt);

}  // namespace sheaf::core
