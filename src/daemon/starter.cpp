#include "daemon/starter.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdlib>

#include "base/process.h"
#include "base/text.h"

namespace sheaf {
namespace {

constexpr const char* kSocketVariable = "NOTIFY_SOCKET";

// sd_notify(3), which is not worth a library in an idle daemon's memory.
void notify(const std::string& path, const std::string& state) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = path.copy(address.sun_path, sizeof address.sun_path);
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  const Fd own(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(own.get(), state.data(), state.size(), MSG_NOSIGNAL,
         reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length));
}

}  // namespace

Starter::Starter(Fd pipe) : pipe_(std::move(pipe)), socket_(environment_variable(kSocketVariable)) {
  unsetenv(kSocketVariable);
}

void Starter::tell(const Result<void>& started) {
  if (const Fd pipe = std::exchange(pipe_, Fd()))
    std::ignore = write_all(pipe.get(), started ? "ready" : started.error().message, "--ready-fd");
  if (const std::string path = std::exchange(socket_, {}); !path.empty())
    notify(path, started ? "READY=1" : "STATUS=" + printable(started.error().message));
}

}  // namespace sheaf
