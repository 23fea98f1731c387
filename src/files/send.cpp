// The sending half of transfer.h.

#include <algorithm>

#include "base/json.h"
#include "base/sha256.h"
#include "base/text.h"
#include "files/beneath.h"
#include "files/meter.h"
#include "files/transfer.h"
#include "files/wire.h"

namespace sheaf::files {
namespace {

Result<void> offer(Wire& wire, const Digest& name, std::string_view manifest,
                   std::string_view known) {
  std::string body;
  append_number(body, std::ssize(manifest));
  SHEAF_TRY(wire.write(Frame::offer, body + name));
  for (std::size_t at = 0; name != known && at < manifest.size(); at += kChunkBytes) {
    SHEAF_TRY(wire.write_chunk(manifest.substr(at, kChunkBytes)));
  }
  return {};
}

Result<Digest> offer(Wire& wire, const Tree& tree, std::string_view known) {
  const std::string manifest = to_json(tree);
  Digest name = sha256_hex(manifest);
  SHEAF_TRY(offer(wire, name, manifest, known));
  return name;
}

Result<void> send_file(Wire& wire, const Parcel& parcel, const Entry& entry, std::int64_t offset,
                       Meter& meter) {
  if (offset == entry.size_bytes) return {};
  const Fd file = SHEAF_TRY(parcel.open(entry));
  const auto take = [&](std::string_view block) -> Result<void> {
    SHEAF_TRY(wire.write_chunk(block));
    return meter.add(std::ssize(block));
  };
  if (SHEAF_TRY(read_blocks(file.get(), entry.path, offset, entry.size_bytes, take)) <
      entry.size_bytes) {
    return fail(ErrorCode::conflict, in_quotes(entry.path) + " shrank while it was being sent",
                "try again when nothing is writing to it");
  }
  return {};
}

// Only the tree's own files are to be had, whatever other digests the receiver knows.
Result<void> answer_wants(Wire& wire, const Parcel& parcel, const FileIndex& files,
                          const Progress& progress) {
  Meter meter{progress};
  if (progress) {
    for (const auto& [digest, entry] : files) meter.total_bytes += entry->size_bytes;
  }
  std::string body;
  for (Frame kind{}; (kind = SHEAF_TRY(wire.read(body))) != Frame::done;) {
    std::string_view wants = body;
    const std::int64_t lacking = take_number(wants);
    if (kind != Frame::want || lacking < 0) return out_of_step();
    meter.done_bytes = std::max<std::int64_t>(meter.total_bytes - lacking, 0);
    while (!wants.empty()) {
      const std::int64_t offset = take_number(wants);
      const auto file = files.find(wants.substr(0, kDigestBytes));
      if (file == files.end() || offset < 0 || offset > file->second->size_bytes) {
        return fail(ErrorCode::forbidden, "the receiver wants bytes that were not offered");
      }
      wants.remove_prefix(kDigestBytes);
      SHEAF_TRY(send_file(wire, parcel, *file->second, offset, meter));
    }
  }
  return {};
}

// `offer_all` gets the name of the tree that the receiver has already, if any.
Result<void> serve_by(net::Channel& channel,
                      const std::function<Result<void>(Wire&, const Digest&)>& offer_all) {
  Wire wire(channel);
  const auto talk = [&]() -> Result<void> {
    std::string known;
    if (SHEAF_TRY(wire.read(known)) != Frame::ask) return out_of_step();
    SHEAF_TRY(offer_all(wire, known));
    // A receiver that expects one tree has already hung up.
    static_cast<void>(wire.write(Frame::done).and_then([&] { return wire.flush(); }));
    return {};
  };
  // The receiver must not take trouble with this disk for its own.
  return wire.conclude(talk().map_error([](Error error) {
    if (error.code != ErrorCode::system) return error;
    error.code = ErrorCode::invalid;
    return located("the site cannot read its copy of the files", std::move(error));
  }));
}

}  // namespace

Result<Digest> push(net::Channel& channel, const Parcel& parcel, const Progress& progress) {
  Wire wire(channel);
  Result<Digest> name = offer(wire, parcel.tree, {});
  if (name) SHEAF_TRY(wire.conclude(answer_wants(wire, parcel, index_of(parcel.tree), progress)));
  return name;
}

Result<void> serve(net::Channel& channel, const NextParcel& next) {
  return serve_by(channel, [&](Wire& wire, const Digest& known) -> Result<void> {
    while (const std::optional<Parcel> parcel = SHEAF_TRY(next())) {
      SHEAF_TRY(offer(wire, parcel->tree, known));
      SHEAF_TRY(answer_wants(wire, *parcel, index_of(parcel->tree), {}));
    }
    return {};
  });
}

Result<void> serve(net::Channel& channel, Parcel parcel) {
  std::optional<Parcel> only = std::move(parcel);
  return serve(channel, [&]() -> Result<std::optional<Parcel>> {
    return std::exchange(only, std::nullopt);
  });
}

Result<void> serve(net::Channel& channel, const Blobs& blobs, const Digest& tree,
                   Catalogues& catalogues) {
  return serve_by(channel, [&](Wire& wire, const Digest& known) -> Result<void> {
    const auto catalogue = SHEAF_TRY(catalogues.read(blobs, tree));
    SHEAF_TRY(offer(wire, tree, catalogue->manifest(), known));
    return answer_wants(wire, blobs.parcel({}), catalogue->files(), {});
  });
}

}  // namespace sheaf::files
