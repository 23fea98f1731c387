// inheritance.h: adds the results of a workflow's steps, or a reservation's part, to the next's
// inputs.
//
// Both are among one user's files at this site, so only a new tree is written. Nothing is noted
// until the core has stored that, and after a crash it asks again.
#pragma once

#include "site/driver.h"
#include "site/storage.h"
#include "store/reader.h"

namespace sheaf::site {

void inherit(Driver& driver, store::Archive& archive, Storage& storage, JobId job);

}  // namespace sheaf::site
