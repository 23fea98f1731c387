// trip.h: all that a porter has to hand while it runs one errand.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "exec/errand.h"
#include "files/unpack.h"
#include "porter/berth.h"
#include "porter/cache.h"
#include "porter/posting.h"
#include "porter/steps.h"

namespace sheaf::porter {

// Has the keeper run the step, and waits for its end.
using RunStep = std::function<Outcome(const keeper::Step&)>;

struct Trip {
  Trip(keeper::Errand given, Posting posted, RunStep runner);
  Trip(const Trip&) = delete;
  Trip& operator=(const Trip&) = delete;

  // For a step that writes to the step log, whose last line then says what went wrong. The error is
  // ErrorCode::system only if the node is at fault.
  [[nodiscard]] Result<void> run_helper(const keeper::Step& step, const std::string& doing) const;
  [[nodiscard]] Result<Fd> open_directory() const;
  [[nodiscard]] std::optional<uid_t> uid() const {
    return owner ? std::optional(owner->uid) : std::nullopt;
  }

  keeper::Errand errand;
  Posting posting;
  RunStep run;
  AttemptId attempt;
  const Invocation& job;
  Luggage luggage;
  std::optional<files::Owner> owner;
  Berth berth;
  Cache cache;
  Steps steps;
};

}  // namespace sheaf::porter
