#include "site/peerage.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/log.h"
#include "base/text.h"
#include "core/grid_views.h"
#include "formats/token.h"
#include "net/membership.h"
#include "net/tunnel.h"
#include "site/naming.h"

namespace sheaf::site {
namespace {

// Gives the other site's name. One that still knows this site only needs its new address noted.
Result<std::string> apply_to(const std::string& path, const net::Endpoint& site,
                             const Application& application) {
  SHEAF_TRY(make_folder(std::filesystem::path(path).parent_path(), 0700));
  if (auto earlier = net::Membership::recall(path).value_or(std::nullopt)) {
    earlier->site.addresses = site.addresses;
    earlier->site.ssh = site.ssh;
    if (earlier->renew()) return earlier->identity.site;
  }
  return SHEAF_TRY(net::Membership::join(path, site, application)).identity.site;
}

auto no_such_site(std::string_view name) {
  return fail(ErrorCode::not_found, "this site has no peer " + in_quotes(name),
              "`sheaf sites` lists them");
}

}  // namespace

std::vector<Route> Peerage::routes() {
  return {{"GET",
           "/v1/sites",
           {Role::user},
           [this](const Call& call) {
             call.answer<std::vector<PeerView>>(views());
             return Result<void>();
           }},
          {"GET",
           "/v1/sites/{name}",
           {Role::user},
           [this](const Call& call) {
             call.answer(view_of(call.word));
             return Result<void>();
           }},
          {"POST", "/v1/sites", {Role::administrator}, std::bind_front(&Peerage::join, this)},
          {"POST",
           "/v1/sites/{name}/remove",
           {Role::administrator},
           std::bind_front(&Peerage::remove, this)},
          {"GET", std::string(peer::kPath), {Role::peer}, std::bind_front(&Peerage::admit, this)}};
}

Result<void> Peerage::start() {
  SHEAF_TRY(tell_core());
  links_.follow(gate_.registry());
  return {};
}

Result<void> Peerage::tell_core() {
  core::SetGrid grid{.id = driver_.site_id(), .name = settings_.name};
  for (const auto& [id, member] : gate_.registry().members()) {
    if (member.kind == MemberKind::peer && !member.revoked)
      grid.peers.emplace_back(NodeId{id}, member.enrolment.name);
  }
  if (!grid.peers.empty()) grid.certificate = SHEAF_TRY(seals_.authority())->certificate();
  driver_.apply(grid);
  return {};
}

Result<void> Peerage::admit(const Call& call) {
  SHEAF_TRY(call.check_upgrade());
  const NodeId peer = call.node.value_or(NodeId{});
  call.exchange->patience = settings_.node_silence;
  call.exchange->upgrade(std::bind_front(&PeerLinks::admit, &links_, peer));
  return {};
}

const store::MemberRecord* Peerage::inviter_with(const std::string& authority) {
  for (const auto& [id, member] : gate_.registry().members()) {
    if (member.authority == authority && !member.revoked) return &member;
  }
  return nullptr;
}

Result<void> Peerage::join(const Call& call) {
  const auto peering = SHEAF_TRY(call.body<Peering>());
  const Token token = SHEAF_TRY(Token::parse(peering.token));
  if (token.kind != MemberKind::peer)
    return invalid("that token is not a peer's",
                   "`sheaf invite peer` at the other site prints one");
  if (!peering.ssh.empty()) SHEAF_TRY(net::check_ssh_host(peering.ssh));
  if (token.authority == SHEAF_TRY(seals_.authority())->fingerprint()) {
    return fail(ErrorCode::conflict, "the token is this site's own", "use it at the other site");
  }
  if (joiner_.is_busy())
    return fail(ErrorCode::conflict, "this site is joining another just now",
                "try again in a moment");
  const bool is_known = inviter_with(token.authority) != nullptr;
  for (const auto& [id, peer] : driver_.state().grid.peers) {
    if (is_known || net::fingerprint_of_certificate(peer.certificate) != token.authority) continue;
    return fail(ErrorCode::conflict,
                fmt::format("site {} is a peer already, and one link serves both ways", peer.name),
                fmt::format("to dial it from here, run `sheaf sites remove {}` first", peer.name));
  }
  if (!is_known && !peering.peer_name.empty())
    SHEAF_TRY(peer_name(gate_.registry(), driver_.state(), {peering.peer_name}));

  joiner_.run(
      std::bind_front(
          apply_to, links_.membership_path(token.authority),
          net::Endpoint{
              .addresses = token.addresses, .ssh = peering.ssh, .authority = token.authority},
          Application{.secret = token.secret, .name = peering.name, .usual_name = settings_.name}),
      [this, call, peering, authority = token.authority](const Result<std::string>& its_name) {
        const Result<PeerView> peer =
            its_name.and_then(std::bind_front(&Peerage::adopt, this, peering, authority));
        if (peer) call.audit("peer.join", peer->name);
        call.answer(peer);
      });
  return {};
}

// If this fails, the membership stays, so the same token may be given again.
Result<PeerView> Peerage::adopt(const Peering& peering, const std::string& authority,
                                const std::string& its_name) {
  if (inviter_with(authority) == nullptr) {
    store::MemberRecord member{.id = next_member_id(gate_.registry(), driver_.state()),
                               .kind = MemberKind::peer,
                               .authority = authority};
    member.enrolment.name = SHEAF_TRY(peer_name(gate_.registry(), driver_.state(),
                                                {.given = peering.peer_name, .usual = its_name}));
    SHEAF_TRY(gate_.registry().save({.members = {member}}));
    log::info("joined site {} as its peer", member.enrolment.name);
  }
  SHEAF_TRY(start());
  return view_of(inviter_with(authority)->enrolment.name);
}

Result<void> Peerage::remove(const Call& call) {
  const auto removal = SHEAF_TRY(call.body<PeerRemoval>());
  SHEAF_TRY(tell_core());  // One that has used its token may never have dialled.
  const auto& peers = driver_.state().grid.peers;
  const auto found = std::ranges::find_if(
      peers, [&](const auto& entry) { return same_name(entry.second.name, call.word); });
  if (found == peers.end() && same_name(call.word, settings_.name))
    return invalid(in_quotes(call.word) + " is this site", "name the peer to remove");
  if (found == peers.end()) return no_such_site(call.word);
  const NodeId peer = found->first;
  const PeerView last = SHEAF_TRY(view_of(call.word));
  SHEAF_TRY(driver_.apply(core::RemovePeer{peer, removal.force}));
  call.audit("peer.remove", last.name, removal.force ? "by force" : "");
  // Only then, so that it has been told to stop what it runs.
  driver_.when_stored([this, call, peer, last](Result<void> done) {
    if (const auto line = links_.line_to(peer)) line->link->flush();
    done = done.and_then([&] { return gate_.revoke(peer); });
    links_.follow(gate_.registry());
    call.answer(done.map([&] { return PeerView(last); }));
  });
  return {};
}

std::vector<PeerView> Peerage::views() {
  const core::Grid& grid = driver_.state().grid;
  std::vector<PeerView> all = core::peer_views(driver_.state(), wall_clock());
  for (const auto& [id, peer] : grid.peers) {
    PeerView& view = *std::ranges::find(all.begin() + 1, all.end(), peer.name, &PeerView::name);
    if (!peer.certificate.empty())
      view.fingerprint = net::fingerprint_of_certificate(peer.certificate);
    if (!peer.version.empty()) view.version = peer.version;
    if (view.state != PeerState::down) continue;
    if (std::string trouble = links_.trouble_with(id); !trouble.empty())
      view.message = std::move(trouble);
  }
  all.front().version = SHEAF_VERSION;
  if (!grid.certificate.empty())
    all.front().fingerprint = net::fingerprint_of_certificate(grid.certificate);
  return all;
}

Result<PeerView> Peerage::view_of(std::string_view name) {
  const std::vector<PeerView> all = views();
  const PeerView* found = find_named(all, name);
  if (found == nullptr) return no_such_site(name);
  PeerView view = *found;
  // Its fingerprint may be wanted before it has any peer.
  if (view.state == PeerState::home)
    view.fingerprint = SHEAF_TRY(seals_.authority())->fingerprint();
  return view;
}

}  // namespace sheaf::site
