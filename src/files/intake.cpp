#include "files/intake.h"

#include <fcntl.h>
#include <unistd.h>

#include <vector>

#include "base/sha256.h"
#include "base/text.h"
#include "files/beneath.h"
#include "files/check.h"
#include "files/relay.h"

namespace sheaf::files {
namespace {

constexpr std::int64_t kWorthAThread = 4 * kMiB;
constexpr std::int64_t kTooLargeForMemoryTwice = 64 * kMiB;
constexpr std::int64_t kWriteBackEvery = 8 * kMiB;

// One file on its way in.
class Arrival {
 public:
  // Reads what the file holds already, since the hash is of the whole.
  Result<void> resume(const Intake& intake, Wire& wire, Meter& meter) {
    intake_ = intake;
    const auto take = [&](std::string_view block) -> Result<void> {
      hash_.add(block);
      SHEAF_TRY(wire.stay_alive());
      return meter.add(std::ssize(block));
    };
    if (lseek(intake.file, 0, SEEK_END) != 0) {
      start_ = SHEAF_TRY(read_blocks(intake.file, entry().path, 0, entry().size_bytes, take));
      SHEAF_TRY(cut_at(start_));
    }
    return {};
  }

  Result<void> receive(Wire& wire, bool durable, Meter& meter) {
    if (intake_.twins != nullptr && start_ == 0) twin_ = intake_.twins->open(entry(), intake_.file);
    // The job reads the twin, so the original's pages are better used again than kept.
    const bool sheds_pages = twin_ && entry().size_bytes >= kTooLargeForMemoryTwice;
    std::int64_t unsynced = 0;
    const auto store = [&](std::string_view block) -> Result<void> {
      hash_.add(block);
      SHEAF_TRY(write_all(intake_.file, block, entry().path));
      unsynced += std::ssize(block);
      if (unsynced < kWriteBackEvery) return {};
      unsynced = 0;
      if (durable) start_write_back();
      if (sheds_pages) posix_fadvise(intake_.file, 0, 0, POSIX_FADV_DONTNEED);
      return {};
    };
    std::int64_t left = entry().size_bytes - start_;
    std::optional<Relay> relay;
    if (left >= kWorthAThread) relay.emplace(store);
    std::optional<Relay> to_twin;
    if (twin_) to_twin.emplace([&](auto block) { return write_all(twin_.get(), block, ""); });
    for (std::string block, copy; left > 0;) {
      SHEAF_TRY(wire.read_chunk(block, left));
      const std::int64_t size = std::ssize(block);
      if (to_twin) static_cast<void>(to_twin->hand(copy = block));
      SHEAF_TRY(relay ? relay->hand(block) : store(block));
      left -= size;
      SHEAF_TRY(meter.add(size));
    }
    if (to_twin && !to_twin->finish()) twin_ = Fd();
    if (relay) SHEAF_TRY(relay->finish());
    if (durable) start_write_back();
    return {};
  }

  [[nodiscard]] Result<void> cut_at(std::int64_t size) const {
    if (ftruncate(intake_.file, size) == 0 && lseek(intake_.file, size, SEEK_SET) == size)
      return {};
    return os_error("cannot write " + in_quotes(entry().path));
  }

  [[nodiscard]] bool has_right_hash() { return hash_.hex() == entry().sha256; }
  void keep_twin() {
    if (twin_) intake_.twins->keep(entry(), std::move(twin_));
  }
  [[nodiscard]] const Intake& intake() const { return intake_; }
  [[nodiscard]] const Entry& entry() const { return *intake_.entry; }
  [[nodiscard]] std::int64_t start() const { return start_; }

 private:
  void start_write_back() const { sync_file_range(intake_.file, 0, 0, SYNC_FILE_RANGE_WRITE); }

  Intake intake_{};
  Fd twin_;
  Sha256 hash_;
  std::int64_t start_ = 0;
};

}  // namespace

Result<std::optional<Offer>> read_offer(Wire& wire, const Digest& known) {
  std::string body;
  const Frame kind = SHEAF_TRY(wire.read(body));
  if (kind == Frame::done) return std::nullopt;
  std::string_view rest = body;
  const std::int64_t size = take_number(rest);
  if (kind != Frame::offer || size < 0 || !is_digest(rest)) return out_of_step();
  Offer offer{.name = Digest(rest)};
  if (offer.name == known) return offer;
  if (size > kLargestManifest) {
    return invalid("the list of files is over the limit of " + bytes_in_words(kLargestManifest),
                   "put them in an archive");
  }
  while (std::ssize(offer.manifest) < size) {
    SHEAF_TRY(wire.read_chunk(body, size - std::ssize(offer.manifest)));
    offer.manifest += body;
  }
  if (sha256_hex(offer.manifest) != offer.name)
    return invalid("the list of files has a wrong hash");
  return offer;
}

Result<void> take_in(Wire& wire, std::span<const Intake> round, bool durable, Meter& meter) {
  if (round.empty()) return {};
  std::vector<Arrival> arrivals(round.size());
  std::string wants;
  for (std::size_t i = 0; i < round.size(); ++i) {
    SHEAF_TRY(arrivals[i].resume(round[i], wire, meter));
    append_number(wants, arrivals[i].start());
    wants += round[i].entry->sha256;
  }
  std::string body;
  append_number(body, meter.total_bytes - meter.done_bytes);
  SHEAF_TRY(wire.write(Frame::want, body + wants));

  std::vector<Intake> again;
  for (Arrival& arrival : arrivals) {
    SHEAF_TRY(arrival.receive(wire, durable, meter));
    if (arrival.has_right_hash()) {
      arrival.keep_twin();
      continue;
    }
    if (arrival.start() == 0) {
      return invalid(in_quotes(arrival.entry().path) + " arrived with a wrong hash",
                     "if it was changing while it was sent, try again");
    }
    // The fault may lie in the beginning that was here, as after a power cut.
    SHEAF_TRY(arrival.cut_at(0));
    meter.done_bytes -= arrival.entry().size_bytes;
    again.push_back(arrival.intake());
  }
  return take_in(wire, again, durable, meter);
}

}  // namespace sheaf::files
