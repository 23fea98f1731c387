// drafting.h: what `submit` and `plan` both do to turn a command line into a job.
#pragma once

#include <optional>

#include "cli/client.h"
#include "files/parcel.h"
#include "formats/draft.h"
#include "model/grid_views.h"
#include "model/reservation_views.h"

namespace sheaf::cli {

[[nodiscard]] Result<Submitter> this_submitter(Client& client);
// The one that the terms name, or a part of.
[[nodiscard]] Result<ReservationView> reservation_of(Client& client, const Terms& terms);

[[nodiscard]] Result<Draft> draft_for(Client& client, const ParsedWords& words,
                                      const Submitter& submitter);

// 0 if the folder is missing. See Program::directory_inode.
[[nodiscard]] std::uint64_t inode_of(const std::string& directory);

// Names the line of the script that the site objects to, if it came from there.
[[nodiscard]] Error placed(const Draft& draft, Error error);

// A key that is made for one job, and what the site has given to sign and encrypt it with.
struct Sealer {
  std::string key;
  SealKit kit;

  // Gives the envelope.
  [[nodiscard]] Result<files::Parcel> seal(const Submission& job,
                                           const files::Parcel& inputs) const;
};
// Empty unless the job is to be sealed. It then names the very sites that can open it.
[[nodiscard]] Result<std::optional<Sealer>> sealer_for(Client& client, Draft& draft);

}  // namespace sheaf::cli
