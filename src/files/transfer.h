// transfer.h: moves trees over a connection, with one protocol for every direction (see wire.h).
//
// Only what the receiver lacks moves, compressed where that helps, in a few MiB of memory whatever
// the files' sizes. Every call blocks. An error is `unreachable` if the connection broke, and then
// calling again carries on from the byte that was reached; any other is a refusal, which both ends
// get.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "files/catalogue.h"
#include "files/parcel.h"
#include "files/twins.h"
#include "files/unpack.h"
#include "net/channel.h"

namespace sheaf::files {

struct ReceiveOptions {
  // For pull(): takes only the entries that this task gets, and reads the tree through these.
  std::optional<TaskIndex> task;
  Catalogues* catalogues = nullptr;
  Twins* twins = nullptr;
  // May refuse a tree, or make room for it, before any of its files move. The bytes are those that
  // the blobs will grow by. A pull asks once for each connection that it makes.
  std::function<Result<void>(const Tree& tree, std::int64_t missing_bytes)> admit;
  // For receive(): runs when all is stored, before the sender hears so.
  std::function<Result<void>(const Digest& tree)> record;
  Progress progress;
};

// --- The end that dials ---

// Gives the tree's name, once the other end has all of it.
[[nodiscard]] Result<Digest> push(net::Channel& channel, const Parcel& parcel,
                                  const Progress& progress = {});

using Dial = std::function<Result<net::Channel>()>;

// Brings the tree and its files into `blobs`, and gives it, cut down to the task's entries. It
// dials only if something is missing that nobody else is fetching, and waits for those others
// without a connection, telling `progress` meanwhile.
[[nodiscard]] Result<Tree> pull(const Dial& dial, const Digest& tree, const Blobs& blobs,
                                const ReceiveOptions& options = {});

struct Pulled {
  std::int64_t files = 0;  // That were written.
  std::int64_t bytes = 0;
  std::int64_t unchanged = 0;
};

// Takes every tree that is served straight into a folder, with the promises of unpack(). If the
// connection breaks, a large file's beginning stays there under a hidden name for the next call.
[[nodiscard]] Result<void> pull_into(net::Channel& channel, int folder,
                                     const UnpackOptions& options, Pulled& count);

// --- The end that was dialled ---

// Answers push(). The manifest is stored last.
[[nodiscard]] Result<Digest> receive(net::Channel& channel, const Blobs& blobs,
                                     const ReceiveOptions& options = {});

using NextParcel = std::function<Result<std::optional<Parcel>>()>;

// Answers pull() or pull_into(), with one parcel after another until `next` has none.
[[nodiscard]] Result<void> serve(net::Channel& channel, const NextParcel& next);
[[nodiscard]] Result<void> serve(net::Channel& channel, Parcel parcel);
// Offers the manifest as it was stored, so that its name stays the same.
[[nodiscard]] Result<void> serve(net::Channel& channel, const Blobs& blobs, const Digest& tree,
                                 Catalogues& catalogues);

}  // namespace sheaf::files
