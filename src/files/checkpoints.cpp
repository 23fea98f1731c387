#include "files/checkpoints.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "files/check.h"

namespace sheaf::files {

Tree without_checkpoint(Tree tree) {
  std::erase_if(tree.entries, checkpoint::holds);
  return tree;
}

bool leave_out(Tree& tree, const std::function<bool(const Entry&)>& unwanted) {
  const auto spoils = [&](const Entry& it) { return checkpoint::holds(it) && unwanted(it); };
  const std::size_t before = tree.entries.size();
  if (std::ranges::any_of(tree.entries, spoils)) std::erase_if(tree.entries, checkpoint::holds);
  std::erase_if(tree.entries, unwanted);
  return tree.entries.size() < before;
}

Parcel merged(Parcel results, Parcel checkpoint) {
  std::vector<Entry>& entries = results.tree.entries;
  std::ranges::move(checkpoint.tree.entries, std::back_inserter(entries));
  std::ranges::sort(entries, {}, &Entry::path);
  results.open = [own = std::move(results.open), saved = std::move(checkpoint.open)](
                     const Entry& it) { return checkpoint::holds(it) ? saved(it) : own(it); };
  return results;
}

std::optional<Duration> checkpoint_time(const Tree& results, const Blobs& blobs) {
  constexpr std::int64_t kLongest = 20;
  const auto entry = std::ranges::find(results.entries, checkpoint::kRunTime, &Entry::path);
  if (entry == results.entries.end() || entry->kind != EntryKind::file) return std::nullopt;
  const Result<std::string> text = blobs.open(entry->sha256).and_then([](const Fd& file) {
    return read_all(file.get(), checkpoint::kRunTime, kLongest);
  });
  const auto count = parse_integer<std::int64_t>(text.value_or(""));
  return count >= 0 ? std::optional(Duration{count.value_or(0)}) : std::nullopt;
}

Result<Tree> with_checkpoint(Tree inputs, const Tree& results) {
  Tree tree = without_checkpoint(std::move(inputs));
  std::ranges::copy_if(results.entries, std::back_inserter(tree.entries), checkpoint::holds);
  std::ranges::stable_sort(tree.entries, {}, &Entry::path);
  SHEAF_TRY(check_tree(tree));
  return tree;
}

}  // namespace sheaf::files
