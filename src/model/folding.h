// folding.h: a job that has only ever waited, kept as a few particulars and a mould that it shares.
//
// A job in full takes 2.5 kB, and a deep queue is mostly the same few jobs under different names.
#pragma once

#include "model/records.h"

namespace sheaf {

// Leaves them blank.
[[nodiscard]] Particulars take_particulars(JobRecord& record, Terms& terms);
void put_particulars(Particulars own, JobRecord& record, Terms& terms);

// Whether the two say all there is to know of a job none of whose tasks has a record. Jobs that the
// core looks for by walking through the rest are never folded.
[[nodiscard]] bool can_fold(const JobRecord& record, const Terms& terms);

[[nodiscard]] StoredJob unfolded(const FoldedJob& job);

}  // namespace sheaf
