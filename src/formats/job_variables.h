// job_variables.h: the variables that tell an attempt about itself, in its script's dialect. Pure.
#pragma once

#include "formats/invocation.h"

namespace sheaf {

// Sets the variables, and the node file with the variables that name it.
void add_job_variables(Invocation& invocation, const Terms& terms, const Program& program,
                       const AttemptFacts& facts);

}  // namespace sheaf
