// The part of transfer.h that receives straight into a user's folder.

#include <unistd.h>

#include "files/check.h"
#include "files/intake.h"
#include "files/placer.h"
#include "files/transfer.h"

namespace sheaf::files {
namespace {

constexpr std::int64_t kWorthResuming = kMiB;

class Landing {
 public:
  Landing(Wire& wire, int folder, const UnpackOptions& options, Pulled& count)
      : wire_(wire),
        placer_(folder, options),
        durable_(options.durable),
        meter_{options.progress},
        count_(count) {}

  Result<void> take_all() {
    SHEAF_TRY(wire_.write(Frame::ask));
    while (const std::optional<Offer> offer = SHEAF_TRY(read_offer(wire_))) {
      const Tree tree = SHEAF_TRY(parse_tree(offer->manifest));
      SHEAF_TRY(take(tree));
      SHEAF_TRY(placer_.finish());
      SHEAF_TRY(wire_.write(Frame::done));
    }
    return {};
  }

  // The first file that had no place. The sender has gone by the time that this is known.
  [[nodiscard]] const Result<void>& refusal() const { return refusal_; }

 private:
  Result<void> take(const Tree& tree) {
    meter_.total_bytes += bytes_in(tree);
    Result<void> going;
    const auto busy = [&] {
      return going = wire_.stay_alive().and_then([this] { return meter_.add(0); });
    };
    std::vector<Unfinished> round;
    for (const Entry& entry : tree.entries) {
      SHEAF_TRY(busy());
      const auto needed = placer_.prepare(entry, busy);
      SHEAF_TRY(going);
      if (!needed) {
        bear(needed.error());
      } else if (!*needed) {
        if (entry.kind != EntryKind::file) continue;
        ++count_.unchanged;
        meter_.done_bytes += entry.size_bytes;
      } else if (auto draft = placer_.begin(entry, entry.size_bytes >= kWorthResuming)) {
        round.push_back(*std::move(draft));
      } else {
        bear(draft.error());
      }
      if (round.size() == kFilesInRound) SHEAF_TRY(complete(round));
    }
    return complete(round);
  }

  // One file that has no place must not keep the user from all the others.
  void bear(const Error& error) {
    if (refusal_) refusal_ = fail(error);
  }

  Result<void> complete(std::vector<Unfinished>& round) {
    std::vector<Intake> intakes;
    intakes.reserve(round.size());
    for (const Unfinished& draft : round) intakes.push_back({draft.entry, draft.file.get()});
    Result<void> taken = take_in(wire_, intakes, durable_, meter_);
    for (Unfinished& draft : round) {
      if (taken) {
        SHEAF_TRY(placer_.commit(draft));
        ++count_.files;
        count_.bytes += draft.entry->size_bytes;
      } else if (taken.error().code == ErrorCode::unreachable && draft.resumable &&
                 lseek(draft.file.get(), 0, SEEK_END) > 0) {
        draft.name.clear();
      }
    }
    round.clear();
    return taken;
  }

  Wire& wire_;
  Placer placer_;
  bool durable_;
  Meter meter_;
  Pulled& count_;
  Result<void> refusal_;
};

}  // namespace

Result<void> pull_into(net::Channel& channel, int folder, const UnpackOptions& options,
                       Pulled& count) {
  Wire wire(channel);
  Landing landing(wire, folder, options, count);
  SHEAF_TRY(wire.conclude(landing.take_all()));
  return landing.refusal();
}

}  // namespace sheaf::files
