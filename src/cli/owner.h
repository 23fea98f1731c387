// owner.h: what other commands need of a lent machine's agent.
#pragma once

#include "formats/home.h"

namespace sheaf::cli {

// Has the jobs of a lent machine save their work and leave, and waits a while for that. Without an
// agent they could only stay frozen, with the owner's memory.
void send_guests_away(const Home& home);

}  // namespace sheaf::cli
