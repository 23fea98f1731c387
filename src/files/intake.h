// intake.h: the receiver's steps, wherever it puts the files: reading an offer, and wanting bytes.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "files/meter.h"
#include "files/twins.h"
#include "files/wire.h"

namespace sheaf::files {

struct Offer {
  Digest name;
  std::string manifest;  // Checked against the name. Empty if that is the known one.
};

// Gives nothing if the sender has no more trees.
[[nodiscard]] Result<std::optional<Offer>> read_offer(Wire& wire, const Digest& known = {});

// Each holds a descriptor or two, and each round of them costs a round trip.
inline constexpr std::size_t kFilesInRound = 128;

struct Intake {
  const Entry* entry;
  int file;  // Open for reading and writing. It may hold the entry's beginning.
  Twins* twins = nullptr;
};

// Completes the files, and checks their hashes. With `durable`, they are on their way to the disk
// as they arrive, so that a sync afterwards has little to wait for.
[[nodiscard]] Result<void> take_in(Wire& wire, std::span<const Intake> round, bool durable,
                                   Meter& meter);

}  // namespace sheaf::files
