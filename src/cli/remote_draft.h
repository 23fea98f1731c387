// remote_draft.h: drafts a job for a site on another machine, where this one's paths mean nothing.
#pragma once

#include "formats/draft.h"
#include "model/trust.h"

namespace sheaf::cli {

// As draft_job(). With --chdir and an account the job runs in place at the site, in an environment
// that fits there. Otherwise it is portable.
[[nodiscard]] Result<Draft> draft_remote_job(ParsedWords words, Submitter submitter,
                                             const Identity& login);

}  // namespace sheaf::cli
