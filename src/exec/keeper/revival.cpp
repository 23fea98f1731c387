#include "exec/keeper/revival.h"

#include <algorithm>
#include <csignal>
#include <thread>
#include <unordered_map>

#include "base/log.h"
#include "exec/keeper/cgroups.h"
#include "exec/keeper/launcher.h"
#include "exec/timetable.h"
#include "exec/tree_walk.h"

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;

// A process that is stuck in the kernel for this long is doomed, and will run no more of the job.
constexpr Duration kPatience = 30s;

// The processes were handed to init when their keeper died, so they must be recognised: by cgroup,
// by the marker, by the recorded birth, or as relatives of those.
class Orphans {
 public:
  Orphans(const Record& record, const std::string& name, Cgroups& cgroups)
      : marker_(marker_of(name)), cgroups_(cgroups), session_(record.first_pid) {
    if (record.first_pid > 0) births_[record.first_pid] = record.first_birth;
  }

  // Returns whether there were any.
  bool kill_all() {
    const std::vector<Process> found = find();
    cgroups_.kill();
    bool any = false;
    for (const Process& process : found) {
      births_[process.pid] = process.birth;
      if (!process.ended && kill(process.pid, SIGKILL) == 0) any = true;
    }
    return any;
  }

 private:
  std::vector<Process> find() const {
    const std::vector<Process> all = all_processes();
    const std::vector<pid_t> members = cgroups_.members().value_or(std::vector<pid_t>());
    const auto is_known = [&](const Process& process) {
      const auto known = births_.find(process.pid);
      return (known != births_.end() && known->second == process.birth) ||
             std::ranges::count(members, process.pid) > 0 || has_variable(process.pid, marker_);
    };
    // The session's number may have passed to a stranger, unless one of ours is still in it.
    const auto in_session = [&](const Process& one) {
      return session_ > 0 && one.session == session_;
    };
    const bool session_is_ours = std::ranges::any_of(
        all, [&](const Process& process) { return in_session(process) && is_known(process); });
    return families(all, [&](const Process& process) {
      return (session_is_ours && in_session(process)) || is_known(process);
    });
  }

  std::string marker_;
  Cgroups& cgroups_;
  pid_t session_;
  std::unordered_map<pid_t, std::int64_t> births_;
};

void end_processes(const Record& record, const std::string& name) {
  Cgroups cgroups(record.containment, name);  // Removed on return.
  Orphans orphans(record, name, cgroups);
  const Moment deadline = Clock::now() + kPatience;
  for (Duration pause = 1ms; orphans.kill_all(); pause = std::min<Duration>(2 * pause, 1s)) {
    if (Clock::now() > deadline) return log::error("a process of {} does not die", name);
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

void clear_remains(const Record& record, const std::string& name) {
  // After a restart of the machine, the recorded process is somebody else's.
  if (record.boot.empty() || record.boot == boot_id()) end_processes(record, name);
  if (!record.scratch.empty()) remove_tree(record.scratch + "/" + name);
}

}  // namespace sheaf::keeper
