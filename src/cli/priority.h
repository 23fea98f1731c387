// priority.h: the parts of a priority, as `sheaf why` and `sheaf queues` print them.
#pragma once

#include <string>

#include "model/views.h"

namespace sheaf::cli {

void print_priority(const PriorityView& priority);

// "deadline", "overdue", "newcomer" or "aged": the weightiest that applies, if any.
[[nodiscard]] std::string standing_of(const PriorityView& priority);

// "chemistry 1.40 > ana 0.20": usage against share at each level that has more than one.
[[nodiscard]] std::string fair_share_of(const PriorityView& priority);

}  // namespace sheaf::cli
