// rounds.h: asks peers what they would offer a job, and acts on the answers.
//
// A round ends when all have answered, or after a moment. A peer that has let one lapse is not
// asked again until it speaks, so it holds up one job at most.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Why the peer is not worth asking about such a job, if it is not.
[[nodiscard]] std::optional<std::string_view> obstacle_at(const SiteState& state, const Peer& peer,
                                                          const Request& request);

// A job's wishes as the peer is to see them.
[[nodiscard]] SiteWishes wishes_for(const Policy& policy, const Peer& peer, SiteWishes wishes);

// For the tasks that are ready, or else for the one that waits under `lodged`.
void open_round(Turn& turn, const Job& job, std::optional<AttemptId> lodged = {});
[[nodiscard]] Result<Reply> plan(Turn& turn, const Plan& input);
// A gateway passes a question on, for a job that would have these terms here.
void relay(Turn& turn, NodeId asker, const peer::Ask& ask, std::int64_t missing_bytes,
           const User& user, const Terms& terms);

void quote_heard(Turn& turn, Peer& peer, const peer::Quote& quote);
// Its link has broken, and its questions with it.
void excuse_from_rounds(Turn& turn, const Peer& peer);
// Ends the rounds that wait only for peers that have gone, or whose time is up.
void close_rounds(Turn& turn);

}  // namespace sheaf::core
