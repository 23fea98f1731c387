#include "site/lookout.h"

#include <fmt/core.h>
#include <sys/statvfs.h>

#include "base/posix.h"

namespace sheaf::site {
namespace {

using namespace std::chrono_literals;

constexpr Duration kRest = 500ms;
constexpr Duration kBetweenLooksAtTheDisk = 5min;

std::string relief_from(Topic event, const std::string& subject) {
  if (event == Topic::peer_down) return fmt::format("site {} is no longer out of reach", subject);
  if (event == Topic::allocation_low) return fmt::format("project {} is no longer low", subject);
  return fmt::format("the trouble with {} is over", subject);
}

}  // namespace

void Lookout::load(const std::vector<AlarmRecord>& raised) {
  for (const AlarmRecord& alarm : raised) raised_.emplace(alarm.event, alarm.subject);
}

void Lookout::stirred() {
  if (!soon_.is_set()) soon_.after(kRest, [this] { look(); });
}

std::vector<core::Trouble> Lookout::troubles() const {
  std::vector<core::Trouble> all = core::troubles_of(driver_.state());
  const std::string folder = home_.folder(Daemon::site);
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0) return all;
  const auto used = disk.f_blocks - disk.f_bfree;
  const auto percent = static_cast<int>(100 * used / std::max<fsblkcnt_t>(used + disk.f_bavail, 1));
  if (percent >= settings_.notify.disk_percent) {
    all.push_back({Topic::disk_filling, "the site's disk",
                   fmt::format("the disk that holds {} is {}% full", folder, percent),
                   "make room there, or lower `keep_files` or `file_quota`"});
  }
  return all;
}

void Lookout::look() {
  if (!notifier_.has_watchers()) return since_.clear();
  const Clock::time_point now = Clock::now();
  Clock::time_point next = now + kBetweenLooksAtTheDisk;
  std::map<Key, Clock::time_point> present;
  for (const core::Trouble& trouble : troubles()) {
    const Key key{trouble.event, trouble.subject};
    const Clock::time_point since = present[key] = since_.try_emplace(key, now).first->second;
    // A restart, or a link that is dialled again, is no news.
    const bool may_pass = trouble.event == Topic::node_down || trouble.event == Topic::peer_down;
    const Clock::time_point due = since + (may_pass ? settings_.node_timeout : 0s);
    if (due > now) {
      next = std::min(next, due);
    } else if (raised_.insert(key).second) {
      tell(key, trouble.message, false);
    }
  }
  since_ = std::move(present);

  // Until then, what a node has not reported may only be on its way.
  const Clock::time_point settled = began_ + settings_.node_timeout;
  if (now < settled) next = std::min(next, settled);
  std::erase_if(raised_, [&](const Key& key) {
    const bool is_over = !since_.contains(key) && now >= settled &&
                         !core::is_out_of_sight(driver_.state(), key.second);
    if (is_over) tell(key, relief_from(key.first, key.second), true);
    return is_over;
  });
  later_.after(std::chrono::ceil<Duration>(next - now), [this] { look(); });
}

void Lookout::tell(const Key& key, std::string message, bool resolved) {
  driver_.record(AlarmRecord{key.first, key.second, resolved});
  notifier_.announce({key.first, wall_clock(), key.second, std::move(message), resolved});
}

}  // namespace sheaf::site
