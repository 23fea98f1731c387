// submit.h: hands a drafted job to the site, with its files if it is portable.
#pragma once

#include "cli/client.h"
#include "formats/draft.h"

namespace sheaf::cli {

// How long a submission whose answer was lost is sent again.
inline constexpr Seconds kResendAllowance{10};

// Says nothing of warnings.
[[nodiscard]] Result<Receipt> send_draft(Client& client, Draft& draft, const Submitter& submitter);

// Prints the draft's warnings and the site's.
[[nodiscard]] Result<JobDetail> queue_draft(Client& client, Draft& draft,
                                            const Submitter& submitter);

}  // namespace sheaf::cli
