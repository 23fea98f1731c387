// doubt.h: a site that carries on from a backup, and cannot know what it did after that was taken.
//
// Any waiting task may have run, so every job is held. One whose attempt turns up is let go again.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

[[nodiscard]] Reply resume_from_backup(Turn& turn, const Resume& input);

// Its node still has it, or has reported its end.
void dispel_doubt(Turn& turn, const AttemptRecord& attempt);

}  // namespace sheaf::core
