// harbour.h: the further connections of one link between sites, which end when it does.
//
// Either site may need one, but only the one that has dialled can dial again. The other asks it to
// call back. Any thread may call these.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "model/peer_link.h"
#include "net/endpoint.h"

namespace sheaf::site {

class Harbour : public std::enable_shared_from_this<Harbour> {
 public:
  explicit Harbour(net::Endpoint peer) : peer_(std::move(peer)) {}
  explicit Harbour(std::function<void(const peer::CallBack&)> ask) : ask_(std::move(ask)) {}

  // These two block, and every error is `unreachable`.
  [[nodiscard]] Result<net::Channel> open(peer::Errand errand, AttemptId ticket);
  [[nodiscard]] Result<net::Channel> call_back(std::uint64_t call);

  // The peer has called back, or a dial has ended.
  void arrived(std::uint64_t call, Result<net::Channel> channel);
  // Breaks its connections, and makes every call fail.
  void close();

 private:
  [[nodiscard]] Result<net::Channel> dial(net::Query query);
  [[nodiscard]] Result<net::Channel> await(const std::function<void(std::uint64_t)>& summon);

  std::optional<net::Endpoint> peer_;
  std::function<void(const peer::CallBack&)> ask_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t calls_ = 0;
  std::map<std::uint64_t, std::optional<Result<net::Channel>>> awaited_;
  std::vector<net::Leash> leashes_;
  bool closed_ = false;
};

}  // namespace sheaf::site
