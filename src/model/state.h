// state.h: where a job or task stands, and why. The names are part of the public interface.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sheaf {

enum class State : std::uint8_t {
  pending,
  held,
  staging,
  running,
  suspended,
  completed,
  failed,
  cancelled
};
BOOST_DESCRIBE_ENUM(State, pending, held, staging, running, suspended, completed, failed, cancelled)

[[nodiscard]] constexpr bool is_waiting(State state) { return state <= State::held; }
[[nodiscard]] constexpr bool has_ended(State state) { return state >= State::completed; }
[[nodiscard]] constexpr bool is_active(State state) {
  return !is_waiting(state) && !has_ended(state);
}

// "pending,held"
[[nodiscard]] Result<std::vector<State>> parse_states(std::string_view list);

enum class Reason : std::uint8_t {
  // Why it waits.
  resources,
  priority,
  dependency,  // Also why it ended, when the dependency can never be met.
  begin_time,
  throttle,
  held,
  suspended,
  no_node,
  node_down,
  site_stopping,
  limit,
  licences,
  queue_closed,
  preempting,
  engine,  // It waits in or for an engine. Also why it ended, if the engine refused or ended it.
  peer,    // It waits at or for another site.
  reservation,  // Its own has not begun, or another is in its way. Or its parts have come apart.
  owner,        // A node's owner has it, or its hours are over. Also why it is suspended.
  allocation,   // Its project has too little CPU time left.
  preempted,    // Why it is suspended, or why an attempt ended.
  // Why it ended.
  exit_code,
  signal,
  time_limit,
  out_of_memory,
  out_of_scratch,
  launch_failed,  // The user's own mistake, such as a missing program or directory.
  stage_in,       // An input could not be fetched or unpacked.
  build_failed,
  prolog_failed,
  stage_out,  // A result is missing, or could not be sent.
  lost,       // It was started, then its keeper died or its machine restarted.
  cancelled,
  requeued,
  evicted,  // By its node's owner, or for want of CPU time. It runs again.
  damaged_record,
  step_failed,  // Of a workflow.
  bad_seal,     // It was changed after it was sealed, or wrongly signed.
  // Why a node handed it back without starting it.
  node_fault,
  gpu_busy,
  // Or an engine, or a peer.
  withdrawn,
  forgotten,
  refused,
};
BOOST_DESCRIBE_ENUM(Reason, resources, priority, dependency, begin_time, throttle, held, suspended,
                    no_node, node_down, site_stopping, limit, licences, queue_closed, preempting,
                    engine, peer, reservation, owner, allocation, preempted, exit_code, signal,
                    time_limit, out_of_memory, out_of_scratch, launch_failed, stage_in,
                    build_failed, prolog_failed, stage_out, lost, cancelled, requeued, evicted,
                    damaged_record, step_failed, bad_seal, node_fault, gpu_busy, withdrawn,
                    forgotten, refused)

}  // namespace sheaf
