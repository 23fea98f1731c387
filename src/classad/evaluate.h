// evaluate.h: gives an expression's value, as one side of a match sees it.
//
// Reads no clock, time zone or random source, so equal inputs give equal values. It always ends
// soon: an evaluation that passes its budget gives `error`.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/time.h"
#include "classad/ad.h"
#include "classad/expr.h"
#include "classad/value.h"

namespace sheaf::classad {

struct Budget {
  std::int64_t steps = 100'000;  // About one for each operator, name or list member visited.
  std::size_t bytes = 4 << 20;   // Of all the strings, lists and ads that are made on the way.
};

// `MY.x` is looked up in `my` and `TARGET.x` in `target`; a bare `x` in `my`, then in `target`.
// Within an attribute of `target` the two change places. `CurrentTime` and time() give `now`.
[[nodiscard]] Value evaluate(const Expr& expr, const Ad& my, const Ad& target, Instant now,
                             Budget budget = {});

// The same, but the members of lists and nested ads are evaluated too, at every depth.
[[nodiscard]] Value evaluate_fully(const Expr& expr, const Ad& my, const Ad& target, Instant now,
                                   Budget budget = {});

}  // namespace sheaf::classad
