#include "sched/shares.h"

#include <algorithm>
#include <cmath>

namespace sheaf::sched {
namespace {

constexpr double kHour = 3600;

// A running attempt counts this far ahead, or whoever was behind would get all that comes free
// at one moment.
constexpr double kAdvance = kHour;

}  // namespace

Shares::Shares(const Policy& policy, const std::vector<UsageRecord>& usage) : policy_(&policy) {
  for (const Group& group : policy.groups) group_named(group.name);
  for (const UsageRecord& record : usage) add_past(account_of(record.group, record.user), record);
}

AccountId Shares::child_of(AccountId parent, const std::string& name, bool is_user) {
  const auto [entry, is_new] = by_name_.try_emplace({parent, is_user, name}, accounts_.size());
  if (!is_new) return entry->second;
  Account account{.name = name, .parent = parent, .is_user = is_user};
  if (is_user) {
    const auto user = std::ranges::find(policy_->users, name, &UserPolicy::name);
    if (user != policy_->users.end()) account.share = user->share;
  } else if (const Group* group = find_named(policy_->groups, name)) {
    account.share = group->share;
  }
  accounts_.push_back(std::move(account));
  accounts_[parent].children.push_back(entry->second);
  return entry->second;
}

AccountId Shares::group_named(const std::string& name) {
  const std::vector<std::string> lineage = lineage_of(*policy_, name);
  AccountId id = kRoot;
  for (auto at = lineage.rbegin(); at != lineage.rend(); ++at) id = child_of(id, *at, false);
  return id;
}

AccountId Shares::account_of(const std::string& group, const std::string& user) {
  return child_of(group_named(group), user, true);
}

void Shares::accrue(AccountId user, const Charge& charge, int sign) {
  for (AccountId id = user; id != kRoot; id = charge.at_home ? kRoot : parent_of(id)) {
    Account& account = accounts_[id];
    account.attempts += sign;
    const double weight = sign * charge.weight;
    (charge.queued ? account.queued_weight : account.weight) += weight;
    if (!charge.queued)
      account.weighted_since += weight * in_seconds(charge.since.time_since_epoch());
    // Rounding errors must not add up.
    if (account.attempts == 0) account.weight = account.queued_weight = account.weighted_since = 0;
  }
}

double Shares::decay(Duration age) const {
  return std::exp2(-in_seconds(std::max(age, Duration{})) / in_seconds(policy_->half_life));
}

void Shares::add_past(AccountId user, const UsageRecord& more) {
  for (AccountId id = user; id != kRoot; id = parent_of(id)) {
    UsageRecord& past = accounts_[id].past;
    const Instant time = std::max(past.time, more.time);
    const double kept = decay(time - past.time);
    const double added = decay(time - more.time);
    past.elsewhere = kept * past.elsewhere + added * more.elsewhere;
    if (id == user) past.at_home = kept * past.at_home + added * more.at_home;
    past.time = time;
  }
}

UsageRecord Shares::settle(AccountId user, const Charge& charge, Instant end) {
  UsageRecord more{.time = end};
  (charge.at_home ? more.at_home : more.elsewhere) =
      charge.weight * in_seconds(std::max(end - charge.since, Duration{1}));
  add_past(user, more);
  return record_of(accounts_[user]);
}

UsageRecord Shares::record_of(const Account& user) const {
  UsageRecord record = user.past;
  record.user = user.name;
  record.group = accounts_[user.parent].name;
  return record;
}

double Shares::usage(const Account& account, Instant now) const {
  const UsageRecord& past = account.past;
  const double running =
      account.weight * in_seconds(now.time_since_epoch()) - account.weighted_since;
  return (past.at_home + past.elsewhere) * decay(now - past.time) + std::max(running, 0.0);
}

double Shares::load(AccountId id, Instant now) const {
  const Account& account = accounts_[id];
  return (usage(account, now) + (account.weight + account.queued_weight) * kAdvance) /
         account.share;
}

bool Shares::is_newcomer(AccountId user) const {
  const Account& account = accounts_[user];
  return account.attempts == 0 && account.past.at_home + account.past.elsewhere == 0;
}

std::vector<UsageRecord> Shares::records() const {
  std::vector<UsageRecord> all;
  for (const Account& account : accounts_) {
    if (account.is_user) all.push_back(record_of(account));
  }
  return all;
}

std::vector<ShareView> Shares::children_of(AccountId id, Instant now) const {
  std::vector<ShareView> views;
  double shares = 0;
  double hours = 0;
  for (const AccountId child : accounts_[id].children) {
    const Account& account = accounts_[child];
    views.push_back({.name = account.name,
                     .parent = accounts_[id].name,
                     .is_user = account.is_user,
                     .share = account.share,
                     .usage_cpu_hours = usage(account, now) / kHour,
                     .running_cpus = account.weight});
    shares += account.share;
    hours += views.back().usage_cpu_hours;
  }
  for (ShareView& view : views) {
    view.share_percent = 100 * view.share / shares;
    if (hours > 0) view.usage_percent = 100 * view.usage_cpu_hours / hours;
  }
  return views;
}

std::vector<ShareView> Shares::path_to(AccountId user, Instant now) const {
  std::vector<ShareView> path;
  for (AccountId id = user; id != kRoot; id = parent_of(id)) {
    const std::vector<AccountId>& siblings = accounts_[parent_of(id)].children;
    const auto at = std::ranges::find(siblings, id) - siblings.begin();
    path.insert(path.begin(), children_of(parent_of(id), now)[at]);
  }
  return path;
}

std::vector<ShareView> Shares::tree(Instant now) const {
  std::vector<ShareView> all;
  std::vector<std::pair<AccountId, ShareView>> unvisited{{kRoot, {}}};
  while (!unvisited.empty()) {
    auto [id, view] = std::move(unvisited.back());
    unvisited.pop_back();
    if (id != kRoot) all.push_back(std::move(view));
    std::vector<ShareView> views = children_of(id, now);
    for (std::size_t at = views.size(); at > 0; --at) {
      unvisited.emplace_back(accounts_[id].children[at - 1], std::move(views[at - 1]));
    }
  }
  return all;
}

}  // namespace sheaf::sched
