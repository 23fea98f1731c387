// secrets.h: secrets that stand for something for a while: links, sessions and downloads.
//
// They are only in memory, and under their hashes, so that no comparison can leak one.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/posix.h"
#include "base/sha256.h"

namespace sheaf::site {

// In a time that tells nothing of where they differ.
[[nodiscard]] bool same_secret(std::string_view one, std::string_view other);

template <class Value>
class Secrets {
 public:
  // Past a few dozen of one user's, those that would end soonest go.
  [[nodiscard]] std::string issue(std::uint32_t uid, Value value, Duration life) {
    const Clock::time_point now = Clock::now();
    std::erase_if(all_, [&](const auto& it) { return it.second.expiry <= now; });
    auto oldest = all_.end();
    std::size_t count = 0;
    for (auto at = all_.begin(); at != all_.end(); ++at) {
      if (at->second.uid != uid) continue;
      if (count++ == 0 || at->second.expiry < oldest->second.expiry) oldest = at;
    }
    if (count >= kMostOfAUser) all_.erase(oldest);
    std::string secret = random_token();
    all_.emplace(sha256(secret), Entry{uid, std::move(value), now + life});
    return secret;
  }

  [[nodiscard]] std::optional<Value> find(const std::string& secret) const {
    const auto found = all_.find(sha256(secret));
    if (found == all_.end() || found->second.expiry <= Clock::now()) return std::nullopt;
    return found->second.value;
  }

  std::optional<Value> take(const std::string& secret) {
    std::optional<Value> value = find(secret);
    all_.erase(sha256(secret));
    return value;
  }

  void end_all(std::uint32_t uid) {
    std::erase_if(all_, [uid](const auto& it) { return it.second.uid == uid; });
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t kMostOfAUser = 32;

  struct Entry {
    std::uint32_t uid = 0;
    Value value;
    Clock::time_point expiry;
  };

  std::map<std::string, Entry> all_;
};

}  // namespace sheaf::site
