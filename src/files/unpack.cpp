#include "files/unpack.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "files/beneath.h"
#include "files/check.h"
#include "files/meter.h"
#include "files/placer.h"

namespace sheaf::files {
namespace {

// The kernel shares the blocks where the file system can, and otherwise copies them itself.
Result<void> copy(int from, int to, const Entry& entry, Meter& meter) {
  constexpr std::int64_t kStep = 64 * kMiB;
  off_t done = 0;
  while (done < entry.size_bytes) {
    const auto wanted = static_cast<std::size_t>(std::min(kStep, entry.size_bytes - done));
    const ssize_t count = copy_file_range(from, &done, to, nullptr, wanted, 0);
    if (count <= 0) break;  // As between two file systems. A real fault will show again below.
    SHEAF_TRY(meter.add(count));
  }
  const auto take = [&](std::string_view block) -> Result<void> {
    SHEAF_TRY(write_all(to, block, entry.path));
    return meter.add(std::ssize(block));
  };
  if (SHEAF_TRY(read_blocks(from, entry.path, done, entry.size_bytes, take)) < entry.size_bytes) {
    return fail(ErrorCode::storage,
                "the stored copy of " + in_quotes(entry.path) + " is cut short");
  }
  return {};
}

}  // namespace

Result<void> unpack(const Parcel& parcel, int folder, const UnpackOptions& options) {
  SHEAF_TRY(check_tree(parcel.tree));
  Placer placer(folder, options);
  Meter meter{options.progress, bytes_in(parcel.tree)};
  for (const Entry& entry : parcel.tree.entries) {
    if (!SHEAF_TRY(placer.prepare(entry, [&] { return meter.add(0); }))) {
      SHEAF_TRY(meter.add(entry.kind == EntryKind::file ? entry.size_bytes : 0));
      continue;
    }
    const Fd source = SHEAF_TRY(parcel.open(entry));
    Unfinished draft = SHEAF_TRY(placer.begin(entry, false));
    SHEAF_TRY(copy(source.get(), draft.file.get(), entry, meter));
    SHEAF_TRY(placer.commit(draft));
  }
  return placer.finish();
}

}  // namespace sheaf::files
