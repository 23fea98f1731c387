// courier.h: an attempt's transfers to and from its site.
//
// While the site cannot be reached or cannot store, they try again, ever more slowly, and carry on
// from where they were. Only killing the porter stops that.
#pragma once

#include "base/ids.h"
#include "files/catalogue.h"
#include "porter/trip.h"

namespace sheaf::porter {

// Brings the task's part of the tree into the cache, and claims it. Waits for room if need be.
[[nodiscard]] Result<Tree> fetch_inputs(Trip& trip, files::Catalogues& catalogues);

enum class Persistence : std::uint8_t {
  once,           // For a snapshot of an attempt that carries on.
  until_reached,  // Takes a full disk at the site for a refusal.
  until_stored,
};

[[nodiscard]] Result<Digest> send_results(const Posting& posting, AttemptId attempt,
                                          const files::Parcel& results, Persistence persistence);

}  // namespace sheaf::porter
