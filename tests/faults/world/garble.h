// garble.h: a message as a faulty or hostile sender might put it.
#pragma once

#include "faults/world/agenda.h"
#include "model/peer_link.h"

namespace sheaf::faults {

// Each changes one value, unless the result could not be decoded.
void garble(link::ToSite& message, Agenda& agenda);
void garble(peer::Message& message, Agenda& agenda);

}  // namespace sheaf::faults
