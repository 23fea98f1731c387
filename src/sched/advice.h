// advice.h: what would let a job start that no node takes now.
#pragma once

#include <string>
#include <vector>

#include "sched/sieve.h"

namespace sheaf::sched {

// Looks at the nodes that come nearest. "Memory >= 64000: the most that a node has is 32000"
[[nodiscard]] std::vector<std::string> suggestions(const Sieve& sieve);

// "no node has an attribute 'Memroy'; did you mean Memory?", for each such name in the expression.
[[nodiscard]] std::vector<std::string> unknown_attributes(const classad::Expr& expr,
                                                          const classad::Ad& job,
                                                          const Hosts& hosts);

}  // namespace sheaf::sched
