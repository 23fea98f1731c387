#include "porter/courier.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/log.h"
#include "base/socket_pair.h"
#include "files/transfer.h"
#include "net/membership.h"
#include "porter/spares.h"

namespace sheaf::porter {
namespace {

using namespace std::chrono_literals;

constexpr Duration kDialPatience = 10s;
constexpr Duration kTransferPatience = 60s;

class Backoff {
 public:
  explicit Backoff(AttemptId attempt) : attempt_(attempt) {}

  void wait(std::string_view why) {
    if (std::exchange(first_, false)) log::info("attempt {} waits: {}", raw(attempt_), why);
    std::this_thread::sleep_for(pause_);
    pause_ = std::min<Duration>(2 * pause_, 3s);
  }

 private:
  AttemptId attempt_;
  Duration pause_ = 20ms;
  bool first_ = true;
};

Result<net::Channel> dial(const net::Endpoint& site, const char* method, AttemptId attempt,
                          std::string_view what, net::Query query = {}) {
  const std::string path = fmt::format("/v1/attempts/{}/{}", raw(attempt), what);
  net::Channel channel = SHEAF_TRY(net::open_as_member(
      site, {.method = method, .path = path, .query = std::move(query)}, kDialPatience));
  channel.patience = kTransferPatience;
  return channel;
}

// Gives a connection whose other end `play` takes on a thread, as the site would.
template <class Play>
Result<net::Channel> dial_spool(std::jthread& thread, Play play) {
  auto [ours, theirs] = SHEAF_TRY(socket_pair("cannot reach the spool"));
  thread = std::jthread([play, socket = std::move(theirs)]() mutable {
    net::Channel channel(std::move(socket));
    std::ignore = play(channel);
  });
  return net::Channel(std::move(ours));
}

bool may_pass(const Error& error, Persistence persistence) {
  if (error.code == ErrorCode::storage) return persistence == Persistence::until_stored;
  // While a site is down, another may have its address.
  const bool is_away = error.code == ErrorCode::unreachable || error.field == net::kAuthorityField;
  return is_away && persistence != Persistence::once;
}

std::vector<Need> needs_of(const Tree& tree, const Digest& name, const files::Blobs& blobs) {
  std::vector<Need> needs{{name, blobs.size_of(name).value_or(0)}};
  for (const Entry& entry : tree.entries) {
    if (entry.kind == EntryKind::file) needs.push_back({entry.sha256, entry.size_bytes});
  }
  return needs;
}

}  // namespace

Result<Tree> fetch_inputs(Trip& trip, files::Catalogues& catalogues) {
  const Digest& inputs = trip.luggage.inputs;
  Cache& cache = trip.cache;
  SparesFromTransfer spares(trip);
  const files::Blobs& blobs = cache.blobs();
  bool crowded = false;
  const auto admit = [&](const Tree& tree, std::int64_t missing) -> Result<void> {
    const std::vector<Need> needs = needs_of(tree, inputs, blobs);
    crowded = !SHEAF_TRY(cache.claim(needs, missing + needs.front().bytes));
    if (crowded) return fail(ErrorCode::conflict, "other jobs are using all of the cache");
    return {};
  };
  const std::string& spooled = trip.posting.spooled_inputs;
  std::jthread spool;
  const auto to_site = [&] {
    if (spooled.empty()) return dial(trip.posting.site, "GET", trip.attempt, "inputs");
    return dial_spool(spool, [&](net::Channel& channel) {
      files::Catalogues own;
      return files::serve(channel, files::Blobs(spooled, false), inputs, own);
    });
  };
  for (Backoff backoff(trip.attempt);;) {
    Result<Tree> tree = files::pull(
        to_site, inputs, blobs,
        {.task = trip.job.task, .catalogues = &catalogues, .twins = &spares, .admit = admit});
    if (!tree) {
      const bool waits = may_pass(tree.error(), Persistence::until_stored);
      if (!std::exchange(crowded, false) && !waits) return tree;
      backoff.wait(tree.error().message);
      continue;
    }
    // What was here already has been unclaimed until now, and may just have been evicted.
    const std::vector<Need> needs = needs_of(*tree, inputs, blobs);
    SHEAF_TRY(cache.claim(needs, 0));
    const auto is_here = [&](const Need& need) { return blobs.size_of(need.name).has_value(); };
    if (std::ranges::all_of(needs, is_here)) return tree;
  }
}

Result<Digest> send_results(const Posting& posting, AttemptId attempt, const files::Parcel& results,
                            Persistence persistence) {
  net::Query query;
  if (persistence == Persistence::once) query["snapshot"] = "true";
  for (Backoff backoff(attempt);;) {
    std::jthread spool;
    const auto receive = [&](net::Channel& channel) {
      return files::receive(channel, files::Blobs(posting.spooled_results, true));
    };
    Result<net::Channel> channel = posting.spooled_results.empty()
                                       ? dial(posting.site, "POST", attempt, "results", query)
                                       : dial_spool(spool, receive);
    Result<Digest> name = channel ? files::push(*channel, results) : fail(channel.error());
    if (name || !may_pass(name.error(), persistence)) return name;
    backoff.wait(name.error().message);
  }
}

}  // namespace sheaf::porter
