// shares.h: what each user and group has had of the site, against what it is entitled to.
//
// Usage is in CPU seconds. That of ended attempts halves every half-life. Work on a group's own
// pool counts between its members, but not against the group.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "model/policy.h"
#include "model/views.h"

namespace sheaf::sched {

using AccountId = std::size_t;

// A running attempt's part in its account.
struct Charge {
  double weight = 0;  // In CPUs.
  Instant since{};
  bool at_home = false;
  bool queued = false;  // In an engine. It counts towards the order, but uses nothing yet.
};

class Shares {
 public:
  static constexpr AccountId kRoot = 0;

  // The policy must outlast this.
  explicit Shares(const Policy& policy, const std::vector<UsageRecord>& usage = {});

  [[nodiscard]] AccountId account_of(const std::string& group, const std::string& user);
  [[nodiscard]] AccountId parent_of(AccountId id) const { return accounts_[id].parent; }
  [[nodiscard]] std::size_t size() const { return accounts_.size(); }

  void begin(AccountId user, const Charge& charge) { accrue(user, charge, 1); }
  // Leaves no trace, unless it is also settled.
  void end(AccountId user, const Charge& charge) { accrue(user, charge, -1); }
  UsageRecord settle(AccountId user, const Charge& charge, Instant end);

  // Usage for each share. Of siblings, the one with less goes first.
  [[nodiscard]] double load(AccountId id, Instant now) const;
  [[nodiscard]] bool is_newcomer(AccountId user) const;

  [[nodiscard]] std::vector<UsageRecord> records() const;
  [[nodiscard]] std::vector<ShareView> path_to(AccountId user, Instant now) const;
  [[nodiscard]] std::vector<ShareView> tree(Instant now) const;

 private:
  struct Account {
    std::string name;
    AccountId parent = kRoot;
    bool is_user = false;
    int share = 1;
    std::vector<AccountId> children;
    UsageRecord past;
    int attempts = 0;
    double weight = 0;
    double queued_weight = 0;
    double weighted_since = 0;  // The sum of weight times start, in seconds.
  };

  AccountId child_of(AccountId parent, const std::string& name, bool is_user);
  AccountId group_named(const std::string& name);
  void accrue(AccountId user, const Charge& charge, int sign);
  void add_past(AccountId user, const UsageRecord& more);
  [[nodiscard]] UsageRecord record_of(const Account& user) const;
  [[nodiscard]] double decay(Duration age) const;
  [[nodiscard]] double usage(const Account& account, Instant now) const;
  [[nodiscard]] std::vector<ShareView> children_of(AccountId id, Instant now) const;

  const Policy* policy_;
  std::vector<Account> accounts_{1};
  std::map<std::tuple<AccountId, bool, std::string>, AccountId> by_name_;
};

}  // namespace sheaf::sched
