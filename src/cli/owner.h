// owner.h: what other commands need of a lent machine's agent.
#pragma once

#include "formats/home.h"
#include "model/owner.h"

namespace sheaf::cli {

// Has the jobs of a lent machine save their work and leave, and waits a while for that. Without an
// agent they could only stay frozen, with the owner's memory.
void send_guests_away(const Home& home);

// Says what a node that has just started gives, and warns if it is no longer given back.
void describe_lending(const Home& home, const OwnerPolicy& before);

}  // namespace sheaf::cli
