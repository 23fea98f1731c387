// delivery.h: turns what a site quotes into the time until the results are home, and learns how far
// to believe it.
#pragma once

#include "model/grid.h"

namespace sheaf::broker {

// Adds the way to a peer and back, for these inputs and results.
void add_journey(Delivery& delivery, const LinkSpeed& link, std::int64_t missing_bytes,
                 std::int64_t results_bytes);

[[nodiscard]] Duration corrected(Duration estimate, double correction);
[[nodiscard]] Duration uncorrected(Duration expected, double correction);
[[nodiscard]] Delivery corrected(const Delivery& estimate, const Corrections& corrections);

// `offer` had been corrected. A run says little of a site unless it ended by itself.
void learn(Corrections& corrections, const Delivery& offer, const Delivery& actual, bool whole_run);

// Leans to the new figures, and ignores those that are zero.
void learn(LinkSpeed& link, const LinkSpeed& measured);

}  // namespace sheaf::broker
