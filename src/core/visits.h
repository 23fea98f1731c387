// visits.h: a peer's task at this site, from its commit to its outcome. See model/peer_link.h.
//
// A visitor is a job like any other here, except that it runs once: whether it runs again, and
// where, is for its home to say.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

void recall_heard(Turn& turn, const Ticket& ticket);
void steer_heard(Turn& turn, NodeId peer, const link::Steer& steer);
void stored_heard(Turn& turn, const Ticket& ticket);
void inputs_fetched(Turn& turn, const InputsFetched& input);

// Tells the sender, if there is anything new to tell.
void report_visit(Turn& turn, Visit& visit);
// Repeats all that the peer may have missed.
void resume_visits(Turn& turn, NodeId peer);
[[nodiscard]] std::vector<AttemptId> tickets_of(const Grid& grid, NodeId peer);

// These two are for Turn, as a visitor's job changes and as it ends.
void give_back_if_recalled(Turn& turn, Job& job, const Visit& visit);
void end_visit(Turn& turn, const Job& job, Visit& visit);

// Those that have not started, if the site is stopping or has closed to their senders.
void send_visitors_back(Turn& turn);
// How many have ended with results that the sender wants, and has not yet stored.
[[nodiscard]] std::int64_t results_owed_to(const Grid& grid, NodeId peer);
// Reports each as ended, with no results, since its home would wait out any silence.
void disown_visitors(Turn& turn, NodeId peer);
// Cancels them, and tells nobody.
void evict_visitors(Turn& turn, NodeId peer);
// Ends those whose jobs have been set aside.
void restore_visits(Turn& turn);

}  // namespace sheaf::core
