// Manifests, sealed bundles, the frames in which trees travel, and the folders that they land in.

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/json.h"
#include "base/sha256.h"
#include "base/text.h"
#include "files/bundle.h"
#include "files/catalogue.h"
#include "files/check.h"
#include "files/intake.h"
#include "files/transfer.h"
#include "files/wire.h"
#include "formats/values.h"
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
Channel::Channel(Channel&& other) noexcept = default;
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

// Each line is a manifest that is offered, or else a chunk of a file.
void send(net::Channel& channel, std::string_view text) {
  Wire wire(channel);
  for (const std::string_view line : words_in(text, "\n")) {
    if (line.starts_with('{')) {
      std::string offer;
      append_number(offer, std::ssize(line));
      certain(wire.write(files::Frame::offer, offer + sha256_hex(line)));
    }
    certain(wire.write_chunk(line));
  }
  certain(wire.write(files::Frame::done));
  certain(wire.flush());
}

// Not even by way of an earlier tree's links may anything be written beside the folder.
void landing(std::string_view text) {
  namespace fs = std::filesystem;
  if (!parse_tree(text.substr(0, text.find('\n')))) return;
  net::Channel to_folder{Fd()};
  send(to_folder, text);
  fs::create_directories("/yard/folder");
  Pulled count;
  accepted(pull_into(to_folder, certain(open_file("/yard/folder", O_RDONLY)).get(), {}, count));
  must(std::distance(fs::directory_iterator("/yard"), {}) == 1);

  net::Channel to_blobs{Fd()};
  send(to_blobs, text);
  const Blobs blobs("/yard/blobs", false);
  if (const Result<Digest> name = receive(to_blobs, blobs); accepted(name)) {
    const Parcel parcel = blobs.parcel(certain(blobs.tree(*name)));
    accepted(unpack(parcel, certain(open_file("/yard/folder", O_RDONLY)).get()));
    must(std::distance(fs::directory_iterator("/yard"), {}) == 2);
  }
  fs::remove_all("/yard");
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
  for (const auto read : {manifest, frames, landing, sealed}) read(input);
}

}  // namespace sheaf
