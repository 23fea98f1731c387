// spares.h: hands large inputs on from one task to the next, where they have not been touched.
//
// Each task has a private copy, which takes a second a gigabyte on a file system without reflinks.
// A keeper serves one task after another of the same job, so it need make that copy only once.
#pragma once

#include <optional>
#include <vector>

#include "files/twins.h"
#include "files/unpack.h"
#include "porter/trip.h"

namespace sheaf::porter {

// Unpacks the parcel in the berth's directory, which is open as `directory`, and removes the spares
// for which it has no use.
[[nodiscard]] Result<std::vector<Loan>> fill(const Berth& berth, int directory,
                                             files::Parcel parcel,
                                             const std::optional<files::Owner>& owner);

// Call when no process of the attempt is left.
void keep_spares(const Berth& berth, const std::vector<Loan>& loans);

// Makes spares of large inputs as they arrive, so that no copy has to wait for the transfer's end.
class SparesFromTransfer final : public files::Twins {
 public:
  explicit SparesFromTransfer(const Trip& trip) : trip_(trip) {}

  [[nodiscard]] Fd open(const Entry& entry, int original) override;
  void keep(const Entry& entry, Fd twin) override;

 private:
  const Trip& trip_;
};

}  // namespace sheaf::porter
