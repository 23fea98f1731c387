#include "agent/keepers.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <set>

#include "base/json.h"
#include "base/log.h"
#include "base/process.h"

namespace sheaf::agent {
namespace {

constexpr Seconds kLeavingPatience{2};

}  // namespace

Keepers::Keepers(net::Loop& loop, std::string folder, Handlers handlers)
    : loop_(loop),
      folder_(std::move(folder)),
      program_(sibling_program("sheaf-keeper")),
      handlers_(std::move(handlers)) {
  loop.on_signal(SIGCHLD, [this] { reap(); });
}

Keepers::~Keepers() {
  for (const auto& [pid, name] : leaving_) {
    const Fd process = watch_process(pid);
    if (process && !await_readable(process.get(), kLeavingPatience)) return;
  }
}

std::vector<KeeperName> Keepers::rejoin() {
  std::set<KeeperName> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const KeeperName name = entry.path().stem();
    if (entry.path() == socket_of(name) || entry.path() == journal_of(name)) names.insert(name);
  }
  for (const KeeperName& name : names) {
    if (!connect(name)) loop_.post([this, name] { handlers_.on_gone(name); });
  }
  return {names.begin(), names.end()};
}

Result<void> Keepers::start(const KeeperName& name,
                            const std::optional<keeper::Setup>& predecessor) {
  std::vector<std::string> command{program_, journal_of(name)};
  if (predecessor) command.push_back(to_json(*predecessor));
  const Fd listener = SHEAF_TRY(listen_unix(socket_of(name), 0600));
  // Connected before it starts, so that it sees the link close even if we die this instant.
  const auto pid = connect(name).and_then([&] {
    static_assert(keeper::kListenFd == 3);
    return spawn({command, {-1, -1, STDERR_FILENO, listener.get()}});
  });
  if (!pid) {
    dismiss(name);
    return fail(pid.error());
  }
  children_[name] = *pid;
  return {};
}

Result<void> Keepers::connect(const KeeperName& name) {
  Fd socket = SHEAF_TRY(connect_unix(socket_of(name)));
  const auto on_message = [this, name](std::string_view line) {
    const auto status = from_json<keeper::Status>(line);
    if (status) handlers_.on_status(name, *status);
    if (!status) log::error("keeper {} sent {}", name, status.error().message);
  };
  const auto on_close = [this, name] {
    log::warn("keeper {} has died", name);
    bury(name, false);
    handlers_.on_gone(name);
  };
  links_[name] = std::make_unique<net::Link>(loop_, net::Channel(std::move(socket)),
                                             net::Link::Handlers{on_message, on_close});
  return {};
}

void Keepers::tell(const KeeperName& name, const keeper::Command& command) {
  if (const auto link = links_.find(name); link != links_.end())
    link->second->send(to_json(command));
}

void Keepers::dismiss(const KeeperName& name) {
  if (const auto link = links_.find(name); link != links_.end()) link->second->flush();
  bury(name, true);
  unlink(socket_of(name).c_str());
}

void Keepers::bury(const KeeperName& name, bool is_dismissed) {
  links_.erase(name);
  if (auto child = children_.extract(name))
    leaving_.emplace(child.mapped(), is_dismissed ? std::optional(name) : std::nullopt);
  reap();
}

// Waits only for our own, because another thread may be waiting for a helper program.
void Keepers::reap() {
  std::erase_if(leaving_, [this](const auto& entry) {
    int status = 0;
    if (waitpid(entry.first, &status, WNOHANG) == 0) return false;
    if (entry.second && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
      loop_.post([this, name = *entry.second] { handlers_.on_litter(name); });
    return true;
  });
}

std::string Keepers::socket_of(const KeeperName& name) const {
  return folder_ + "/" + name + ".sock";
}

std::string Keepers::journal_of(const KeeperName& name) const {
  return folder_ + "/" + name + ".journal";
}

}  // namespace sheaf::agent
