// reservation_views.h: what the routes under /v1/reservations take and give.
#pragma once

#include "model/reservation.h"

namespace sheaf {

inline constexpr std::int64_t kMaxParts = 16;
inline constexpr std::int64_t kMaxRepeats = 400;

struct PartRequest {
  Terms terms;  // Its queue, account and request count. The time limit is its length.
  std::int64_t transfer_bytes = 0;  // From the part before it, if they go in turn.
};
BOOST_DESCRIBE_STRUCT(PartRequest, (), (terms, transfer_bytes))

// With no times at all, it is for as soon as possible.
struct ReservationRequest {
  std::string name;
  ReservationKind kind = ReservationKind::personal;
  std::vector<std::string> users;
  std::vector<PartRequest> parts;
  bool in_turn = false;
  std::vector<Instant> starts;  // A fixed start, and then those of any repeats.
  std::optional<Instant> begin;
  std::optional<Instant> deadline;  // For its end.
  bool in_place = false;            // Only where its user's in-place jobs can run.
  bool accept = true;               // Otherwise the offers are left for the user to choose from.
  bool force = false;               // Of maintenance: whatever else has the nodes.
};
BOOST_DESCRIBE_STRUCT(ReservationRequest, (),
                      (name, kind, users, parts, in_turn, starts, begin, deadline, in_place, accept,
                       force))

// Refuses what is malformed, contradicts itself, or lies in the past.
[[nodiscard]] Result<void> check(const ReservationRequest& request, Instant now);

struct ReservationView {
  std::string id;  // "7", or "7@physics" for a peer's.
  std::string name;
  std::string user;
  ReservationKind kind = ReservationKind::personal;
  std::vector<std::string> users;
  ReservationState state = ReservationState::confirmed;
  std::optional<std::string> message;
  bool in_turn = false;
  std::optional<Instant> start_time;
  std::optional<Instant> end_time;
  std::vector<SlotView> parts;
  // Until one is accepted: each site's, best first, or with several parts one for each.
  std::vector<SlotView> offers;
  std::optional<Instant> lapse_time;
  std::vector<SlotView> nearest;        // If it is refused: what could be had, for each part.
  std::vector<std::string> objections;  // Of the sites that have no slot for it.
  std::vector<TaskRef> jobs;            // That have not ended.
};
BOOST_DESCRIBE_STRUCT(ReservationView, (),
                      (id, name, user, kind, users, state, message, in_turn, start_time, end_time,
                       parts, offers, lapse_time, nearest, objections, jobs))

}  // namespace sheaf
