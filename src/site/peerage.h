// peerage.h: who this site's peers are, and the routes by which it gains, lists and loses them.
//
// The registry has the last word: the core and the links follow it.
#pragma once

#include <vector>

#include "formats/config.h"
#include "net/errand.h"
#include "site/peer_links.h"
#include "site/seals.h"

namespace sheaf::site {

class Peerage {
 public:
  Peerage(net::Loop& loop, Driver& driver, Gate& gate, PeerLinks& links, Seals& seals,
          const SiteSettings& settings)
      : driver_(driver),
        gate_(gate),
        links_(links),
        seals_(seals),
        settings_(settings),
        joiner_(loop) {}

  [[nodiscard]] std::vector<Route> routes();

  [[nodiscard]] Result<void> start();
  // For a core that has been reloaded after a failed commit. Stores nothing, and hurries no dial.
  void start_again() { driver_.apply(core::SetGrid{driver_.site_id(), settings_.name}); }
  // Of every peer that the registry has.
  [[nodiscard]] Result<void> tell_core();

  // This site first.
  [[nodiscard]] std::vector<PeerView> views();

 private:
  [[nodiscard]] Result<void> admit(const Call& call);
  [[nodiscard]] Result<void> join(const Call& call);
  [[nodiscard]] Result<PeerView> adopt(const Peering& peering, const std::string& authority,
                                       const std::string& its_name);
  [[nodiscard]] Result<void> remove(const Call& call);

  [[nodiscard]] Result<PeerView> view_of(std::string_view name);
  // Null if this site dials no peer with that fingerprint.
  [[nodiscard]] const store::MemberRecord* inviter_with(const std::string& authority);

  Driver& driver_;
  Gate& gate_;
  PeerLinks& links_;
  Seals& seals_;
  const SiteSettings& settings_;
  net::Errand joiner_;
};

}  // namespace sheaf::site
