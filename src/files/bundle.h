// bundle.h: a whole job as one string of bytes, which is what gets sealed.
//
// It is a line that names the format, the Submission and the Tree as a line of JSON each, and then
// each different file's bytes, in the tree's order.
#pragma once

#include "base/size.h"
#include "files/blobs.h"
#include "model/submission.h"

namespace sheaf::files {

// OpenSSL seals and opens in memory.
inline constexpr std::int64_t kLargestBundle = 256 * kMiB;
// The one file of a sealed job's tree.
inline constexpr std::string_view kSealedName = "job.sealed";

[[nodiscard]] Result<std::string> bundle(const Submission& submission, const Parcel& inputs);

// Stores the files, once `admit` has allowed so many bytes, and gives the job that names them.
[[nodiscard]] Result<Submission> unbundle(std::string_view bytes, const Blobs& blobs,
                                          const std::function<Result<void>(std::int64_t)>& admit);

}  // namespace sheaf::files
