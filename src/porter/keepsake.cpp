#include "porter/keepsake.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "files/check.h"
#include "files/unpack.h"
#include "porter/disk.h"

namespace sheaf::porter {

Result<void> keep(Cache& cache, Product& product, const std::string& key, const files::Parcel& made,
                  const Tree& inputs) {
  std::set<Digest> known;
  for (const Entry& entry : inputs.entries) known.insert(entry.sha256);
  // Each is stored under its digest.
  Tree copies;
  std::int64_t bytes = 0;
  for (const Entry& entry : made.tree.entries) {
    if (entry.kind != EntryKind::file || !known.insert(entry.sha256).second) continue;
    copies.entries.push_back(
        {.path = entry.sha256, .size_bytes = entry.size_bytes, .sha256 = entry.sha256});
    bytes += entry.size_bytes;
  }
  std::ranges::sort(copies.entries, {}, &Entry::path);
  const std::string manifest = to_json(made.tree);
  bytes += std::ssize(manifest);
  if (!SHEAF_TRY(cache.claim({{key, bytes}}, bytes))) {
    return fail(ErrorCode::conflict, "other jobs are using all of the cache");
  }
  const Fd folder = SHEAF_TRY(open_file(product.folder(), O_PATH | O_DIRECTORY));
  SHEAF_TRY(files::unpack({std::move(copies), made.open}, folder.get()));
  SHEAF_TRY(write_file(product.folder() + "/manifest", manifest));
  return product.seal(bytes);
}

Result<files::Parcel> recall(const Cache& cache, const Product& product) {
  const std::string manifest = SHEAF_TRY(read_file(product.folder() + "/manifest"));
  Tree tree = SHEAF_TRY(files::parse_tree(manifest));
  const auto open = [folder = product.folder(), blobs = cache.blobs()](const Entry& entry) {
    Result<Fd> kept = open_file(folder + "/" + entry.sha256, O_RDONLY);
    return kept ? std::move(kept) : blobs.open(entry.sha256);
  };
  return files::Parcel{std::move(tree), open};
}

}  // namespace sheaf::porter
