// seals.h: lets users sign jobs and encrypt them to sites, and opens those that are sealed to this
// one.
//
// A site that is not a peer is known only by a gateway's word, which a seal must not rest on. So
// its key counts only if the policy has its fingerprint.
#pragma once

#include <memory>
#include <optional>

#include "net/authority.h"
#include "net/crew.h"
#include "site/depot.h"
#include "site/driver.h"
#include "site/route.h"

namespace sheaf::site {

class Seals {
 public:
  Seals(net::Loop& loop, Driver& driver, Depot& depot, const Home& home, std::string site)
      : driver_(driver),
        depot_(depot),
        path_(home.authority()),
        site_(std::move(site)),
        opener_(loop, 1) {}

  [[nodiscard]] Route route();
  // It is made when it is first needed, which a site on its own never does.
  [[nodiscard]] Result<const net::Authority*> authority();

  // Gives the job that the envelope holds, under the terms and the origin that `outside` has. Its
  // files stay until the changes that `then` makes are stored. `sender` is null for a job of this
  // site's. A bad seal's error has the field kSealField.
  using Opened = Result<std::shared_ptr<Submission>>;
  void open(const User& owner, const Submission& outside, const PeerRecord* sender,
            std::function<void(const Opened&)> then);

 private:
  [[nodiscard]] Result<void> lend_kit(const Call& call);
  [[nodiscard]] Result<Acquaintance> recipient(const std::string& name);
  [[nodiscard]] Result<std::string> voucher_for(const User& owner, const Origin& origin,
                                                const PeerRecord& sender) const;
  // Empty if the policy has none for it.
  [[nodiscard]] const std::string& pin_of(std::string_view site) const;

  Driver& driver_;
  Depot& depot_;
  std::string path_;
  std::string site_;
  std::optional<net::Authority> authority_;
  net::Crew opener_;  // One at a time, because that takes several times the job's size in memory.
};

}  // namespace sheaf::site
