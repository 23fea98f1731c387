#include "site/depot.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/text.h"
#include "files/beneath.h"
#include "store/reader.h"

namespace sheaf::site {
namespace {

using namespace std::chrono_literals;

// A file's time comes from a coarser clock than ours.
constexpr Duration kFileClockSlack = 20ms;
// How long the beginning of a broken transfer is kept, so that it can be taken up again.
constexpr Duration kResumeTime = 1h;

std::vector<std::string> names_at(const std::string& path) {
  const Fd folder = open_file(path, O_PATH | O_DIRECTORY).value_or(Fd());
  return files::names_in(folder.get(), ".").value_or(std::vector<std::string>());
}

// A pin is an empty file called ATTEMPT-TREE. Gives the trees of those that still count.
std::set<Digest> pinned_trees(const std::string& folder, const std::vector<std::string>& pins,
                              store::Reader& reader) {
  std::set<Digest> trees;
  for (const std::string& pin : pins) {
    const auto parts = split(pin, '-');
    const AttemptId attempt{parse_integer<std::uint64_t>(parts.front()).value_or(0)};
    if (reader.is_open(attempt)) {
      trees.emplace(parts.back());
    } else {
      unlink(files::joined(folder, pin).c_str());
    }
  }
  return trees;
}

// With a tree that cannot be read for now, nobody knows what is needed.
Result<std::unordered_set<Digest>> blobs_in(const files::Blobs& blobs,
                                            const std::set<Digest>& trees) {
  std::unordered_set<Digest> all(trees.begin(), trees.end());
  for (const Digest& name : trees) {
    Result<Tree> tree = blobs.tree(name);
    if (!tree && tree.error().code == ErrorCode::not_found) continue;
    for (Entry& entry : SHEAF_TRY(std::move(tree)).entries) all.insert(std::move(entry.sha256));
  }
  return all;
}

}  // namespace

struct Depot::Shelf {
  Shelf(User whose, const std::string& folder)
      : user(std::move(whose)), blobs(folder, true), pins(folder + "/pins") {}

  User user;
  files::Blobs blobs;
  std::string pins;
  std::set<const Lease*> leases;
  std::mutex accounts;  // Held to reserve, count or collect.
  // Never less than the truth, because each reservation is added whether or not it is used.
  std::optional<std::int64_t> charged_bytes;
};

std::string key_of(const User& user) { return fmt::format("{}-{}", user.site, user.uid); }

Depot::Depot(Home home, const SiteSettings& settings)
    : home_(std::move(home)),
      quota_bytes_(settings.file_quota_mib * kMiB),
      keep_(settings.keep_files) {}

Depot::~Depot() = default;

Depot::Shelf& Depot::shelf_of(const User& user) {
  const std::scoped_lock lock(mutex_);
  const std::string key = key_of(user);
  std::unique_ptr<Shelf>& shelf = shelves_[key];
  if (!shelf) shelf = std::make_unique<Shelf>(user, files::joined(home_.files(), key));
  return *shelf;
}

files::Blobs Depot::blobs_of(const User& user) const {
  return {files::joined(home_.files(), key_of(user)), true};
}

std::vector<User> Depot::users() const {
  std::vector<User> all;
  for (const std::string& key : names_at(home_.files())) {
    const auto parts = split(key, '-');
    if (const auto uid = parse_integer<std::uint32_t>(parts.back())) {
      all.push_back({.site = std::string(parts.front()), .uid = *uid});
    }
  }
  return all;
}

StorageView Depot::usage(const User& user) {
  StorageView view{.quota_bytes = quota_bytes_, .keep = keep_};
  for (const auto& item : shelf_of(user).blobs.list()) view.used_bytes += item.size_bytes;
  return view;
}

void Depot::recount(Shelf& shelf) {
  std::int64_t bytes = 0;
  // Reservations first: one that ends meanwhile has left its files by the time they are listed.
  {
    const std::scoped_lock lock(mutex_);
    for (const Lease* lease : shelf.leases) bytes += lease->reserved_;
  }
  shelf.charged_bytes = bytes + usage(shelf.user).used_bytes;
}

// Whatever was last used before this time is in no lease's hands.
Instant Depot::quiet_until(const Shelf& shelf) {
  const std::scoped_lock lock(mutex_);
  Instant earliest = Instant::max();
  for (const Lease* lease : shelf.leases) {
    earliest = std::min(earliest, lease->since_ - kFileClockSlack);
  }
  return std::min(earliest, wall_clock() - Duration{1});
}

Result<void> Depot::collect(const User& user, Collection collection) {
  Shelf& shelf = shelf_of(user);
  const std::scoped_lock lock(shelf.accounts);
  return collect(shelf, collection);
}

// A blob passes from a lease to a pin to a stored job, so they are looked at in that order.
Result<void> Depot::collect(Shelf& shelf, Collection collection) {
  const Instant now = wall_clock();
  const std::vector<files::Blobs::Item> items = shelf.blobs.list();
  const Instant quiet = quiet_until(shelf);
  const std::vector<std::string> pins = names_at(shelf.pins);
  store::Archive archive = SHEAF_TRY(store::Archive::open(home_.database()));
  const auto trees = SHEAF_TRY(archive.read([&](store::Reader& reader) -> Result<std::set<Digest>> {
    std::set<Digest> wanted = pinned_trees(shelf.pins, pins, reader);
    for (store::TreeUse& use : reader.trees_of(shelf.user, now - keep_)) {
      const bool goes =
          collection == Collection::ended || (collection == Collection::spare && use.has_copy);
      if (!use.job_ended || !goes) wanted.insert(std::move(use.tree));
    }
    return wanted;
  }));
  const auto needed = SHEAF_TRY(blobs_in(shelf.blobs, trees));

  for (const files::Blobs::Item& item : items) {
    Duration grace = collection == Collection::expired ? keep_ : Duration{};
    if (collection == Collection::spare && item.partial) grace = kResumeTime;
    const bool is_old = item.used <= quiet && item.used + grace <= now;
    if (is_old && (item.partial || !needed.contains(item.digest))) shelf.blobs.remove(item);
  }
  shelf.charged_bytes.reset();
  return {};
}

Depot::Lease::Lease(Depot& depot, const User& user)
    : depot_(depot), shelf_(depot.shelf_of(user)), since_(wall_clock()) {
  const std::scoped_lock lock(depot_.mutex_);
  shelf_.leases.insert(this);
}

Depot::Lease::~Lease() {
  const std::scoped_lock lock(depot_.mutex_);
  shelf_.leases.erase(this);
}

const files::Blobs& Depot::Lease::blobs() const { return shelf_.blobs; }

Result<void> Depot::Lease::reserve(std::int64_t bytes) {
  const std::scoped_lock accounts(shelf_.accounts);
  const std::int64_t quota = depot_.quota_bytes_;
  const auto fits = [&] { return bytes == 0 || shelf_.charged_bytes <= quota - bytes; };
  if (!shelf_.charged_bytes || !fits()) depot_.recount(shelf_);
  if (!fits() && bytes <= quota) {
    SHEAF_TRY(depot_.collect(shelf_, Collection::spare));
    depot_.recount(shelf_);
  }
  const std::int64_t charged = shelf_.charged_bytes.value_or(0);
  if (!fits() && bytes <= quota - depot_.usage(shelf_.user).used_bytes) {
    // Files that are arriving count twice, as promised and as present.
    return fail(ErrorCode::storage,
                "your other transfers may need the rest of your quota at the site",
                "try again when they have ended");
  }
  if (!fits()) {
    return fail(
        ErrorCode::forbidden,
        fmt::format("{} of files would pass the quota of {} at the site, of which {} is in use",
                    bytes_in_words(bytes), bytes_in_words(quota), bytes_in_words(charged)),
        bytes <= quota ? "fetch your ended jobs' results, then run `sheaf files --clear`"
                       : "the site's administrator can raise `file_quota`");
  }
  shelf_.charged_bytes = charged + bytes;
  const std::scoped_lock lock(depot_.mutex_);
  reserved_ += bytes;
  return {};
}

Result<Tree> Depot::Lease::secure(const Digest& tree) const {
  const auto gone = fail(ErrorCode::not_found, "its files are not at the site");
  if (!blobs().touch(tree)) return gone;
  Tree found = SHEAF_TRY(blobs().tree(tree));
  for (const Entry& entry : found.entries) {
    if (entry.kind == EntryKind::file && !blobs().touch(entry.sha256)) return gone;
  }
  return found;
}

// It is not synced: after a power cut the blobs are still young enough to stay.
Result<void> Depot::Lease::pin(AttemptId attempt, const Digest& tree) const {
  SHEAF_TRY(make_folder(shelf_.pins, 0700));
  SHEAF_TRY(
      open_file(fmt::format("{}/{}-{}", shelf_.pins, raw(attempt), tree), O_WRONLY | O_CREAT));
  return {};
}

}  // namespace sheaf::site
