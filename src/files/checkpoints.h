// checkpoints.h: the part of a tree that is a checkpoint. See model/checkpoint.h.
#pragma once

#include <functional>

#include "files/blobs.h"
#include "model/checkpoint.h"

namespace sheaf::files {

[[nodiscard]] Tree without_checkpoint(Tree tree);

// Removes the entries that match, and with any of them the checkpoint, which is whole or nothing.
// Says whether there were any.
bool leave_out(Tree& tree, const std::function<bool(const Entry&)>& unwanted);

// No path may be in both.
[[nodiscard]] Parcel merged(Parcel results, Parcel checkpoint);

// Empty if the results have no checkpoint.
[[nodiscard]] std::optional<Duration> checkpoint_time(const Tree& results, const Blobs& blobs);

// One task's inputs, with the checkpoint among these results in place of any earlier one.
[[nodiscard]] Result<Tree> with_checkpoint(Tree inputs, const Tree& results);

}  // namespace sheaf::files
