// kernel_files.h: reads and writes the small text files of /proc and of cgroups.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sheaf {

// Empty when the file cannot be read: processes and cgroups vanish at any moment.
[[nodiscard]] std::string text_of(const std::string& path);

// The number on the line that starts with `key`, as in "oom_kill 1" or "RssAnon:  84 kB".
[[nodiscard]] std::optional<std::int64_t> field_of(std::string_view text, std::string_view key);

[[nodiscard]] bool has_word(std::string_view list, std::string_view word, char separator = ' ');

[[nodiscard]] Result<void> write_setting(const std::string& path, std::string_view value);

// For a setting that some kernels lack or refuse. Says whether it was taken.
bool try_setting(const std::string& path, std::string_view value);

[[nodiscard]] std::vector<pid_t> members_of(const std::string& cgroup);

}  // namespace sheaf
