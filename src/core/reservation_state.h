// reservation_state.h: what the core knows of its own users' reservations. The slots that it keeps,
// for them or for peers, are on the Board.
#pragma once

#include <list>
#include <map>
#include <set>

#include "model/peer_link.h"
#include "model/reservation_views.h"

namespace sheaf::core {

// A reservation that is being negotiated. It is never stored.
struct Talk {
  enum class Stage : std::uint8_t { asking, offered, confirming };
  Stage stage = Stage::asking;
  ReservationRequest request;
  ReservationRecord record;  // Its parts are filled in as they are settled.
  Instant began{};
  Instant deadline{};  // Of this stage.
  Instant floor{};     // No part starts before it.
  std::optional<Instant> fixed;

  std::vector<int> order;  // In which the parts are asked for.
  std::size_t settled = 0;
  std::set<int> have_led;  // The parts that have been asked for first, from this floor.
  int rounds = 0;
  int tries = 0;

  std::uint64_t question = 0;
  std::set<std::pair<NodeId, int>> awaited;  // A site and a part, as are the next.
  std::set<std::pair<NodeId, int>> asked;    // And not told to let go since.
  std::set<NodeId> silent;
  std::vector<PartRecord> bids;  // For the part in question. Then the offers, if there is one part.
  std::optional<SlotView> earlier;  // The latest that could be had before the time asked for.
  Instant lapse = Instant::max();
  std::vector<std::string> objections;
  std::string setback;                                   // Why the last try was not confirmed.
  std::vector<std::pair<NodeId, std::string>> refusers;  // Engines, with their sites.
};

struct Reservations {
  std::map<ReservationId, ReservationRecord> live;
  std::map<ReservationId, Talk> talks;
  std::uint64_t questions = 0;
  // This site answers itself as it would a peer, but not before it has finished asking.
  std::list<peer::Kept> mail;
  std::set<std::pair<JobId, NodeId>> rehearsed;
};

}  // namespace sheaf::core
