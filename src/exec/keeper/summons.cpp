#include "exec/keeper/summons.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "exec/keeper/paths.h"
#include "exec/kernel_files.h"

namespace sheaf::keeper {
namespace {

constexpr std::string_view kLaunchers =
    "mpirun mpiexec orterun orted prterun prted hydra_pmi_proxy srun charmrun sheaf";

// These handle signals only to clean up or to pass them on.
constexpr std::string_view kBystanders = "timeout make sort tee gzip pigz bzip2 xz zstd";

// Debian's are called mpirun.openmpi, mpiexec.hydra and so on.
bool is_launcher(std::string_view name) {
  return has_word(kLaunchers, name.substr(0, name.find('.')));
}

// With a trap for EXIT, bash catches every signal that would end it, whether or not it has a trap
// for that one too.
bool catches_everything(const Process& process) {
  return target_of(proc_file(process.pid, "exe")).ends_with("/bash") &&
         handles_signal(process.pid, SIGFPE);
}

bool is_alive(const Process& known) {
  const std::optional<Process> now = find_process(known.pid);
  return now && now->birth == known.birth && !now->ended;
}

void signal_each(const std::vector<Process>& processes, int number) {
  for (const Process& process : processes) {
    if (is_alive(process)) kill(process.pid, number);
  }
}

// Empty if that stream is no pipe.
std::string pipe_at(const Process& process, int stream) {
  const std::string target = target_of(proc_file(process.pid, "fd/" + std::to_string(stream)));
  return target.starts_with("pipe:") ? target : "";
}

bool has(const std::vector<Process>& processes, const Process& process) {
  return std::ranges::count(processes, process.pid, &Process::pid) > 0;
}

// Those whose input ends when `awaited` have exited: the rest of their pipelines.
std::vector<Process> next_in_line(const std::vector<Process>& awaited,
                                  const std::vector<Process>& all) {
  std::set<std::string> closing;
  std::set<std::string> staying{""};
  for (const Process& process : all) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
      (has(awaited, process) ? closing : staying).insert(pipe_at(process, stream));
  }
  std::vector<Process> readers;
  for (const Process& process : all) {
    const std::string input = pipe_at(process, STDIN_FILENO);
    if (closing.contains(input) && !staying.contains(input) && !has(awaited, process))
      readers.push_back(process);
  }
  return readers;
}

}  // namespace

Summons::Summons(const ProcessTree& processes, int signal) {
  std::vector<Process> handlers;
  std::set<pid_t> above{processes.first()};
  const std::vector<Process> all = processes.members();
  const auto handles = [&](const Process& it) {
    return handles_signal(it.pid, signal) && !has_word(kBystanders, name_of_process(it.pid));
  };
  const auto surely_handles = [&](const Process& it) {
    return handles(it) && !catches_everything(it);
  };
  // Whoever has chosen the signal has a handler for it somewhere.
  const bool takes_any = signal != SIGTERM && std::ranges::none_of(all, surely_handles);
  for (auto process = all.rbegin(); process != all.rend(); ++process) {
    const std::string name = name_of_process(process->pid);
    if (process->ended || name.starts_with("sheaf-")) continue;
    if (is_launcher(name)) {
      awaited_.push_back(*process);
    } else if (takes_any ? handles(*process) : surely_handles(*process)) {
      handlers.push_back(awaited_.emplace_back(*process));
    } else if (above.contains(process->pid)) {
      shells_.push_back(*process);
    } else {
      continue;
    }
    above.insert(process->parent);
  }
  if (handlers.empty()) {
    awaited_.clear();
    shells_.clear();
  }
  for (auto more = next_in_line(awaited_, all); !more.empty(); more = next_in_line(awaited_, all))
    awaited_.insert(awaited_.end(), more.begin(), more.end());
  std::erase_if(shells_, [&](const Process& shell) { return has(awaited_, shell); });
  hold_shells();
  signal_each(handlers, signal);
}

bool Summons::have_all_exited() const { return std::ranges::none_of(awaited_, is_alive); }

void Summons::hold_shells() const { signal_each(shells_, SIGSTOP); }

void Summons::release_shells() const { signal_each(shells_, SIGCONT); }

}  // namespace sheaf::keeper
