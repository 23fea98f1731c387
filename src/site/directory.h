// directory.h: the system's accounts and groups, from NSS and so from LDAP where that is set up.
#pragma once

#include <chrono>
#include <cstdint>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/accounts.h"
#include "model/records.h"

namespace sheaf::site {

struct Account : Login {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::vector<std::string> groups;
  bool open = false;  // It has an entry, and its expiry date has not passed.
};

class Directory {
 public:
  // A directory service can be slow, so an answer is kept for a minute, and for longer while a
  // new one is slow to come. Only the first question about an account waits without limit.
  [[nodiscard]] const Account& account(std::uint32_t uid);
  void forget(std::uint32_t uid) { known_.erase(uid); }

  // Always asks.
  [[nodiscard]] static std::optional<std::uint32_t> uid_of(const std::string& name);
  [[nodiscard]] static User user_of(std::uint32_t uid);

 private:
  struct Answer {
    Account account;
    std::chrono::steady_clock::time_point time;  // When it was last asked for.
    std::future<Account> coming;
  };
  std::map<std::uint32_t, Answer> known_;
};

}  // namespace sheaf::site
