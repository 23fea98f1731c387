// process.h: starting other programs, and facts about this process and its machine.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/posix.h"

namespace sheaf {

struct Spawn {
  std::vector<std::string> command;  // Looked up on PATH.
  // These become descriptors 0, 1, 2 and so on, with -1 for /dev/null. All others are closed.
  std::vector<int> descriptors;
  std::optional<std::vector<std::string>> environment;  // NAME=value. By default, our own.
};

// With a null at the end. The exec functions take `char*`, but write nothing.
[[nodiscard]] std::vector<char*> words_for_exec(std::span<const std::string> words);

// The program gets a session of its own, the root directory and default signal handling.
[[nodiscard]] Result<pid_t> spawn(const Spawn& what);

struct Finished {
  bool succeeded = false;
  std::string output;
  std::string errors;
};

// Ignores `what.descriptors`. A program that takes too long is killed, and is `unreachable`.
[[nodiscard]] Result<Finished> run_to_end(Spawn what, std::string_view input, Duration patience);

// Its standard output, if it exits with 0 in time. Otherwise it is killed.
[[nodiscard]] Result<std::string> output_of(std::vector<std::string> command, Duration patience);

// The same for an administrator's shell text. An error's message is its last line, if it has any.
[[nodiscard]] Result<std::string> output_of_shell(
    const std::string& text, Duration patience,
    std::optional<std::vector<std::string>> environment = {});

// Blocks these signals, and gives a descriptor from which to read them without waiting.
[[nodiscard]] Fd hear_signals(const std::vector<int>& numbers);

// Becomes readable when the process has ended. Empty if it is gone, or before Linux 5.3.
[[nodiscard]] Fd watch_process(pid_t pid);

// Gives false if the descriptor has not become readable in time.
[[nodiscard]] bool await_readable(int fd, Duration patience);

// A program that is installed beside this one.
[[nodiscard]] std::string sibling_program(std::string_view name);

// Without its domain.
[[nodiscard]] std::string host_name();

// Of the first network card, wired ones first: "52:54:00:12:34:56". Empty if there is none.
[[nodiscard]] std::string hardware_address();

// Empty if it is unset.
[[nodiscard]] std::string environment_variable(const char* name);

[[nodiscard]] std::vector<std::string> own_environment();

// Raises this process's limit on open files to at least this, as far as it may.
void allow_open_files(std::int64_t count);

// Unlike a pipe, it never fills up.
[[nodiscard]] Result<Fd> file_in_memory(std::string_view bytes);

}  // namespace sheaf
