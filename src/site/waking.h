// waking.h: runs a pool's command that wakes one of its nodes.
#pragma once

#include "core/step.h"
#include "net/crew.h"

namespace sheaf::site {

void wake(net::Crew& crew, const core::Wake& order);

}  // namespace sheaf::site
