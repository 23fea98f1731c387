// warning_signal.h: a signal that a job asks to get shortly before its time limit.
#pragma once

#include <boost/describe.hpp>

#include "base/time.h"

namespace sheaf {

struct WarningSignal {
  int number = 0;
  Seconds before{60};
  // Only the job's first process. Otherwise every process that handles the signal, or, if none
  // does, every process but a script's interpreter.
  bool shell_only = false;
  bool operator==(const WarningSignal&) const = default;
};
BOOST_DESCRIBE_STRUCT(WarningSignal, (), (number, before, shell_only))

}  // namespace sheaf
