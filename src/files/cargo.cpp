#include "files/cargo.h"

#include <algorithm>

#include "files/catalogue.h"
#include "files/check.h"

namespace sheaf::files {
namespace {

constexpr std::size_t kMostNamed = 32;

}  // namespace

Cargo cargo_of(const Tree& tree) {
  Cargo cargo;
  for (const auto& [digest, entry] : index_of(tree)) {
    cargo.bytes += entry->size_bytes;
    cargo.largest.push_back({entry->sha256, entry->size_bytes});
  }
  std::ranges::sort(cargo.largest, std::greater{}, &Piece::size_bytes);
  cargo.largest.resize(std::min(cargo.largest.size(), kMostNamed));
  return cargo;
}

std::int64_t cached_bytes(const Cargo& cargo, const Blobs& blobs) {
  double named = 0;
  double found = 0;
  for (const auto& [digest, size] :
       std::span(cargo.largest).first(std::min(cargo.largest.size(), kMostNamed))) {
    const auto bytes = static_cast<double>(std::max<std::int64_t>(size, 0));
    named += bytes;
    if (is_digest(digest) && blobs.size_of(digest)) found += bytes;
  }
  const auto all = static_cast<double>(std::clamp<std::int64_t>(cargo.bytes, 0, kLargestFile));
  return named > 0 ? static_cast<std::int64_t>(all * (found / named)) : 0;
}

}  // namespace sheaf::files
