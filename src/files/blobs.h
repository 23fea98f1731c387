// blobs.h: a folder of files named by their digests, which threads and processes may share.
//
// A blob is there whole and checked, or not at all. Until then it is kept aside as a partial file,
// from which a later transfer carries on. A Blobs holds only a path, so copy it freely.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "files/parcel.h"

namespace sheaf::files {

class Blobs {
 public:
  // With `durable`, a blob is on the disk before it has its name; without, a power cut may damage
  // it. The folder is made, for its owner alone, when something is first stored.
  Blobs(std::string folder, bool durable) : folder_(std::move(folder)), durable_(durable) {}

  [[nodiscard]] bool durable() const { return durable_; }
  [[nodiscard]] std::optional<std::int64_t> size_of(const Digest& digest) const;
  [[nodiscard]] Result<Fd> open(const Digest& digest) const;
  // Both check the manifest of that name. The error is `not_found` if it is not here.
  [[nodiscard]] Result<std::string> manifest(const Digest& digest) const;
  [[nodiscard]] Result<Tree> tree(const Digest& digest) const;
  [[nodiscard]] Parcel parcel(Tree tree) const;

  [[nodiscard]] Result<Digest> put(std::string_view bytes) const;
  // Notes that it is used now, as a transfer does for each blob of its tree. False if it is
  // missing.
  bool touch(const Digest& digest) const;

  struct Item {
    Digest digest;
    std::int64_t size_bytes = 0;
    Instant used{};
    bool partial = false;
  };
  [[nodiscard]] std::vector<Item> list() const;
  // Gives false, and leaves it, if it is arriving or has been used since it was listed. Whoever has
  // it open reads on.
  bool remove(const Item& item) const;

  // The right to write some blobs, which one holder has at a time, until it is destroyed or dies.
  class Claims {
   public:
    [[nodiscard]] bool try_claim(const Digest& digest) const;
    void release_all() const;

   private:
    friend Blobs;
    explicit Claims(Fd locks) : locks_(std::move(locks)) {}
    Fd locks_;
  };
  [[nodiscard]] Result<Claims> claims() const;

  // For the holder of a blob's claim. It checks the bytes before it keeps them.
  struct Partial {
    Digest digest;
    Fd file;
  };
  [[nodiscard]] Result<Partial> open_partial(const Digest& digest) const;
  [[nodiscard]] std::int64_t partial_size(const Digest& digest) const;
  [[nodiscard]] Result<void> keep(std::span<const Partial> whole) const;
  void discard_partial(const Digest& digest) const;
  void discard(const Digest& damaged) const;

 private:
  [[nodiscard]] std::string path_of(const Digest& digest, bool partial = false) const;

  std::string folder_;
  bool durable_;
};

}  // namespace sheaf::files
