// passages.h: an attempt of ours at a peer, from the offer to the outcome. See model/peer_link.h.
//
// Until it is committed, this site may drop it at will. From then on only the peer's word or an
// administrator's frees its task, however long the peer is silent.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// For the job's next task. `puller` has asked for work, if it is not empty.
void start_passage(Turn& turn, Job& job, const broker::Award& award, peer::Card card,
                   const std::string& puller, std::optional<Duration> at_home);

void accept_heard(Turn& turn, NodeId peer, const peer::Accept& accept);
void decline_heard(Turn& turn, NodeId peer, const peer::Decline& decline);
void report_heard(Turn& turn, NodeId peer, const peer::Report& report);
void passage_ended(Turn& turn, NodeId peer, const link::Ended& ended);

// The peer has just these, and never will have any other that we have offered it.
void reconcile_passages(Turn& turn, NodeId peer, const std::vector<AttemptId>& tickets);
void drop_lapsed_offers(Turn& turn);

// For one that has ended without starting. Ends its task, or else gives a line for its story.
[[nodiscard]] std::optional<std::string> came_back(Turn& turn, Job& job,
                                                   const AttemptRecord& attempt,
                                                   const Outcome& outcome);

}  // namespace sheaf::core
