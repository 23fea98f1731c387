#include "broker/hospitality.h"

#include <algorithm>

#include "base/sha256.h"
#include "base/text.h"
#include "model/limits.h"
#include "sched/hours.h"

namespace sheaf::broker {
namespace {

constexpr std::size_t kLongestRoute = 8;
constexpr std::size_t kIdLength = 32;

bool is_relayed(const peer::Card& card) { return card.route.size() > 1; }

}  // namespace

// Its `site` is the peer's id and the name together, so that no two such users are one.
User guest_from(const PeerRecord& peer, const std::string& user) {
  return {.site = sha256_hex(peer.name + "/" + peer.site_id + "/" + user).substr(0, kIdLength),
          .name = user + "@" + peer.name,
          .uid = User::kFirstGuest,
          .gid = User::kFirstGuest};
}

const std::string* account_for(const PeerPolicy& policy, const peer::Card& card) {
  const auto found = std::ranges::find(policy.accounts, card.user, &NamedValue::name);
  return found == policy.accounts.end() ? nullptr : &found->value;
}

Result<void> check_welcome(const PeerPolicy& policy, const peer::Card& card,
                           const std::string& own_id, Instant now) {
  const auto refuse = [](std::string why) { return fail(ErrorCode::forbidden, std::move(why)); };
  SHEAF_TRY(check(card.terms));
  const bool is_plain = !card.user.empty() && std::ssize(card.user) <= kMaxNameBytes &&
                        printable(card.user) == card.user;
  if (!is_plain || !card.terms.request.portable)
    return invalid("the job's description makes no sense");
  if (std::ranges::count(card.route, own_id) > 0)
    return refuse("the job has come through it already");
  if (card.route.size() >= kLongestRoute) return refuse("the job has come through too many sites");
  if (policy.share == Sharing::none) return refuse("it shares nothing with this site");
  if (is_relayed(card) && !policy.relayed) return refuse("it takes no jobs through this gateway");
  if (policy.users && std::ranges::count(*policy.users, card.user) == 0) {
    return refuse("it is not open to " + card.user);
  }
  if (!sched::open_spell(policy.hours, now)) return refuse("it has closed to this site for good");
  return {};
}

Terms for_abroad(const Terms& terms) {
  Terms abroad{.name = terms.name,
               .routed = true,
               .request = terms.request,
               .spread = terms.spread,
               .requeue = terms.requeue,
               .company = terms.company,
               .reservation = terms.reservation,
               .slot = terms.slot,
               .project = terms.project};
  Request& request = abroad.request;
  // The other site's nodes decide how many the ranks need.
  if (terms.spread != Spread::never && request.nodes > 1) {
    if (terms.spread == Spread::memory_per_rank && request.memory_mib) {
      request.memory_mib =
          std::min(*request.memory_mib / request.ranks_on(0), kMaxMib / request.ranks) *
          request.ranks;
    }
    request.nodes = 1;
  }
  request.sites.must_leave = false;
  return abroad;
}

}  // namespace sheaf::broker
