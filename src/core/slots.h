// slots.h: a slot's life at the site that keeps it, from its confirmation to its end.
//
// A hold ends by itself, and with its link. A slot that is kept is stored, and is reported to its
// home on every new link, which answers for one that it does not know by having it released.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Stores it too, unless it is only held.
void put_slot(Turn& turn, sched::Slot slot);
// Charges for it, and lets it go. With an `ending`, its home is told.
void close_slot(Turn& turn, const SlotKey& key, std::optional<ReservationState> ending = {},
                std::string why = {});

// Confirms a hold, or releases whatever there is.
void settle_slot(Turn& turn, const SlotKey& key, bool keep);
void engine_reserved(Turn& turn, const EngineReserved& input);

[[nodiscard]] peer::Kept news_of(const SiteState& state, const sched::Slot& slot);
void report_slot(Turn& turn, const sched::Slot& slot);

// In order, so that the caller may change them meanwhile.
[[nodiscard]] std::vector<SlotKey> slots_of(const SiteState& state,
                                            std::optional<NodeId> home = {});

// For an attempt that has ended.
void note_use(Turn& turn, const sched::Tenant& tenant, Instant end);

// The slot's user pays for what an attempt has done that is requeued to make room.
void charge_for_lost_work(Turn& turn, const SlotKey& key, AttemptId attempt);

}  // namespace sheaf::core
