#include "site/harbour.h"

#include <thread>

#include "base/enum.h"
#include "net/membership.h"

namespace sheaf::site {
namespace {

constexpr Seconds kPatience{60};

auto no_way() { return fail(ErrorCode::unreachable, "the other site cannot be reached"); }

}  // namespace

// On a connection that it has opened the caller must speak first, so a call back begins with a
// byte.
Result<net::Channel> Harbour::open(peer::Errand errand, AttemptId ticket) {
  if (peer_)
    return dial(
        {{"errand", std::string(name_of(errand))}, {"ticket", std::to_string(raw(ticket))}});
  net::Channel channel =
      SHEAF_TRY(await([&](std::uint64_t call) { ask_({call, errand, ticket}); }));
  char first = 0;
  SHEAF_TRY(channel.read_some({&first, 1}));
  return channel;
}

Result<net::Channel> Harbour::call_back(std::uint64_t call) {
  net::Channel channel = SHEAF_TRY(dial({{"call", std::to_string(call)}}));
  SHEAF_TRY(channel.write_all("."));
  return channel;
}

// On a thread that nobody waits for, since nothing can cut a dial short.
Result<net::Channel> Harbour::dial(net::Query query) {
  if (!peer_) return no_way();
  const net::Request request{.path = std::string(peer::kChannelPath), .query = std::move(query)};
  return await([&](std::uint64_t call) {
    std::thread([self = shared_from_this(), peer = *peer_, request, call] {
      self->arrived(call, net::open_as_member(peer, request, kPatience));
    }).detach();
  });
}

Result<net::Channel> Harbour::await(const std::function<void(std::uint64_t)>& summon) {
  std::unique_lock lock(mutex_);
  if (closed_) return no_way();
  const std::uint64_t call = ++calls_;
  const auto& place = awaited_[call];
  summon(call);
  changed_.wait_for(lock, kPatience, [&] { return closed_ || place.has_value(); });
  auto came = std::move(awaited_.extract(call).mapped());
  if (closed_ || !came || !*came) return no_way();
  std::erase_if(leashes_, std::mem_fn(&net::Leash::is_closed));
  leashes_.push_back((*came)->leash());
  return *std::move(came);
}

void Harbour::arrived(std::uint64_t call, Result<net::Channel> channel) {
  const std::scoped_lock lock(mutex_);
  const auto place = awaited_.find(call);
  if (place != awaited_.end()) place->second.emplace(std::move(channel));
  changed_.notify_all();
}

void Harbour::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  for (const net::Leash& leash : leashes_) leash.cut();
  changed_.notify_all();
}

}  // namespace sheaf::site
