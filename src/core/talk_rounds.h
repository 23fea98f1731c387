// talk_rounds.h: one round of a talk: which sites are asked for a part, for when, and what each
// has answered.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Asks for the next part in the talk's order. It may be that nobody can be asked.
void ask_for_part(Turn& turn, Talk& talk);
// Adds a bid, or an objection.
void note_answer(Turn& turn, Talk& talk, NodeId host, const peer::Kept& answer);

// The last start that would do for the part, if there is such a limit.
[[nodiscard]] std::optional<Instant> latest_start(const Talk& talk, int part);

// For an answer that has come from a peer, which may say anything.
[[nodiscard]] bool is_sound(const SlotView& grant);

}  // namespace sheaf::core
