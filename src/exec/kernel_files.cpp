#include "exec/kernel_files.h"

#include <fcntl.h>

#include <algorithm>

#include "base/posix.h"
#include "base/text.h"

namespace sheaf {

std::string text_of(const std::string& path) { return read_file(path).value_or(""); }

std::optional<std::int64_t> field_of(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(key) || line.find_first_of(": ", key.size()) != key.size()) continue;
    const std::string_view value = trim(line.substr(key.size() + 1));
    return parse_integer<std::int64_t>(value.substr(0, value.find(' ')));
  }
  return std::nullopt;
}

bool has_word(std::string_view list, std::string_view word, char separator) {
  return std::ranges::count(split(trim(list), separator), word) > 0;
}

Result<void> write_setting(const std::string& path, std::string_view value) {
  const Fd file = SHEAF_TRY(open_file(path, O_WRONLY));
  return write_all(file.get(), value, path);
}

bool try_setting(const std::string& path, std::string_view value) {
  return write_setting(path, value).has_value();
}

std::vector<pid_t> members_of(const std::string& cgroup) {
  const std::string text = text_of(cgroup + "/cgroup.procs");
  std::vector<pid_t> members;
  for (const std::string_view line : split(text, '\n')) {
    // A process of another pid namespace is listed as 0.
    if (const pid_t pid = parse_integer<pid_t>(line).value_or(0); pid > 0) members.push_back(pid);
  }
  return members;
}

}  // namespace sheaf
