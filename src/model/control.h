// control.h: what a user can do to a job once it is queued.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <vector>

#include "model/state.h"
#include "model/submission.h"

namespace sheaf {

enum class Action : std::uint8_t {
  cancel,
  hold,
  release,
  suspend,
  resume,
  requeue,
  update,
  signal
};
BOOST_DESCRIBE_ENUM(Action, cancel, hold, release, suspend, resume, requeue, update, signal)

// Which of an array's tasks run again.
enum class Rerun : std::uint8_t { unfinished, failed, all };
BOOST_DESCRIBE_ENUM(Rerun, unfinished, failed, all)

struct ControlOptions {
  // For cancel and requeue: do not wait for a node that is down. For requeue: despite --no-requeue.
  bool force = false;
  Rerun rerun = Rerun::unfinished;
  Amendment amendment;        // For update and requeue.
  std::vector<State> states;  // If any are given, tasks in other states are left alone.
  WarningSignal signal;       // For signal, which sends it at once.
};
BOOST_DESCRIBE_STRUCT(ControlOptions, (), (force, rerun, amendment, states, signal))

}  // namespace sheaf
