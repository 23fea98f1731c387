// children.h: the jobs that a running job submits.
//
// A child is an ordinary job, and its parent's state stays that of its own script. The children of
// a step become steps too: see offspring.h.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// These do nothing unless the terms name a parent.

// Refuses a child that its parent may not have, and gives the terms with what it inherits.
[[nodiscard]] Result<Terms> as_child(const Turn& turn, Terms terms, bool is_workflow);

// For admitted terms that are about to get the next id.
void seat_child(const Turn& turn, Terms& terms, std::shared_ptr<const Submission>& content);

// Once it has been queued.
void announce_child(Turn& turn, const Job& child);

// For a Control that has a claimant.
[[nodiscard]] Result<Reply> claim_child(Turn& turn, Control input);

}  // namespace sheaf::core
