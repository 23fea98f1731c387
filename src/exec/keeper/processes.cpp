#include "exec/keeper/processes.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <unordered_set>

#include "base/text.h"
#include "exec/kernel_files.h"

namespace sheaf::keeper {
namespace {

std::string about(pid_t pid, const char* file) { return text_of(proc_file(pid, file)); }

std::int64_t sum_of(std::string_view text, std::initializer_list<std::string_view> keys) {
  std::int64_t sum = 0;
  for (const std::string_view key : keys) sum += field_of(text, key).value_or(0);
  return sum;
}

}  // namespace

std::optional<Process> find_process(pid_t pid) {
  const std::string text = about(pid, "stat");
  // The name, in brackets, may hold anything. proc(5) numbers the fields after it from 3.
  const std::size_t name_end = text.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const auto fields = split(std::string_view(text).substr(name_end + 2), ' ');
  if (fields.size() < 20) return std::nullopt;
  const auto field = [&](std::size_t number) {
    return parse_integer<std::int64_t>(fields[number - 3]).value_or(0);
  };
  const std::int64_t ticks = field(14) + field(15) + field(16) + field(17);
  return Process{
      .pid = pid,
      .parent = static_cast<pid_t>(field(4)),
      .session = static_cast<pid_t>(field(6)),
      .ended = fields[0] == "Z" && field(20) <= 1,  // Else other threads live on.
      .birth = field(22),
      .cpu_time = Duration(ticks * 1000 / sysconf(_SC_CLK_TCK)),
      .status = fields.size() < 50 ? 0 : parse_integer<int>(trim(fields[49])).value_or(0),
      .stopped = lower(fields[0]) == "t"};
}

std::vector<Process> all_processes() {
  std::vector<Process> processes;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end;
       entry.increment(error)) {
    const auto pid = parse_integer<pid_t>(entry->path().filename().native());
    if (const auto process = pid ? find_process(*pid) : std::nullopt) processes.push_back(*process);
  }
  return processes;
}

std::vector<Process> families(std::vector<Process> processes,
                              const std::function<bool(const Process&)>& is_root) {
  std::vector<Process> found;
  std::unordered_set<pid_t> pids;
  const auto take = [&](const Process& process) {
    if (!pids.contains(process.parent) && !is_root(process)) return false;
    pids.insert(process.pid);
    found.push_back(process);
    return true;
  };
  // Pids mostly rise, so one round finds nearly all.
  while (std::erase_if(processes, take) > 0) {
  }
  return found;
}

std::vector<Process> descendants() {
  const pid_t self = getpid();
  return families(all_processes(), [&](const Process& process) { return process.parent == self; });
}

std::string proc_file(pid_t pid, std::string_view name) {
  return ("/proc/" + std::to_string(pid) + "/").append(name);
}

std::string name_of_process(pid_t pid) { return std::string(trim(about(pid, "comm"))); }

Hunger hunger_of(std::span<const pid_t> pids) {
  bool is_runnable = false;
  std::chrono::nanoseconds sum{};
  for (const pid_t pid : pids) {
    std::error_code error;
    for (std::filesystem::directory_iterator thread(proc_file(pid, "task"), error), end;
         thread != end; thread.increment(error)) {
      const std::string stat = text_of(thread->path() / "stat");
      is_runnable =
          is_runnable || (!stat.empty() && stat.substr(stat.rfind(')')).starts_with(") R"));
      const std::string text = text_of(thread->path() / "schedstat");
      if (const auto fields = split(text, ' '); fields.size() > 1)
        sum += std::chrono::nanoseconds(parse_integer<std::int64_t>(fields[1]).value_or(0));
    }
  }
  return {std::chrono::floor<Duration>(sum), is_runnable};
}

bool handles_signal(pid_t pid, int number) {
  constexpr std::string_view kKey = "\nSigCgt:\t";
  const std::string status = about(pid, "status");
  const std::size_t at = status.find(kKey);
  if (at == std::string::npos || number < 1 || number > 64) return false;
  std::uint64_t caught = 0;
  std::from_chars(status.data() + at + kKey.size(), status.data() + status.size(), caught, 16);
  return ((caught >> (number - 1)) & 1U) != 0;
}

std::string variables_of(pid_t pid) { return about(pid, "environ"); }

bool has_variable(pid_t pid, std::string_view assignment) {
  return has_word(variables_of(pid), assignment, '\0');
}

Memory resident_memory(std::span<const pid_t> pids) {
  Memory memory;
  for (const pid_t pid : pids) {
    const std::string status = about(pid, "status");
    memory.held_kib += sum_of(status, {"RssAnon", "RssShmem", "VmSwap"});
    memory.mapped_kib = std::max(memory.mapped_kib, sum_of(status, {"RssFile"}));
  }
  return memory;
}

std::int64_t proportional_kib(std::span<const pid_t> pids) {
  std::int64_t kib = 0;
  for (const pid_t& pid : pids) {
    const std::string rollup = about(pid, "smaps_rollup");
    // Old kernels do not say, and a process can forbid its own user to look.
    kib += field_of(rollup, "Pss_Anon") ? sum_of(rollup, {"Pss_Anon", "Pss_Shmem", "SwapPss"})
                                        : resident_memory({&pid, 1}).held_kib;
  }
  return kib;
}

}  // namespace sheaf::keeper
