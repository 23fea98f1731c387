// engines.h: the site's engines and their nodes, as settings and polls describe them.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Also orders again every attempt and pilot that the engines may have.
void set_engines(Turn& turn, const SetEngines& input);
void engine_polled(Turn& turn, const EnginePolled& input);
// Engines are polled often only while some job might go to them.
void watch_engines(Turn& turn);

// Forgets the engine's nodes and pilots, but not its own record.
void remove_engine_nodes(Turn& turn, const std::string& engine);
// For the nodes that the site makes up itself. Members' ids are far below these.
inline constexpr NodeId kFirstOwnNode{0x8000'0000};
[[nodiscard]] NodeId unused_node_id(const SiteState& state, NodeId after = {});

}  // namespace sheaf::core
