// moves.h: the options with which a job saves its work, and says when it would rather move.
#pragma once

#include "formats/wishes.h"

namespace sheaf {

// Each of the first six makes the job one that checkpoints.
[[nodiscard]] Result<void> set_checkpoint(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_checkpoint_transparent(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> add_checkpoint_file(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_checkpoint_signal(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_checkpoint_every(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_checkpoint_grace(Wishes& wishes, std::string_view value);

// "50", "50%" or "50@2m"
[[nodiscard]] Result<CpuShare> parse_cpu_share(std::string_view text);

}  // namespace sheaf
