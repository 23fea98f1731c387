#include "files/catalogue.h"

#include <algorithm>
#include <unordered_set>

#include "files/check.h"

namespace sheaf::files {
namespace {

constexpr std::int64_t kMostTasksListed = 16;
constexpr std::size_t kMostRemembered = 8;

}  // namespace

FileIndex index_of(const Tree& tree) {
  FileIndex files;
  for (const Entry& entry : tree.entries) {
    if (entry.kind == EntryKind::file) files.emplace(entry.sha256, &entry);
  }
  return files;
}

Catalogue::Catalogue(Digest name, std::string manifest, Tree tree)
    : name_(std::move(name)),
      manifest_(std::move(manifest)),
      tree_(std::move(tree)),
      files_(index_of(tree_)) {
  for (const Entry& entry : tree_.entries) {
    if (entry.tasks && entry.tasks->size() <= kMostTasksListed) {
      entry.tasks->for_each([&](TaskIndex task) { own_[task].push_back(&entry); });
    } else {
      common_.push_back(&entry);
    }
  }
}

Tree Catalogue::part_for(std::optional<TaskIndex> task) const {
  if (!task) return tree_;
  const auto own = own_.find(*task);
  std::vector<const Entry*> wanted;
  if (own != own_.end()) wanted = own->second;
  std::ranges::copy_if(common_, std::back_inserter(wanted),
                       [&](const Entry* it) { return !it->tasks || it->tasks->contains(*task); });
  std::ranges::sort(wanted);  // Back into the tree's order.
  Tree part;
  for (const Entry* entry : wanted) part.entries.push_back(*entry);
  return part;
}

std::int64_t Catalogue::largest_part_bytes() const {
  std::unordered_set<std::string_view> shared;
  std::int64_t base = std::ssize(manifest_);
  for (const Entry* entry : common_) {
    if (!entry->tasks && shared.insert(entry->sha256).second) base += entry->size_bytes;
  }
  std::int64_t most = 0;
  for (const auto& [task, entries] : own_) {
    std::unordered_set<std::string_view> seen;
    std::int64_t bytes = 0;
    for (const Entry* entry : entries) {
      const bool is_new = !shared.contains(entry->sha256) && seen.insert(entry->sha256).second;
      if (is_new) bytes += entry->size_bytes;
    }
    most = std::max(most, bytes);
  }
  return base + most;
}

Result<std::shared_ptr<const Catalogue>> Catalogues::read(const Blobs& blobs, const Digest& name) {
  // Knowing a name must not be enough to get another user's tree.
  SHEAF_TRY(blobs.open(name));
  std::unique_lock lock(mutex_);
  const auto known = std::ranges::find(recent_, name, &Catalogue::name);
  if (known != recent_.end()) {
    std::rotate(recent_.begin(), known, known + 1);
    return recent_.front();
  }
  lock.unlock();
  std::string manifest = SHEAF_TRY(blobs.manifest(name));
  Tree tree = SHEAF_TRY(parse_tree(manifest));
  auto made = std::make_shared<const Catalogue>(name, std::move(manifest), std::move(tree));
  lock.lock();
  recent_.push_front(made);
  if (recent_.size() > kMostRemembered) recent_.pop_back();
  return made;
}

void Catalogues::forget() {
  const std::scoped_lock lock(mutex_);
  recent_.clear();
}

}  // namespace sheaf::files
