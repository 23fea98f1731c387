// policy_change.h: brings jobs under a new policy, or under one of whose queues has run out.
//
// No job ends for it. One that waits in a queue that is gone is routed again, and if no queue takes
// it, waits with that reason.
#pragma once

#include <memory>
#include <optional>

#include "core/turn.h"

namespace sheaf::core {

void set_policy(Turn& turn, std::shared_ptr<const Policy> policy);

// Says when the next queue's period ends. It walks the jobs only when one has.
[[nodiscard]] std::optional<Instant> review_queues(Turn& turn);

}  // namespace sheaf::core
