// slot_offers.h: decides whether this site would keep a slot for a part of a reservation, and holds
// it for a moment.
//
// The answer is the first that there is from the start that is asked for. Whether that is soon
// enough is for the reservation's home to say.
#pragma once

#include "core/slot_search.h"

namespace sheaf::core {

[[nodiscard]] peer::Kept hold_slot(Turn& turn, const SlotWish& wish);
void book_heard(Turn& turn, const PeerSaid& said, const peer::Book& book);

// Whether the user, who `has` so many reservations, may have another.
[[nodiscard]] Result<void> check_booker(const Policy& policy, const User& user, const Terms& terms,
                                        std::int64_t has);

// Whether a list of users, groups, "@unixgroup" and "*" has this user.
[[nodiscard]] bool is_among(const Policy& policy, const std::vector<std::string>& names,
                            const User& user, const std::vector<std::string>& unix_groups);

}  // namespace sheaf::core
