#include "porter/holdings.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "files/blobs.h"
#include "porter/product.h"

namespace sheaf::porter {
namespace {

using Kind = Holding::Kind;

// Small things go until a tenth is free, so that a full cache is not listed again for each of them.
constexpr std::int64_t kSlackDivisor = 10;
constexpr std::int64_t kSmallDivisor = 100;

std::filesystem::directory_iterator entries_of(const std::string& folder) {
  std::error_code missing;
  return {folder, missing};
}

}  // namespace

Eviction plan_eviction(std::vector<Holding> holdings, std::span<const Claim> claims,
                       std::int64_t limit, std::int64_t to_free) {
  std::map<std::pair<std::string, std::string>, std::int64_t> claimed;
  const auto raise = [](std::int64_t& bytes, std::int64_t to) { bytes = std::max(bytes, to); };
  for (const Claim& claim : claims) {
    for (const Need& need : claim.needs) raise(claimed[{claim.user, need.name}], need.bytes);
  }
  std::erase_if(holdings, [&](const Holding& holding) {
    const auto found = claimed.find({holding.user, holding.name});
    if (found != claimed.end()) raise(found->second, holding.bytes);
    return found != claimed.end();
  });

  Eviction plan;
  for (const auto& [name, bytes] : claimed) plan.claimed_bytes += bytes;
  plan.total_bytes = plan.claimed_bytes;
  for (const Holding& holding : holdings) plan.total_bytes += holding.bytes;
  const bool over = plan.total_bytes > limit && plan.claimed_bytes <= limit;
  std::ranges::sort(holdings, {}, &Holding::used);
  for (Holding& holding : holdings) {
    const bool small = holding.bytes <= limit / kSmallDivisor;
    const std::int64_t goal = small ? limit - limit / kSlackDivisor : limit;
    if (holding.kind == Kind::unfinished_product || to_free > 0 ||
        (over && plan.total_bytes > goal)) {
      plan.total_bytes -= holding.bytes;
      to_free -= holding.bytes;
      plan.victims.push_back(std::move(holding));
    }
  }
  return plan;
}

std::string blobs_of(const std::string& cache, const std::string& user) {
  return cache + "/users/" + user + "/blobs";
}

std::string products_of(const std::string& cache, const std::string& user) {
  return cache + "/users/" + user + "/products";
}

std::vector<Holding> list_holdings(const std::string& cache) {
  std::vector<Holding> holdings;
  for (const auto& part : entries_of(cache + "/users")) {
    const std::string user = part.path().filename();
    for (const files::Blobs::Item& item : files::Blobs(blobs_of(cache, user), false).list()) {
      const Kind kind = item.partial ? Kind::partial_blob : Kind::blob;
      holdings.push_back({user, item.digest, kind, item.size_bytes, item.used});
    }
    for (const auto& folder : entries_of(products_of(cache, user))) {
      const auto seal = Product::seal_in(folder.path());
      Holding& product = holdings.emplace_back();
      product = {user, folder.path().filename(), seal ? Kind::product : Kind::unfinished_product};
      if (seal) std::tie(product.bytes, product.used) = std::tie(seal->bytes, seal->used);
    }
  }
  return holdings;
}

bool evict(const std::string& cache, const Holding& holding) {
  if (holding.kind == Kind::product || holding.kind == Kind::unfinished_product) {
    Product::remove(products_of(cache, holding.user) + "/" + holding.name);
    return true;
  }
  return files::Blobs(blobs_of(cache, holding.user), false)
      .remove({holding.name, holding.bytes, holding.used, holding.kind == Kind::partial_blob});
}

}  // namespace sheaf::porter
