// user_side.h: the steps by which a child of the keeper becomes the job's user and program.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "exec/protocol.h"

namespace sheaf::keeper {

// Leaves the keeper's session and drops its descriptors. The standard three become /dev/null,
// and those in `kept` follow them, with a gap for each that is negative.
void detach(std::vector<int> kept = {});

// Makes three descriptors the standard streams, and the controlling terminal if they are one.
void adopt_streams(int first);

// Makes the standard streams /dev/null.
void drop_streams();

[[nodiscard]] Result<void> pin_to(std::span<const int> cores);
[[nodiscard]] Result<void> become(const std::optional<Account>& account);

// Enters the directory and opens the standard streams. Opens the error output even when something
// else fails, so that the failure can be written there.
[[nodiscard]] Result<void> open_streams(const Invocation& invocation, bool private_files);

// The same in two halves, for a sandboxed step. Its logs are the keeper's to open, outside the
// sandbox, and are then given to the account so that it can open /dev/stdout.
[[nodiscard]] Result<void> open_logs(const Invocation& invocation,
                                     const std::optional<Account>& account);
[[nodiscard]] Result<void> enter_with_input(const std::string& directory, const std::string& input);

inline constexpr int kNoSuchProgram = 127;

// Returns only if it fails, with ErrorCode::not_found when there is no such program.
[[nodiscard]] Error execute(char** arguments, char** environment);
// What a shell would exit with after that failure.
[[nodiscard]] int exit_code_for(const Error& failure);

// Adds to the error output, starting a new line if the job left one unfinished.
void append_line(const Invocation& invocation, bool private_files, std::string_view line);

// For this process and its descendants: the last claim on CPUs, disks and memory.
void step_aside();

}  // namespace sheaf::keeper
