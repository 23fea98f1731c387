// lodging.h: an attempt's time in an engine's queue, or in a peer's (see passages.h).
//
// Its task stays pending until the engine starts it. The attempt may be recalled until then, and if
// that succeeds it is handed back and leaves no record. If not, it has started, and carries on.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

void engine_queued(Turn& turn, const EngineQueued& input);
void engine_started(Turn& turn, const EngineStarted& input);
// For an attempt that has just been marked as started.
void leave_queue(Turn& turn, AttemptRecord& attempt);

void recall(Turn& turn, AttemptRecord& attempt, const std::string& why);
// Those of the job's attempts that the scheduler would no longer hand over as they are.
void recall_all(Turn& turn, const Job& job, const IndexSet& tasks, const std::string& why);
// Recalls those that would finish sooner elsewhere.
void review_lodgers(Turn& turn);

// Brings the scheduler's list of waiting attempts, and the job's, into line with this one.
void list_lodger(SiteState& state, const AttemptRecord& attempt, const sched::Profile& job);
// For one that has ended without starting: sends its task back, or ends it.
void end_lodging(Turn& turn, const AttemptRecord& attempt, const Outcome& outcome);

}  // namespace sheaf::core
