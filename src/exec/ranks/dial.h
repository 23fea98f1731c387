// dial.h: a connection to another keeper of the same attempt, on which both ends prove that they
// have that keeper's key without sending it.
//
//   keeper   NONCE
//   caller   PURPOSE NONCE PROOF
//   keeper   PROOF
//
// What follows is not encrypted, any more than the job's own traffic is.
#pragma once

#include <optional>
#include <string>

#include "base/posix.h"
#include "model/parallel.h"

namespace sheaf::keeper {

inline constexpr std::string_view kTie = "tie";    // From the attempt's first keeper.
inline constexpr std::string_view kCall = "call";  // From a process of the job, for the usher.

// Blocks for kTieSilence at most. The socket that it gives never does.
[[nodiscard]] Result<Fd> dial(const Contact& contact, std::string_view purpose);

// At this address, or with none at all of the machine's. Fills in the addresses and the port.
[[nodiscard]] Result<Fd> listen_for(Contact& contact, const std::string& address);

// The kernel then ends a connection whose other machine is silent, even while the job is frozen.
void expect_life_on(int socket);

// Even while it has sent what the other end has yet to acknowledge. A call may not insist on that,
// since its reader can stall for any time.
void insist_on_life(int tie);

struct Admission {
  std::string purpose;
  std::string answer;
};
// The keeper's side: nothing unless `line` proves the key.
[[nodiscard]] std::optional<Admission> admit(std::string_view line, const std::string& key,
                                             const std::string& nonce);

}  // namespace sheaf::keeper
