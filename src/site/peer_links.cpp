#include "site/peer_links.h"

#include "base/json.h"
#include "base/log.h"
#include "model/taming.h"
#include "net/membership.h"

namespace sheaf::site {

PeerLinks::Line::Line(net::Loop& loop, NodeId id)
    : peer(id),
      questions(loop,
                [this](const Questions::Question& question) {
                  std::visit([this](const auto& it) { send(it); }, question);
                }),
      reasons(loop) {}

void PeerLinks::Line::send(const peer::Message& message) const { link->send(to_json(message)); }

std::string PeerLinks::membership_path(const std::string& authority) const {
  return home_.peers() + "/" + authority;
}

void PeerLinks::follow(const store::Registry& registry) {
  for (const auto& [id, member] : registry.members()) {
    const NodeId peer{id};
    if (member.kind != MemberKind::peer) continue;
    if (member.revoked) {
      if (const auto line = line_to(peer)) line->link->flush();
      drop(peer);
      diallers_.erase(peer);
    } else if (!member.authority.empty() && !lines_.contains(peer)) {
      troubles_.erase(peer);
      if (const auto started = start_dialling(member); !started)
        troubles_[peer] = started.error().message;
    }
  }
}

Result<void> PeerLinks::start_dialling(const store::MemberRecord& member) {
  const std::string path = membership_path(member.authority);
  const auto membership = SHEAF_TRY(net::Membership::recall(path));
  if (!membership) return fail(ErrorCode::not_found, path + ".json is missing; join it again");
  const NodeId peer{member.id};
  diallers_[peer] = std::make_unique<net::Dialler>(
      loop_, membership->site, std::string(peer::kPath), "site " + member.enrolment.name,
      net::Dialler::Handlers{.on_channel = std::bind_front(&PeerLinks::admit, this, peer)});
  return {};
}

void PeerLinks::admit(NodeId peer, net::Channel channel) {
  drop(peer);
  const auto line = std::make_shared<Line>(loop_, peer);
  const std::weak_ptr weak = line;
  const auto ask_for_call = [&loop = loop_, weak](const peer::CallBack& ask) {
    loop.post([weak, ask] {
      if (const auto own = weak.lock()) own->send(ask);
    });
  };
  const auto dialler = diallers_.find(peer);
  line->has_dialled = dialler != diallers_.end();
  line->harbour = line->has_dialled ? std::make_shared<Harbour>(dialler->second->site())
                                    : std::make_shared<Harbour>(ask_for_call);
  line->link = std::make_unique<net::Link>(
      loop_, std::move(channel),
      net::Link::Handlers{
          .on_message = [this, weak](std::string_view text) { hear(weak.lock(), text); },
          .on_close = [this, peer] { drop(peer); }});
  lines_[peer] = line;
  if (line->has_dialled) open(*line);
}

void PeerLinks::open(Line& line) {
  if (std::exchange(line.is_open, true)) return;
  hearers_.on_link();
  driver_.apply(core::PeerLinked{line.peer});
}

void PeerLinks::hear(const std::shared_ptr<Line>& line, std::string_view text) {
  open(*line);
  auto message = peer::message_in(text);
  if (!message) {
    log::warn("passing over a message from site {}: {}", name_of(line->peer),
              message.error().message);
    return;
  }
  tame(*message);
  if (std::holds_alternative<peer::Hello>(*message))
    log::info("linked to site {}", name_of(line->peer));
  // It sends one only when it has stored what it was told first.
  if (line->has_dialled && std::holds_alternative<peer::Summary>(*message))
    diallers_.at(line->peer)->heard();
  hearers_.on_message(line, *std::move(message));
}

bool PeerLinks::hang_up(NodeId peer) {
  const auto line = lines_.extract(peer);
  if (!line) return false;
  line.mapped()->questions.give_up(site_is_down(name_of(peer)));
  line.mapped()->reasons.give_up();
  if (line.mapped()->has_dialled) diallers_.at(peer)->lost();
  return true;
}

void PeerLinks::drop(NodeId peer) {
  if (!hang_up(peer)) return;
  log::info("site {} has left", name_of(peer));
  driver_.apply(core::PeerLeft{peer});
}

void PeerLinks::drop_all() {
  while (!lines_.empty()) hang_up(lines_.begin()->first);
}

std::shared_ptr<PeerLinks::Line> PeerLinks::line_to(NodeId peer) const {
  const auto found = lines_.find(peer);
  return found == lines_.end() || !found->second->is_open ? nullptr : found->second;
}

std::string PeerLinks::trouble_with(NodeId peer) const {
  if (troubles_.contains(peer)) return troubles_.at(peer);
  return diallers_.contains(peer) ? diallers_.at(peer)->trouble() : "";
}

std::string PeerLinks::name_of(NodeId peer) const {
  const auto& peers = driver_.state().grid.peers;
  return peers.contains(peer) ? peers.at(peer).name : std::to_string(raw(peer));
}

}  // namespace sheaf::site
