#include "site/seals.h"

#include <fmt/core.h>

#include "base/size.h"
#include "base/text.h"
#include "core/wishes.h"
#include "files/bundle.h"
#include "formats/values.h"
#include "model/patterns.h"
#include "net/cms.h"

namespace sheaf::site {
namespace {

// Of the certificates, the signature and the wrapped keys.
constexpr std::int64_t kMostOverhead = kMiB;

Error as_bad_seal(Error error) {
  error.field = kSealField;
  return located("the sealed job is refused", std::move(error));
}

auto unpinned(const std::string& site) {
  return fail({ErrorCode::forbidden, fmt::format("site {} is known only through a gateway", site),
               fmt::format("an administrator can add a [[peer]] of that name, with the fingerprint "
                           "that `sheaf sites {0}` prints at {0}",
                           site)});
}

auto mismatched(const std::string& site) {
  return fail(
      ErrorCode::forbidden,
      fmt::format("site {} does not have the fingerprint that the policy gives it", site),
      fmt::format(
          "an administrator can compare its [[peer]] with what `sheaf sites {0}` prints at {0}",
          site));
}

struct Unsealing {
  Submission outside;
  std::string own_key;
  std::string signer;
  std::string voucher;

  Result<std::string> content(const files::Blobs& blobs) const {
    const Tree tree = SHEAF_TRY(blobs.tree(outside.program.envelope));
    if (tree.entries.size() != 1) return fail(as_bad_seal({.message = "it has no envelope"}));
    const Fd file = SHEAF_TRY(blobs.open(tree.entries.front().sha256));
    return read_all(file.get(), "its envelope", files::kLargestBundle + kMostOverhead)
        .and_then([&](const std::string& sealed) {
          return net::unseal(sealed, own_key, signer, voucher);
        })
        .map_error(as_bad_seal);
  }

  Result<Submission> dressed(Submission inside) const {
    // The rest of its terms are for its sites to adapt, and for its user to update.
    const Terms& terms = outside.terms;
    if (inside.terms.name != terms.name ||
        inside.terms.request.software != terms.request.software ||
        inside.terms.array !=
            (outside.program.origin ? outside.program.origin->array : terms.array)) {
      return invalid("its name, its array or its software has been changed since it was sealed");
    }
    inside.key = outside.key;
    inside.dry_run = false;
    inside.terms = outside.terms;
    inside.program.envelope = outside.program.envelope;
    inside.program.origin = outside.program.origin;
    if (const auto& origin = outside.program.origin; origin && !inside.rows.empty()) {
      const std::size_t row = origin->task - first_row_task(inside.program);
      if (row >= inside.rows.size()) return invalid("its sweep has no such task");
      inside.rows = {SweepRow(inside.rows[row])};
    }
    SHEAF_TRY(check(inside));
    return inside;
  }

  Seals::Opened run(Depot::Lease& lease) const {
    const auto admit = [&](std::int64_t bytes) { return lease.reserve(bytes); };
    const std::string bundle = SHEAF_TRY(content(lease.blobs()));
    Submission inside = SHEAF_TRY(files::unbundle(bundle, lease.blobs(), admit));
    return std::make_shared<Submission>(
        SHEAF_TRY(dressed(std::move(inside)).map_error(as_bad_seal)));
  }
};

}  // namespace

Route Seals::route() {
  return {"POST", "/v1/seal", {Role::user}, std::bind_front(&Seals::lend_kit, this)};
}

Result<const net::Authority*> Seals::authority() {
  if (!authority_) authority_ = SHEAF_TRY(net::Authority::open(path_, site_, wall_clock()));
  return &*authority_;
}

const std::string& Seals::pin_of(std::string_view site) const {
  return driver_.state().policy().for_peer(site).fingerprint;
}

Result<void> Seals::lend_kit(const Call& call) {
  const auto request = SHEAF_TRY(call.body<SealRequest>());
  SHEAF_TRY(net::fingerprint_of_key(request.public_key));
  const net::Authority& own = *SHEAF_TRY(authority());
  SealKit kit{.authority = own.certificate()};
  for (const std::string& name : core::spelled_out(driver_.state().policy(), request.names)) {
    auto found = recipient(name);
    // An organisation may have members that this site has no way to.
    if (!found && found.error().code == ErrorCode::not_found && !lists(request.names, name))
      continue;
    kit.recipients.push_back(SHEAF_TRY(std::move(found)));
  }
  if (kit.recipients.empty())
    return fail(ErrorCode::not_found, "this site knows none of those sites",
                "`sheaf sites` lists the ones that it does");
  const Instant now = wall_clock();
  kit.certificate = SHEAF_TRY(own.certify(
      request.public_key, net::signer_name(call.actor.user.name), now, now + std::chrono::days{1}));
  call.answer<SealKit>(std::move(kit));
  return {};
}

Result<Acquaintance> Seals::recipient(const std::string& name) {
  if (same_name(name, site_)) return Acquaintance{site_, SHEAF_TRY(authority())->certificate()};
  const auto& peers = driver_.state().grid.peers;
  const std::string& pin = pin_of(name);
  const auto checked = [&](Acquaintance site) -> Result<Acquaintance> {
    if (site.certificate.empty())
      return fail(ErrorCode::conflict, fmt::format("site {} has not been heard from yet", name),
                  "try again when `sheaf sites` shows that it is up");
    if (!pin.empty() && pin != net::fingerprint_of_certificate(site.certificate))
      return mismatched(name);
    return site;
  };
  for (const auto& [id, peer] : peers) {
    if (!same_name(peer.name, name)) continue;
    if (!peer.capability.is_gateway) return checked({peer.name, peer.certificate});
    return fail(ErrorCode::not_found, fmt::format("site {} has no nodes", name),
                "seal the job to the sites beyond it");
  }
  for (const auto& [id, peer] : peers) {
    if (const Acquaintance* site = find_named(peer.capability.beyond, name))
      return pin.empty() ? unpinned(name) : checked(*site);
  }
  return fail(ErrorCode::not_found, "this site knows no site or organisation " + in_quotes(name),
              "`sheaf sites` lists the sites");
}

// The fingerprint of the job's home.
Result<std::string> Seals::voucher_for(const User& owner, const Origin& origin,
                                       const PeerRecord& sender) const {
  const auto as_pinned = [this](const PeerRecord& site) -> Result<std::string> {
    std::string shown = net::fingerprint_of_certificate(site.certificate);
    if (!pin_of(site.name).empty() && pin_of(site.name) != shown) return mismatched(site.name);
    return shown;
  };
  // A gateway that says that the job is its own can sign only as itself.
  if (origin.site_id == sender.site_id) return as_pinned(sender);
  for (const auto& [id, peer] : driver_.state().grid.peers) {
    if (peer.site_id == origin.site_id) return as_pinned(peer);
  }
  // "ana@chemistry@gateway"
  std::string_view name = owner.name;
  for (const auto& [user, account] : driver_.state().policy().for_peer(sender.name).accounts) {
    if (account == owner.name && user.starts_with(origin.user + "@")) name = user;
  }
  const std::string home(name.starts_with(origin.user + "@")
                             ? cut(name.substr(origin.user.size() + 1), '@').first
                             : "");
  if (pin_of(home).empty()) return unpinned(home.empty() ? origin.site_id : home);
  return pin_of(home);
}

void Seals::open(const User& owner, const Submission& outside, const PeerRecord* sender,
                 std::function<void(const Opened&)> then) {
  const auto own = authority();
  if (!own) return then(fail(own.error()));
  const Origin origin = outside.program.origin.value_or(Origin{.user = owner.name});
  const auto voucher =
      sender != nullptr ? voucher_for(owner, origin, *sender) : (*own)->fingerprint();
  if (!voucher) {
    Error error = located("it cannot check the sealed job's signature", voucher.error());
    error.message += error.hint.empty() ? "" : "; there, " + error.hint;
    return then(fail(std::move(error)));
  }
  const auto lease = std::make_shared<Depot::Lease>(depot_, owner);
  opener_.run(
      "seals",
      [lease, work = Unsealing{outside, (*own)->pem(), origin.user, *voucher}] {
        return work.run(*lease);
      },
      [this, lease, then = std::move(then)](const Opened& opened) {
        then(opened);
        driver_.keep_until_stored(lease);
      });
}

}  // namespace sheaf::site
