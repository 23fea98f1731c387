// backup.h: copies all that a site stores to a folder, and back. Run by `sheafd`, with the rights
// of whoever asks, since the client has no SQLite.
//
// The folder appears whole and on disk, or not at all.
#pragma once

#include <filesystem>

#include "base/result.h"
#include "formats/home.h"
#include "model/backup.h"

namespace sheaf::site {

// The site may be up. The folder must not exist, or be empty.
[[nodiscard]] Result<BackupLabel> back_up(const Home& home, const std::filesystem::path& folder);

// Into an installation that has no store.
[[nodiscard]] Result<BackupLabel> restore(const Home& home, const std::filesystem::path& folder);

}  // namespace sheaf::site
