// holdings.h: what a node's cache holds, for all its users, and what must go to make room.
//
//   CACHE/users/USER/blobs        files by their digests
//   CACHE/users/USER/products/KEY what a step has made; see product.h
//   CACHE/claims/KEEPER           what that keeper's attempt is using
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"

namespace sheaf::porter {

struct Need {
  std::string name;  // A blob's digest, or a product's key.
  std::int64_t bytes = 0;
};
BOOST_DESCRIBE_STRUCT(Need, (), (name, bytes))

// It holds for as long as the folder `holder` exists, and so outlasts a porter but not a keeper.
struct Claim {
  std::string holder;
  std::string user;
  std::vector<Need> needs;
};
BOOST_DESCRIBE_STRUCT(Claim, (), (holder, user, needs))

struct Holding {
  enum class Kind : std::uint8_t { blob, partial_blob, product, unfinished_product };
  std::string user;
  std::string name;
  Kind kind = Kind::blob;
  std::int64_t bytes = 0;
  Instant used{};
};

struct Eviction {
  std::vector<Holding> victims;
  std::int64_t claimed_bytes = 0;  // Whether or not they have arrived.
  std::int64_t total_bytes = 0;    // Those, and all else that stays.
};

// Spares what is claimed, and takes the least recently used of the rest until the total is within
// `limit` and `to_free` bytes have gone. Takes nothing for a limit that the claims alone pass.
// Pure.
[[nodiscard]] Eviction plan_eviction(std::vector<Holding> holdings, std::span<const Claim> claims,
                                     std::int64_t limit, std::int64_t to_free);

[[nodiscard]] std::string blobs_of(const std::string& cache, const std::string& user);
[[nodiscard]] std::string products_of(const std::string& cache, const std::string& user);

[[nodiscard]] std::vector<Holding> list_holdings(const std::string& cache);
// Gives false if it has come into use since it was listed.
bool evict(const std::string& cache, const Holding& holding);

}  // namespace sheaf::porter
