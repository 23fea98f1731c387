// beneath.h: reaching what lies beneath an open folder, without ever following a link.
//
// Each part of a path is opened in its turn, so the promise holds even while somebody else is
// changing the folder. Paths are as check_path() wants them, or "." for the folder itself.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/posix.h"

namespace sheaf::files {

// "a/b/c" is "a/b" and "c"; "c" is "." and "c".
[[nodiscard]] std::string_view parent_of(std::string_view path);
[[nodiscard]] std::string_view last_part(std::string_view path);
[[nodiscard]] std::string joined(std::string_view folder, std::string_view path);

[[nodiscard]] Result<Fd> open_folder(int folder, std::string_view path);
// Opens the last part of `path`, which is in `parent`.
[[nodiscard]] Result<Fd> enter(int parent, std::string_view path);
// For reading. Refuses a pipe or a device, without waiting for it.
[[nodiscard]] Result<Fd> open_regular(int folder, std::string_view path);

[[nodiscard]] Instant write_time_of(const struct stat& status);

// Sorted, and without "." and "..".
[[nodiscard]] Result<std::vector<std::string>> names_in(int folder, std::string_view path);

// Hands on a file's bytes from `offset` to `end`, a block at a time. Gives where it stopped, which
// is sooner if the file is shorter.
using TakeBlock = std::function<Result<void>(std::string_view)>;
[[nodiscard]] Result<std::int64_t> read_blocks(int file, std::string_view name, std::int64_t offset,
                                               std::int64_t end, const TakeBlock& take);

}  // namespace sheaf::files
