// causes.h: why an attempt ended badly, in the words that its user reads.
#pragma once

#include <optional>
#include <string>

#include "model/execution.h"

namespace sheaf::keeper {

struct Cause {
  Reason reason;
  std::string message;
};

[[nodiscard]] Cause cancelled();
[[nodiscard]] Cause stopped_by(const Orders& orders);
[[nodiscard]] Cause out_of_time(Seconds limit);
[[nodiscard]] Cause out_of_memory(const Limits& limits);
[[nodiscard]] Cause out_of_scratch(const Limits& limits);

// Both take a status from waitpid. There is no cause when the process exited with 0.
[[nodiscard]] std::optional<Cause> cause_of(int status);
[[nodiscard]] int exit_code_of(int status);

// Of a rank that has not exited with 0.
[[nodiscard]] Cause fall_of(int rank, const std::string& node, int status);
// Whether it died of a signal that nobody sends to ask for an end, or is a shell that says so.
[[nodiscard]] bool is_crash(int status);

// For an attempt of which no process was seen to end.
[[nodiscard]] Outcome bare_outcome(Cause cause);

}  // namespace sheaf::keeper
