// The parts of transfer.h that receive into a folder of blobs.

#include <algorithm>
#include <thread>
#include <unordered_set>

#include "files/check.h"
#include "files/intake.h"
#include "files/transfer.h"

namespace sheaf::files {
namespace {

// Waiting in the kernel for another's claim could not be interrupted.
class Pause {
 public:
  void take() {
    std::this_thread::sleep_for(length_);
    length_ = std::min(2 * length_, Duration{200});
  }

 private:
  Duration length_{2};
};

// The files of one tree that a folder of blobs lacks.
class Shortfall {
 public:
  Shortfall(const Blobs& blobs, const Blobs::Claims& claims, const Tree& tree,
            const ReceiveOptions& options)
      : blobs_(blobs), claims_(claims), tree_(tree), options_(options), meter_{options.progress} {
    survey();
  }

  [[nodiscard]] bool empty() const { return missing_.empty(); }

  [[nodiscard]] Result<void> ask_admission(std::int64_t other_bytes) {
    if (!options_.admit) return {};
    for (const Entry* entry : missing_) {
      other_bytes +=
          std::max<std::int64_t>(entry->size_bytes - blobs_.partial_size(entry->sha256), 0);
    }
    SHEAF_TRY(options_.admit(tree_, other_bytes));
    survey();  // Only now does whoever makes room know which blobs to spare.
    return {};
  }

  // Fetches all that nobody else is fetching.
  [[nodiscard]] Result<void> fetch(Wire& wire) {
    std::vector<const Entry*> round;
    std::size_t tried = 0;
    for (const Entry* entry : std::exchange(missing_, {})) {
      if (!claims_.try_claim(entry->sha256)) {
        missing_.push_back(entry);
      } else if (!is_here(*entry)) {
        round.push_back(entry);
      }
      if (++tried % kFilesInRound == 0) SHEAF_TRY(fetch_round(wire, std::exchange(round, {})));
    }
    return fetch_round(wire, round);
  }

  // Returns when nothing is missing, or when it has the claim to something that is.
  [[nodiscard]] Result<void> await_turn(Wire* wire) {
    for (Pause pause;; pause.take()) {
      bool mine = false;
      std::erase_if(missing_, [&](const Entry* entry) {
        if (mine || !claims_.try_claim(entry->sha256)) return false;
        mine = !is_here(*entry);
        if (!mine) claims_.release_all();
        return !mine;
      });
      if (mine || empty()) return {};
      SHEAF_TRY(meter_.add(0));
      if (wire != nullptr) SHEAF_TRY(wire->stay_alive());
    }
  }

 private:
  void survey() {
    missing_.clear();
    meter_.total_bytes = meter_.done_bytes = 0;
    std::unordered_set<std::string_view> seen;
    for (const Entry& entry : tree_.entries) {
      if (entry.kind != EntryKind::file || !seen.insert(entry.sha256).second) continue;
      meter_.total_bytes += entry.size_bytes;
      if (!is_here(entry)) missing_.push_back(&entry);
    }
  }

  bool is_here(const Entry& entry) {
    const bool here =
        blobs_.touch(entry.sha256) && blobs_.size_of(entry.sha256) == entry.size_bytes;
    if (here) meter_.done_bytes += entry.size_bytes;
    return here;
  }

  Result<void> fetch_round(Wire& wire, const std::vector<const Entry*>& round) {
    std::vector<Blobs::Partial> partials;
    const auto attempt = [&]() -> Result<void> {
      std::vector<Intake> intakes;
      for (const Entry* entry : round) {
        partials.push_back(SHEAF_TRY(blobs_.open_partial(entry->sha256)));
        intakes.push_back({entry, partials.back().file.get(), options_.twins});
      }
      SHEAF_TRY(take_in(wire, intakes, blobs_.durable(), meter_));
      return blobs_.keep(partials);
    };
    Result<void> result = round.empty() ? Result<void>() : attempt();
    for (const Blobs::Partial& partial : partials) {
      if (!result && (result.error().code != ErrorCode::unreachable ||
                      blobs_.partial_size(partial.digest) == 0)) {
        blobs_.discard_partial(partial.digest);
      }
    }
    claims_.release_all();
    return result;
  }

  const Blobs& blobs_;
  const Blobs::Claims& claims_;
  const Tree& tree_;
  const ReceiveOptions& options_;
  Meter meter_;
  std::vector<const Entry*> missing_;
};

Result<void> receive_tree(Wire& wire, const Blobs& blobs, const ReceiveOptions& options,
                          Digest& name) {
  const std::optional<Offer> offer = SHEAF_TRY(read_offer(wire));
  if (!offer) return out_of_step();
  const Tree tree = SHEAF_TRY(parse_tree(offer->manifest));
  const Blobs::Claims claims = SHEAF_TRY(blobs.claims());
  Shortfall shortfall(blobs, claims, tree, options);
  SHEAF_TRY(shortfall.ask_admission(blobs.touch(offer->name) ? 0 : std::ssize(offer->manifest)));
  while (!shortfall.empty()) {
    SHEAF_TRY(shortfall.fetch(wire));
    SHEAF_TRY(shortfall.await_turn(&wire));
  }
  name = SHEAF_TRY(blobs.put(offer->manifest));
  if (options.record) SHEAF_TRY(options.record(name));
  return wire.write(Frame::done);
}

class Puller {
 public:
  Puller(const Digest& name, const Blobs& blobs, Blobs::Claims claims,
         const ReceiveOptions& options)
      : name_(name), blobs_(blobs), claims_(std::move(claims)), options_(options) {}

  Result<Tree> run(const Dial& dial) {
    SHEAF_TRY(await_manifest());
    while (true) {
      if (shortfall_) {
        SHEAF_TRY(shortfall_->await_turn(nullptr));
        if (shortfall_->empty()) return std::move(tree_);
      }
      net::Channel channel = SHEAF_TRY(dial());
      Wire wire(channel);
      SHEAF_TRY(wire.conclude(converse(wire)));
    }
  }

 private:
  // Returns with the manifest, or with the claim to fetch it.
  Result<void> await_manifest() {
    for (Pause pause;; pause.take()) {
      const bool mine = claims_.try_claim(name_);
      if (blobs_.touch(name_)) {
        if (adopt()) return {};
        if (mine) blobs_.discard(name_);
      }
      if (mine) return {};
      SHEAF_TRY(Meter{options_.progress}.add(0));
    }
  }

  Result<void> adopt() {
    Catalogues unshared;
    Catalogues& catalogues = options_.catalogues != nullptr ? *options_.catalogues : unshared;
    tree_ = SHEAF_TRY(catalogues.read(blobs_, name_))->part_for(options_.task);
    claims_.release_all();
    shortfall_.emplace(blobs_, claims_, tree_, options_);
    return {};
  }

  Result<void> converse(Wire& wire) {
    const Digest known = shortfall_ ? name_ : Digest();
    SHEAF_TRY(wire.write(Frame::ask, known));
    const std::optional<Offer> offer = SHEAF_TRY(read_offer(wire, known));
    if (!offer || offer->name != name_) return invalid("the files offered are not those asked for");
    if (known.empty()) {
      SHEAF_TRY(blobs_.put(offer->manifest));
      SHEAF_TRY(adopt());
    }
    if (shortfall_) {
      SHEAF_TRY(shortfall_->ask_admission(0));
      SHEAF_TRY(shortfall_->fetch(wire));
    }
    return wire.write(Frame::done);
  }

  const Digest& name_;
  const Blobs& blobs_;
  Blobs::Claims claims_;
  const ReceiveOptions& options_;
  Tree tree_;
  std::optional<Shortfall> shortfall_;  // From when the manifest is here.
};

}  // namespace

Result<Digest> receive(net::Channel& channel, const Blobs& blobs, const ReceiveOptions& options) {
  Wire wire(channel);
  Digest name;
  // The sender must be able to tell trouble with this disk, which may pass, from its own.
  SHEAF_TRY(wire.conclude(receive_tree(wire, blobs, options, name).map_error([](Error error) {
    if (error.code != ErrorCode::system) return error;
    error.code = ErrorCode::storage;
    return located("the site cannot store the files", std::move(error));
  })));
  return name;
}

Result<Tree> pull(const Dial& dial, const Digest& tree, const Blobs& blobs,
                  const ReceiveOptions& options) {
  if (!is_digest(tree)) return invalid("the job names no files");
  Blobs::Claims claims = SHEAF_TRY(blobs.claims());
  return Puller(tree, blobs, std::move(claims), options).run(dial);
}

}  // namespace sheaf::files
