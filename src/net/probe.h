// probe.h: measures a link, by sending ever more each way until that has taken a moment. Blocks.
#pragma once

#include "model/grid.h"
#include "net/channel.h"

namespace sheaf::net {

[[nodiscard]] Result<LinkSpeed> probe(Channel& channel);
// Returns when the other end has hung up.
[[nodiscard]] Result<void> answer_probe(Channel& channel);

}  // namespace sheaf::net
