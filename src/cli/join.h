// join.h: the last step of both `sheaf join` and `sheaf login`.
#pragma once

#include "formats/options.h"
#include "formats/token.h"
#include "model/trust.h"

namespace sheaf::cli {

// With a user's token. Commands then go to that site.
[[nodiscard]] Result<Identity> log_in(const Token& token, const ParsedWords& words);

}  // namespace sheaf::cli
