#include "site/storage.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "files/transfer.h"

namespace sheaf::site {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kThreadsForEachCaller = 16;
constexpr Duration kCatalogueLife = 1min;

// Gives whether any files are left.
bool collect_expired(Depot& depot) {
  bool any = false;
  for (const User& user : depot.users()) {
    if (const auto done = depot.collect(user, Collection::expired); !done) {
      log::warn("cannot collect the files of uid {}: {}", user.uid, done.error().message);
    }
    any = any || depot.usage(user).used_bytes > 0;
  }
  return any;
}

}  // namespace

Storage::Storage(net::Loop& loop, const Home& home, const SiteSettings& settings)
    : depot_(home, settings),
      interval_(std::clamp<Duration>(Duration(settings.keep_files) / 8, 250ms, 1h)),
      collection_(loop),
      forgetting_(loop),
      crew_(loop, kThreadsForEachCaller) {
  if (!depot_.users().empty()) collect_later();
}

std::vector<Route> Storage::routes() {
  return {{"POST", "/v1/files", {Role::user}, std::bind_front(&Storage::upload, this)},
          {"GET", "/v1/files", {Role::user}, [this](const Call& it) { return report(it, false); }},
          {"POST", "/v1/files/clear", {Role::user}, [this](const Call& it) {
             return report(it, true);
           }}};
}

files::Catalogues& Storage::catalogues() {
  forgetting_.after(kCatalogueLife, [this] { catalogues_.forget(); });
  return catalogues_;
}

void Storage::secure(const User& user, const Digest& inputs,
                     std::function<void(const Result<Secured>&)> then) {
  const auto check = [this, user, inputs, &known = catalogues()]() -> Result<Secured> {
    auto lease = std::make_shared<Depot::Lease>(depot_, user);
    SHEAF_TRY(lease->secure(inputs));
    const auto catalogue = SHEAF_TRY(known.read(lease->blobs(), inputs));
    return Secured{std::move(lease), catalogue->largest_part_bytes()};
  };
  crew_.run("checks " + key_of(user), check, std::move(then));
}

Result<void> Storage::converse(const Call& call, const User& owner, Work work) {
  SHEAF_TRY(call.check_upgrade());
  const std::string lane =
      call.node ? fmt::format("node {}", raw(*call.node)) : key_of(call.actor.user);
  call.exchange->upgrade(on_a_thread(lane, owner, std::move(work)));
  return {};
}

void Storage::stream(const Call& call, const net::Response& head, const User& owner, Work work) {
  // Browsers pause, and must not keep their users' jobs waiting for a thread.
  call.exchange->stream(
      head, on_a_thread("downloads " + key_of(call.actor.user), owner, std::move(work)));
}

std::function<void(net::Channel)> Storage::on_a_thread(std::string lane, const User& owner,
                                                       Work work) {
  return [this, lane = std::move(lane), owner, work = std::move(work)](net::Channel upgraded) {
    const auto channel = std::make_shared<net::Channel>(std::move(upgraded));
    const auto talk = [this, owner, work, channel] {
      Depot::Lease lease(depot_, owner);
      return work(*channel, lease);
    };
    const auto tidy = [this, lane](const Result<void>& done) {
      if (!done && done.error().code == ErrorCode::storage) {
        log::warn("a transfer for {} failed: {}", lane, done.error().message);
      }
      collect_later();
    };
    crew_.run(lane, talk, tidy, channel->leash());
  };
}

Result<void> Storage::upload(const Call& call) {
  return converse(call, call.actor.user,
                  [](net::Channel& channel, Depot::Lease& lease) -> Result<void> {
                    const auto admit = [&](const Tree& /*tree*/, std::int64_t bytes) {
                      return lease.reserve(bytes);
                    };
                    SHEAF_TRY(files::receive(channel, lease.blobs(), {.admit = admit}));
                    return {};
                  });
}

Result<void> Storage::report(const Call& call, bool clear) {
  const auto count = [this, clear, user = call.actor.user]() -> Result<StorageView> {
    if (clear) SHEAF_TRY(depot_.collect(user, Collection::ended));
    return depot_.usage(user);
  };
  crew_.run("checks " + key_of(call.actor.user), count,
            [call](const Result<StorageView>& view) { call.answer(view); });
  return {};
}

// A site that stores nothing has no timer to wake it.
void Storage::collect_later() {
  if (collection_.is_set()) return;
  collection_.after(interval_, [this] {
    crew_.run(
        "collection", [this] { return collect_expired(depot_); },
        [this](bool any_left) {
          if (any_left) collect_later();
        });
  });
}

}  // namespace sheaf::site
