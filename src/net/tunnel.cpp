#include "net/tunnel.h"

#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/socket_pair.h"
#include "base/text.h"

namespace sheaf::net {

Result<void> check_ssh_host(std::string_view host) {
  constexpr std::string_view kScheme = "ssh://";
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == ':';
  };
  const auto is_plain = [&](std::string_view part) {
    return !part.empty() && !part.starts_with('-') && std::ranges::all_of(part, fits);
  };
  const std::string_view rest = host.substr(host.starts_with(kScheme) ? kScheme.size() : 0);
  if (std::ranges::all_of(split(rest, '@'), is_plain)) return {};
  return fail(ErrorCode::usage, in_quotes(host) + " is not [USER@]HOST",
              "put other settings under a Host entry in ~/.ssh/config");
}

// Not spawn(), which would take away the terminal on which ssh asks for a password.
Result<Channel> tunnel_through(const std::string& host, const Address& address) {
  SHEAF_TRY(check_ssh_host(host));
  auto [ours, theirs] = SHEAF_TRY(socket_pair("cannot run ssh"));

  const std::string target = address.text();
  std::array command{"ssh", "-W",         target.c_str(),
                     "--",  host.c_str(), static_cast<const char*>(nullptr)};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, command[0], &actions, nullptr,
                                 const_cast<char**>(command.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return os_error("cannot run ssh", error);
  return Channel(std::move(ours), pid);
}

}  // namespace sheaf::net
