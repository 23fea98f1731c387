// peer_reader.cpp: the tables of a policy that concern other sites.
#include "formats/policy_keys.h"
#include "formats/policy_reader.h"

namespace sheaf {
namespace {

using namespace keys;

constexpr std::size_t kFingerprintLength = 64;

Result<std::string> peer_name_in(const toml::node& value) {
  return text_in(value) == kAnyPeer ? std::string(kAnyPeer) : name_in(value);
}

Result<std::string> fingerprint_in(const toml::node& value) {
  std::string text = lower(SHEAF_TRY(text_in(value)));
  std::erase_if(text, [](char c) { return c == ':' || c == ' '; });
  if (text.size() == kFingerprintLength &&
      text.find_first_not_of("0123456789abcdef") == std::string::npos)
    return text;
  return invalid("expected 64 hexadecimal digits", "`sheaf sites NAME` at that site prints them");
}

Result<std::vector<NamedValue>> accounts_in(const toml::node& value) {
  const auto wrong = invalid(R"(expected its users with their accounts here: { ana = "asmith" })");
  const toml::table* table = value.as_table();
  if (table == nullptr) return wrong;
  std::vector<NamedValue> accounts;
  for (const auto& [user, account] : *table) {
    accounts.push_back({std::string(user.str()), text_in(account).value_or("")});
    if (accounts.back().value.empty()) return wrong;
  }
  return accounts;
}

}  // namespace

Result<void> PolicyReader::read_peer(const toml::node& table, const Place& place) {
  PeerPolicy peer;
  Period period{place};
  SHEAF_TRY(read_table(
      table, place,
      {key("peer.name", peer.name, peer_name_in),
       key("peer.share", peer.share, one_of<Sharing>(R"("idle", "equal" or "none")")),
       key("peer.users", peer.users, list_in), key("peer.queues", peer.queues, names_in),
       caps("peer.limits", peer.limits), caps("peer.user_limits", peer.user_limits),
       windows("peer.hours", peer.hours), placed("peer.time_zone", period.zone),
       key("peer.must_finish", peer.hours.must_finish, flag_in),
       key("peer.from", period.from, [](auto& value) { return moment_in(value, false); }),
       key("peer.until", period.until, [](auto& value) { return moment_in(value, true); }),
       key("peer.accounts", peer.accounts, accounts_in), key("peer.relayed", peer.relayed, flag_in),
       key("peer.reserve", peer.reserve, flag_in), key("peer.send", peer.send, flag_in),
       key("peer.fingerprint", peer.fingerprint, fingerprint_in)}));
  if (peer.name == kAnyPeer && !(peer.accounts.empty() && peer.fingerprint.empty())) {
    return place.refuse("accounts and a fingerprint belong to one peer, not to '*'");
  }
  if (peer.queues && peer.queues->empty())
    return place.refuse(R"(for no queues at all, set share = "none")");
  peer_periods_.push_back(std::move(period));
  return add_named(policy_.peers, std::move(peer), place);
}

Result<void> PolicyReader::read_organisation(const toml::node& table, const Place& place) {
  Organisation organisation;
  SHEAF_TRY(read_table(table, place,
                       {key(place.key + ".name", organisation.name, name_in),
                        key(place.key + ".sites", organisation.sites, names_in)}));
  if (organisation.sites.empty()) return place.refuse("it needs `sites`");
  return add_named(policy_.organisations, std::move(organisation), place);
}

Result<void> PolicyReader::settle_peers() {
  for (std::size_t at = 0; at < policy_.peers.size(); ++at) {
    PeerPolicy& peer = policy_.peers[at];
    SHEAF_TRY(settle_hours(peer.hours, peer_periods_[at]));
    for (const std::string& queue : peer.queues.value_or(Names{})) {
      if (find_named(policy_.queues, queue) != nullptr) continue;
      return peer_periods_[at].place.refuse("there is no queue " + in_quotes(queue),
                                            "declare it under [[queue]]");
    }
  }
  return {};
}

}  // namespace sheaf
