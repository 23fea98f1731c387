// inheritance.h: adds to a job's inputs the results of those before it in its workflow or
// reservation.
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
