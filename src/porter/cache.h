// cache.h: one attempt's use of the node's cache, which all of the node's porters share.
//
// Each user has a part of their own, so knowing a hash grants nothing. One limit covers all parts.
// An attempt claims a thing before it fetches or uses it, and what is claimed is never evicted.
//
// Nothing is synced to the disk, so all that was cached before the machine restarted is dropped.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "files/blobs.h"
#include "porter/berth.h"
#include "porter/holdings.h"
#include "porter/posting.h"
#include "porter/product.h"

namespace sheaf::porter {

class Cache {
 public:
  Cache(const Posting& posting, const Berth& berth);

  // Call before anything is read. Also clears up after attempts that ended abruptly.
  [[nodiscard]] Result<void> open();

  [[nodiscard]] const files::Blobs& blobs() const { return blobs_; }

  // Adds to the claim, and makes room for the `incoming` bytes of it that are not here yet. Gives
  // false, and claims no more, if what others are using leaves too little. Fails with
  // ErrorCode::invalid if it could never fit, and with ErrorCode::system if the disk is full.
  [[nodiscard]] Result<bool> claim(const std::vector<Need>& needs, std::int64_t incoming);

  // Claims it, and does as Product::obtain. With `open`, any account can pass through to it.
  [[nodiscard]] Result<Product> product(const std::string& key, bool open = false);
  // For a product that has been made, and that the attempt cannot do without: as claim, but rather
  // than give false it lets the cache pass its limit until others have finished.
  [[nodiscard]] Result<void> insist(const Need& need);

  // Gives up all else.
  [[nodiscard]] Result<void> keep_only(const std::vector<std::string>& names);
  // With `tidy`, also removes what the attempt may have left half made.
  void release(bool tidy);

 private:
  class Ledger;

  [[nodiscard]] Result<bool> extend(const std::vector<Need>& needs, std::int64_t incoming,
                                    bool insisting);
  [[nodiscard]] Result<void> check_size(const Claim& claim) const;
  [[nodiscard]] Eviction make_room(Ledger& ledger, const Claim& ours, std::int64_t to_free) const;
  [[nodiscard]] std::vector<Claim> other_claims() const;
  [[nodiscard]] bool has_stale_claim() const;

  std::string root_;
  std::int64_t limit_;
  std::string berth_;
  std::string claim_file_;
  Claim claim_;
  files::Blobs blobs_;
};

}  // namespace sheaf::porter
