// processes.h: finds processes in /proc, and reads what they use.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace sheaf::keeper {

struct Process {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t session = 0;
  bool ended = false;      // It only waits to be reaped.
  std::int64_t birth = 0;  // Clock ticks since boot. Tells apart two processes that had one pid.
  Duration cpu_time{};     // With that of the children it has reaped.
  int status = 0;          // As waitpid would give it, once it has ended.
  bool stopped = false;
};

struct Memory {
  std::int64_t held_kib = 0;    // What the kernel cannot take back: anonymous and shared memory.
  std::int64_t mapped_kib = 0;  // Page cache that counts towards a process's resident size.
};

[[nodiscard]] std::optional<Process> find_process(pid_t pid);
[[nodiscard]] std::vector<Process> all_processes();

// Those of `processes` that are roots or descend from one. Parents come before their children.
[[nodiscard]] std::vector<Process> families(std::vector<Process> processes,
                                            const std::function<bool(const Process&)>& is_root);

// Every process below this one.
[[nodiscard]] std::vector<Process> descendants();

// The path of one of its files in /proc.
[[nodiscard]] std::string proc_file(pid_t pid, std::string_view name);

[[nodiscard]] std::string name_of_process(pid_t pid);

// Of some processes' threads.
struct Hunger {
  Duration waited{};  // Ready to run, and with no CPU.
  bool is_runnable = false;
};
[[nodiscard]] Hunger hunger_of(std::span<const pid_t> pids);
[[nodiscard]] bool handles_signal(pid_t pid, int number);
// NAME=value, with a null after each.
[[nodiscard]] std::string variables_of(pid_t pid);
[[nodiscard]] bool has_variable(pid_t pid, std::string_view assignment);

// Quick, but counts a page once for each process that has it.
[[nodiscard]] Memory resident_memory(std::span<const pid_t> pids);
// Divides each page among the processes that have it. Takes milliseconds for each gigabyte.
[[nodiscard]] std::int64_t proportional_kib(std::span<const pid_t> pids);

}  // namespace sheaf::keeper
