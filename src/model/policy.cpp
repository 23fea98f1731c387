#include "model/policy.h"

#include <cctype>

namespace sheaf {

bool same_name(std::string_view one, std::string_view other) {
  return std::ranges::equal(one, other, [](unsigned char left, unsigned char right) {
    return std::tolower(left) == std::tolower(right);
  });
}

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& it) { return same_name(it, name); });
}

const PeerPolicy& Policy::for_peer(std::string_view name) const {
  static const PeerPolicy kUsual;
  const PeerPolicy* found = find_named(peers, name);
  if (found == nullptr) found = find_named(peers, kAnyPeer);
  return found != nullptr ? *found : kUsual;
}

bool has_member(const Group& group, std::string_view user,
                const std::vector<std::string>& unix_groups) {
  return std::ranges::any_of(group.members, [&](std::string_view member) {
    if (!member.starts_with('@')) return member == user;
    return std::ranges::count(unix_groups, member.substr(1)) > 0;
  });
}

std::vector<std::string> lineage_of(const Policy& policy, std::string_view group) {
  std::vector<std::string> lineage;
  for (const Group* at = find_named(policy.groups, group);
       at != nullptr && !lists(lineage, at->name); at = find_named(policy.groups, at->parent)) {
    lineage.push_back(at->name);
  }
  if (lineage.empty()) lineage.emplace_back(group);
  return lineage;
}

std::vector<std::string> lineage_of(const Policy& policy, std::string_view user,
                                    const std::vector<std::string>& unix_groups,
                                    std::string_view account) {
  std::vector<std::string> chosen;
  for (const Group& group : policy.groups) {
    if (!has_member(group, user, unix_groups)) continue;
    std::vector<std::string> lineage = lineage_of(policy, group.name);
    const bool is_named = lists(lineage, account);
    const bool descends = !chosen.empty() && lists(lineage, chosen.front());
    if (same_name(group.name, account)) return lineage;
    if (chosen.empty() || descends || (is_named && !lists(chosen, account))) {
      chosen = std::move(lineage);
    }
  }
  return chosen.empty() ? lineage_of(policy, kOtherUsers) : chosen;
}

}  // namespace sheaf
