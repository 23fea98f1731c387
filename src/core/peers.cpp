#include "core/peers.h"

#include <fmt/core.h>

#include "base/overloaded.h"
#include "base/text.h"
#include "broker/delivery.h"
#include "core/muster.h"
#include "core/passages.h"
#include "core/reception.h"
#include "core/reservations.h"
#include "core/rounds.h"
#include "core/slices.h"
#include "core/slot_offers.h"
#include "core/slots.h"
#include "core/summaries.h"
#include "core/visits.h"

namespace sheaf::core {
namespace {

Peer* find_peer(SiteState& state, NodeId id) {
  const auto found = state.grid.peers.find(id);
  return found == state.grid.peers.end() ? nullptr : &found->second;
}

void sever(Turn& turn, NodeId id) {
  evict_visitors(turn, id);
  sever_reservations(turn, id);
  reconcile_passages(turn, id, {});
}

void hello_heard(Turn& turn, Peer& peer, const peer::Hello& hello) {
  // It has lost its store, so its tickets begin again.
  if (!peer.site_id.empty() && peer.site_id != hello.site_id) sever(turn, peer.id);
  if (peer.site_id != hello.site_id || peer.certificate != hello.certificate ||
      peer.version != hello.release) {
    peer.version = hello.release;
    peer.site_id = hello.site_id;
    peer.certificate = hello.certificate;
    turn.store(PeerRecord{peer});
  }
  peer.connected = true;
  reconcile_passages(turn, peer.id, hello.tickets);
  resume_reservations(turn, peer.id);
  resume_visits(turn, peer.id);
  resume_musters(turn, peer.id);
  resume_slices(turn.state, peer.id);
}

}  // namespace

void restore_peers(SiteState& state, const Snapshot& snapshot) {
  Grid& grid = state.grid;
  for (const PeerRecord& record : snapshot.peers) {
    (record.id == NodeId{} ? grid.own : grid.peers[record.id]) = record;
  }
  // A peer whose record was damaged still has our jobs.
  for (const AttemptRecord& attempt : snapshot.attempts) {
    if (attempt.passage) grid.peers[attempt.lead].id = attempt.lead;
  }
  for (const VisitRecord& visit : snapshot.visits) {
    grid.visits.emplace(visit.job, Visit{visit});
    grid.tickets.emplace(Ticket{visit.peer, visit.ticket}, visit.job);
  }
}

void set_grid(Turn& turn, const SetGrid& input) {
  Grid& grid = turn.state.grid;
  grid.id = input.id;
  grid.name = input.name;
  grid.certificate = input.certificate;
  for (const auto& [id, name] : input.peers) {
    Peer& peer = grid.peers[id];
    peer.id = id;
    if (std::exchange(peer.name, name) != name) turn.store(PeerRecord{peer});
  }
}

Result<Reply> remove_peer(Turn& turn, const RemovePeer& input) {
  Peer& peer = turn.state.grid.peers.at(input.peer);
  const std::int64_t tasks = turn.state.tasks_at(peer.id);
  if (tasks > 0 && !input.force) {
    return fail(ErrorCode::conflict,
                fmt::format("site {} has {} of this site's", peer.name, counted(tasks, "task")),
                "set `send = false` for it and wait; --force runs them again, perhaps while they "
                "still run there");
  }
  if (const auto owed = results_owed_to(turn.state.grid, peer.id); owed > 0 && !input.force) {
    return fail(
        ErrorCode::conflict,
        fmt::format("site {} has yet to get the results of {}", peer.name, counted(owed, "task")),
        "wait until it has; with --force it never does");
  }
  for (auto& [id, attempt] : turn.state.attempts) {
    if (attempt.passage && attempt.lead == peer.id)
      turn.tell(peer.id, link::Steer{id, {.stop = true}});
  }
  disown_visitors(turn, peer.id);
  peer_left(turn, peer.id);
  sever(turn, peer.id);
  peer.removed = true;
  turn.store(PeerRecord{peer});
  turn.state.grid.peers.erase(input.peer);
  close_rounds(turn);
  return Reply{.tasks = tasks};
}

void peer_linked(Turn& turn, NodeId id) {
  if (find_peer(turn.state, id) == nullptr) return;
  peer_left(turn, id);
  const Grid& grid = turn.state.grid;
  turn.send({id, peer::Message(peer::Hello{.site_id = grid.id,
                                           .certificate = grid.certificate,
                                           .tickets = tickets_of(grid, id),
                                           .release = SHEAF_VERSION})});
}

void peer_left(Turn& turn, NodeId id) {
  Peer* peer = find_peer(turn.state, id);
  if (peer == nullptr) return;
  peer->connected = peer->slow = false;
  peer->heard.reset();
  peer->restrained.clear();
  excuse_from_rounds(turn, *peer);
  suspend_reservations(turn, id);
  peer->told_welcome.reset();
  std::erase_if(turn.state.grid.holds, [id](const auto& entry) { return entry.first.first == id; });
}

void peer_said(Turn& turn, const PeerSaid& said) {
  Peer* peer = find_peer(turn.state, said.peer);
  if (peer == nullptr || peer->connected == std::holds_alternative<peer::Hello>(said.message))
    return;
  const NodeId id = said.peer;
  if (std::exchange(peer->slow, false)) turn.state.grid.stirred = true;
  std::visit(Overloaded{
                 [&](const peer::Hello& it) { hello_heard(turn, *peer, it); },
                 [&](const peer::Summary& it) { summary_heard(turn, *peer, it); },
                 [&](const peer::Ask& it) { ask_heard(turn, said, it); },
                 [&](const peer::Quote& it) { quote_heard(turn, *peer, it); },
                 [&](const peer::Offer& it) { offer_heard(turn, said, it); },
                 [&](const peer::Accept& it) { accept_heard(turn, id, it); },
                 [&](const peer::Decline& it) { decline_heard(turn, id, it); },
                 [&](const peer::Commit& it) { commit_heard(turn, id, it); },
                 [&](const peer::Recall& it) { recall_heard(turn, {id, it.attempt}); },
                 [&](const peer::Report& it) { report_heard(turn, id, it); },
                 [&](const link::Steer& it) { steer_heard(turn, id, it); },
                 [&](const link::Mustered& it) { muster_heard(turn, id, it); },
                 [&](const link::Go& it) { go_heard(turn, id, it); },
                 [&](const peer::Book& it) { book_heard(turn, said, it); },
                 [&](const peer::Settle& it) {
                   settle_slot(turn, {id, it.reservation, it.part}, it.keep);
                 },
                 [&](const peer::Kept& it) { kept_heard(turn, id, it); },
                 [&](const peer::Bulletins& it) { bulletins_heard(turn, id, it); },
                 [&](const peer::Spending& it) { spending_heard(turn, id, it); },
                 [&](const link::Stored& it) { stored_heard(turn, {id, it.attempt}); },
                 [&](const peer::Measured& it) {
                   broker::learn(peer->link, {it.link.from_bytes_per_s, it.link.to_bytes_per_s,
                                              it.link.round_trip});
                   turn.store(PeerRecord{*peer});
                 },
                 [](const auto& /*for_the_shell*/) {},
             },
             said.message);
}

void link_measured(Turn& turn, const LinkMeasured& input) {
  Peer* peer = find_peer(turn.state, input.peer);
  if (peer == nullptr) return;
  broker::learn(peer->link, input.link);
  turn.store(PeerRecord{*peer});
  turn.tell(input.peer, peer::Measured{input.link});
}

}  // namespace sheaf::core
