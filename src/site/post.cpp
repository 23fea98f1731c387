#include "site/post.h"

#include <fmt/core.h>

#include "base/log.h"
#include "base/posix.h"
#include "site/letters.h"
#include "store/reader.h"

namespace sheaf::site {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t kMostListed = 50;
constexpr Duration kFirstPause = 2s;
constexpr Duration kLongestPause = 30min;
constexpr Duration kLongestWait = 72h;

}  // namespace

void Post::expect(const std::string& destination) {
  const auto [round, is_new] = rounds_.try_emplace(destination, loop_);
  round->second.has_more = true;
  if (is_new) send_after(settings_.notify.bundle, destination);
}

void Post::hurry(const std::string& destination) {
  const auto round = rounds_.find(destination);
  if (round != rounds_.end() && round->second.timer.is_set()) send_after({}, destination);
}

std::vector<std::string> Post::troubles() const {
  std::vector<std::string> all;
  for (const auto& [destination, round] : rounds_) {
    if (!round.trouble.empty()) all.push_back(round.trouble);
  }
  return all;
}

void Post::send_after(Duration pause, const std::string& destination) {
  rounds_.at(destination).timer.after(pause, [this, destination] {
    rounds_.at(destination).has_more = false;
    // A lane for each host, so that one which hangs keeps no other waiting.
    crew_.run(destination.starts_with("http") ? destination_in_words(destination) : "mail",
              std::bind_front(&Post::carry, this, destination, driver_.site_id()),
              std::bind_front(&Post::carried, this, destination));
  });
}

Post::Trip Post::carry(const std::string& destination, const std::string& site_id) const {
  auto waiting = store::Archive::open(database_).and_then([&](store::Archive archive) {
    return archive.read([&](store::Reader& reader) -> Result<store::Tidings::Waiting> {
      return reader.tidings().waiting_for(destination, kMostListed, wall_clock() - kLongestWait);
    });
  });
  if (!waiting) return {.trouble = waiting.error().message};
  Bundle& bundle = waiting->bundle;
  if (bundle.count == 0) return {};
  bundle.id = fmt::format("{}.{}", site_id, waiting->last);
  bundle.site = settings_.name;
  bundle.text = summary_of(bundle);

  const Result<void> allowed = check_destination(settings_.notify, destination);
  const Result<void> sent =
      allowed.and_then([&] { return send_bundle(settings_.notify, destination, bundle); });
  if (sent) return {waiting->last};
  const std::int64_t given_up = allowed ? waiting->last_stale : waiting->last;
  return {given_up,
          fmt::format("{} {}: {}", given_up > 0 ? "giving up on notices to" : "cannot notify",
                      destination_in_words(destination), sent.error().message),
          given_up < waiting->last};
}

void Post::carried(const std::string& destination, const Trip& trip) {
  Round& round = rounds_.at(destination);
  if (std::exchange(round.trouble, trip.trouble) != trip.trouble && !trip.trouble.empty())
    log::warn("{}", trip.trouble);
  if (!trip.trouble.empty()) ++failures_;
  if (trip.trouble.empty() && trip.last > 0) ++sent_;
  if (!trip.trouble.empty() && trip.last == 0) {
    round.pause = std::clamp(2 * round.pause, kFirstPause, kLongestPause);
    return send_after(round.pause, destination);
  }
  round.pause = {};
  round.has_more = round.has_more || trip.has_more;
  driver_.record(NoticesSent{destination, trip.last});
  driver_.when_stored([this, destination](const Result<void>& stored) {
    // They would be sent again, and again, for as long as the disk is full.
    if (!stored) return send_after(kLongestPause, destination);
    if (rounds_.at(destination).has_more) return send_after(settings_.notify.bundle, destination);
    rounds_.erase(destination);
  });
}

}  // namespace sheaf::site
