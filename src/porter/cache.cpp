#include "porter/cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <tuple>

#include "base/json.h"
#include "base/size.h"
#include "base/text.h"
#include "porter/disk.h"

namespace sheaf::porter {
namespace {

namespace fs = std::filesystem;

std::int64_t bytes_in(const Claim& claim) {
  std::int64_t bytes = 0;
  for (const Need& need : claim.needs) bytes += need.bytes;
  return bytes;
}

// Of two needs with one name, the larger stays.
Claim with(Claim claim, const std::vector<Need>& more) {
  std::vector<Need>& needs = claim.needs;
  needs.insert(needs.end(), more.begin(), more.end());
  std::ranges::sort(needs, std::greater{},
                    [](const Need& it) { return std::tie(it.name, it.bytes); });
  needs.erase(std::ranges::unique(needs, {}, &Need::name).begin(), needs.end());
  return claim;
}

// A claim's file starts with its holder and a NUL, so that this need not read the rest.
bool is_live(const std::string& claim_file) {
  const Result<Fd> file = open_file(claim_file, O_RDONLY);
  std::array<char, PATH_MAX> holder{};
  return file && read(file->get(), holder.data(), holder.size() - 1) > 0 &&
         access(holder.data(), F_OK) == 0;
}

}  // namespace

// The lock on all claims. It also notes the most that the cache can be holding, so that it is
// listed only when it may be full.
class Cache::Ledger {
 public:
  static Result<Ledger> lock(const std::string& root) {
    const std::string path = root + "/ledger";
    Ledger ledger;
    ledger.file_ = SHEAF_TRY(open_file(path, O_RDWR | O_CREAT));
    if (flock(ledger.file_.get(), LOCK_EX) != 0) return os_error("cannot lock " + printable(path));
    const std::string text = SHEAF_TRY(read_all(ledger.file_.get(), path));
    const auto words = split(trim(text), ' ');
    ledger.is_of_this_boot = words.front() == boot_id();
    ledger.most_bytes = parse_integer<std::int64_t>(words.back()).value_or(0);
    return ledger;
  }

  // In place and at one length, so that it needs no room on the disk.
  Result<void> save() const {
    lseek(file_.get(), 0, SEEK_SET);
    return write_all(file_.get(), fmt::format("{} {:020}\n", boot_id(), most_bytes),
                     "the cache's ledger");
  }

  bool is_of_this_boot = false;
  std::int64_t most_bytes = 0;

 private:
  Fd file_;
};

Cache::Cache(const Posting& posting, const Berth& berth)
    : root_(posting.cache),
      limit_(posting.cache_mib * kMiB),
      berth_(berth.path()),
      claim_file_(root_ + "/claims/" + fs::path(berth_).parent_path().filename().native()),
      claim_{.holder = berth.directory(), .user = posting.user},
      blobs_(blobs_of(root_, posting.user), false) {}

Result<void> Cache::open() {
  SHEAF_TRY(make_folder(root_, 0711));
  SHEAF_TRY(make_folder(root_ + "/claims", 0700));
  for (const std::string& path :
       {root_ + "/users", root_ + "/users/" + claim_.user, products_of(root_, claim_.user)}) {
    SHEAF_TRY(make_folder(path, 0711));
  }
  Ledger ledger = SHEAF_TRY(Ledger::lock(root_));
  unlink(claim_file_.c_str());
  if (ledger.is_of_this_boot && !has_stale_claim()) return {};
  std::ignore = make_room(ledger, claim_, ledger.is_of_this_boot ? 0 : kNoLimit);
  return ledger.save();
}

Result<bool> Cache::claim(const std::vector<Need>& needs, std::int64_t incoming) {
  return extend(needs, incoming, false);
}

Result<void> Cache::insist(const Need& need) {
  SHEAF_TRY(extend({need}, need.bytes, true));
  return {};
}

Result<bool> Cache::extend(const std::vector<Need>& needs, std::int64_t incoming, bool insisting) {
  Claim wider = with(claim_, needs);
  SHEAF_TRY(check_size(wider));
  Ledger ledger = SHEAF_TRY(Ledger::lock(root_));
  // The job's directory gets a copy of it all.
  const Disk disk(root_);
  const std::int64_t copy = disk.device == Disk(berth_).device ? bytes_in({.needs = needs}) : 0;
  const std::int64_t to_free = insisting ? 0 : incoming + copy - disk.free;

  ledger.most_bytes += incoming;
  if ((incoming > 0 && ledger.most_bytes > limit_) || to_free > 0) {
    const Eviction done = make_room(ledger, wider, to_free);
    SHEAF_TRY(ledger.save());
    if (done.claimed_bytes > limit_ && incoming > 0 && !insisting) return false;
    if (to_free > 0 && incoming > Disk(root_).free) {
      return os_error("cannot write in " + printable(root_), ENOSPC);
    }
  } else if (incoming > 0) {
    SHEAF_TRY(ledger.save());
  }
  SHEAF_TRY(write_file(claim_file_, wider.holder + '\0' + to_json(wider)));
  claim_ = std::move(wider);
  return true;
}

Result<void> Cache::check_size(const Claim& claim) const {
  const std::int64_t bytes = bytes_in(claim);
  const std::int64_t disk = std::min(Disk(root_).size, Disk(berth_).size);
  if (bytes <= std::min(limit_, disk)) return {};
  return invalid(fmt::format("its inputs take {}, and the node's {} holds only {}",
                             bytes_in_words(bytes), bytes > limit_ ? "cache" : "disk",
                             bytes_in_words(bytes > limit_ ? limit_ : disk)));
}

Eviction Cache::make_room(Ledger& ledger, const Claim& ours, std::int64_t to_free) const {
  std::vector<Claim> claims = other_claims();
  claims.push_back(ours);
  Eviction plan = plan_eviction(list_holdings(root_), claims, limit_, to_free);
  ledger.most_bytes = plan.total_bytes;
  for (const Holding& victim : plan.victims) {
    if (!evict(root_, victim)) ledger.most_bytes += victim.bytes;
  }
  return plan;
}

std::vector<Claim> Cache::other_claims() const {
  std::vector<Claim> claims;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(root_ + "/claims", error)) {
    if (entry.path() == claim_file_) continue;
    const std::string text = is_live(entry.path()) ? read_file(entry.path()).value_or("") : "";
    if (auto claim = from_json<Claim>(std::string_view(text).substr(text.find('\0') + 1))) {
      claims.push_back(*std::move(claim));
    } else {
      unlink(entry.path().c_str());
    }
  }
  return claims;
}

bool Cache::has_stale_claim() const {
  std::error_code error;
  return !std::ranges::all_of(fs::directory_iterator(root_ + "/claims", error),
                              [](const auto& entry) { return is_live(entry.path()); });
}

Result<Product> Cache::product(const std::string& key, bool open) {
  SHEAF_TRY(claim({{key, 0}}, 0));
  return Product::obtain(products_of(root_, claim_.user) + "/" + key, open ? 0711 : 0700);
}

Result<void> Cache::keep_only(const std::vector<std::string>& names) {
  std::erase_if(claim_.needs,
                [&](const Need& need) { return std::ranges::count(names, need.name) == 0; });
  if (!claim_.needs.empty()) {
    SHEAF_TRY(claim({}, 0));
  } else {
    release(false);
  }
  return {};
}

void Cache::release(bool tidy) {
  claim_.needs.clear();
  unlink(claim_file_.c_str());
  if (!tidy) return;
  if (Result<Ledger> ledger = Ledger::lock(root_); ledger && ledger->is_of_this_boot) {
    std::ignore = make_room(*ledger, claim_, 0);
    std::ignore = ledger->save();
  }
}

}  // namespace sheaf::porter
