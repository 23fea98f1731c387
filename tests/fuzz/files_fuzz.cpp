// Manifests, sealed bundles, and the frames in which trees travel.

#include <algorithm>
#include <filesystem>

#include "base/json.h"
#include "files/bundle.h"
#include "files/catalogue.h"
#include "files/check.h"
#include "files/intake.h"
#include "files/wire.h"
#include "fuzz.h"
#include "model/patterns.h"

// In place of the library's, a channel that gives back what was written to it.
namespace sheaf::net {

class TlsSession {};

struct SharedSocket {
  std::string bytes;
  std::size_t at = 0;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param)
Channel::Channel(Fd /*socket*/, pid_t /*tunnel*/) : socket_(std::make_shared<SharedSocket>()) {}
Channel::~Channel() = default;

Result<std::size_t> Channel::read_some(std::span<char> room) {
  const std::size_t count = socket_->bytes.copy(room.data(), room.size(), socket_->at);
  if (count == 0) return fail(ErrorCode::unreachable, "the connection broke");
  socket_->at += count;
  return count;
}

Result<void> Channel::write_all(std::string_view bytes) {
  socket_->bytes += bytes;
  return {};
}

}  // namespace sheaf::net

namespace sheaf {
namespace {

using namespace files;

void manifest(std::string_view text) {
  const Result<Tree> tree = parse_tree(text);
  if (!accepted(tree)) return;
  must(certain(parse_tree(to_json(*tree))).entries == tree->entries);
  const Invocation attempt{.output = "out",
                           .luggage = Luggage{.returns = {{"*.dat", "d"}}, .new_files_to = "."}};
  accepted(check_results(attempt, *tree));
  for (const Entry& entry : tree->entries) {
    must(stays_inside(entry.path), entry.path);
    const auto end = std::filesystem::path(entry.path).parent_path() / entry.target;
    must(entry.kind != EntryKind::link || stays_inside(end.lexically_normal().native()),
         entry.target);
  }
  // No task gets two files in one place.
  const Catalogue catalogue("", "", *tree);
  const Tree part = catalogue.part_for(1);
  must(std::ranges::adjacent_find(part.entries, {}, &Entry::path) == part.entries.end());
  must(catalogue.largest_part_bytes() >= 0);
}

void frames(std::string_view bytes) {
  net::Channel channel{Fd()};
  Wire wire(channel);
  std::string body;
  if (!bytes.empty()) {
    certain(wire.write_chunk(bytes));
    certain(wire.read_chunk(body, kChunkBytes));
    must(body == bytes);
  }
  certain(channel.write_all(bytes));
  accepted(read_offer(wire));
  for (Result<files::Frame> frame; accepted(frame = wire.read(body));) {
    if (std::ssize(body) > kChunkBytes) must(false, "a frame is too large");
  }
}

void sealed(std::string_view bytes) {
  bool stored = false;
  accepted(unbundle(bytes, Blobs("/blobs", false), [&](std::int64_t size) {
    stored = true;
    must(size <= std::ssize(bytes));
    return Result<void>();
  }));
  if (stored) std::filesystem::remove_all("/blobs");
}

}  // namespace

void fuzz(std::string_view input) {
  confine();
  for (const auto read : {manifest, frames, sealed}) read(input);
}

}  // namespace sheaf
