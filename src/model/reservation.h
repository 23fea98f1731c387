// reservation.h: what a site remembers of advance reservations.
//
// A *reservation* belongs to its user's home site, and has one part or several. For each part some
// site, perhaps the same one, keeps a *slot*: amounts on certain nodes, for a certain time.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/submission.h"
#include "model/user.h"

namespace sheaf {

// Only administrators make the last two, and only at their own site. Those are not charged.
enum class ReservationKind : std::uint8_t { personal, shared, maintenance };
BOOST_DESCRIBE_ENUM(ReservationKind, personal, shared, maintenance)

enum class SlotPhase : std::uint8_t {
  held,     // On offer, and only in memory.
  placing,  // An engine is being asked for it.
  kept,
  leaving,  // An engine has yet to let go of it.
  over,
};
BOOST_DESCRIBE_ENUM(SlotPhase, held, placing, kept, leaving, over)

// Half-open.
struct Span {
  Instant start{};
  Instant end{};
};

struct SlotRecord {
  SlotKey key;
  SlotPhase phase = SlotPhase::held;
  ReservationKind kind = ReservationKind::personal;
  User user;
  Terms terms;                   // As of a job that would fill it. Its time limit is the length.
  std::vector<Instant> starts;   // Each time that it is still to come, in order.
  std::vector<Allotment> nodes;  // In an engine they only stand for those that the engine picks.
  int gpu_permille = kWholeGpu;
  double used_cpu_s = 0;  // By attempts that have ended, since it last began.
  std::string engine;
  bool names_nodes = false;  // The engine may not pick others.
  AttemptId ticket{};        // Names it in the engine. From the attempts' sequence.
  std::string engine_id;

  [[nodiscard]] Seconds length() const { return terms.request.time.value_or(Seconds{}); }
  // The present one, or else the next.
  [[nodiscard]] std::optional<Span> span_at(Instant now) const {
    for (const Instant start : starts) {
      if (now < start + length()) return Span{start, start + length()};
    }
    return std::nullopt;
  }
};
BOOST_DESCRIBE_STRUCT(SlotRecord, (),
                      (key, phase, kind, user, terms, starts, nodes, gpu_permille, used_cpu_s,
                       engine, names_nodes, ticket, engine_id))

// A slot as its reservation's home and user see it.
struct SlotView {
  int part = 1;  // From 1.
  std::string site;
  Instant start_time{};  // If it repeats, of the present or next time.
  Instant end_time{};
  std::int64_t times = 1;  // That it is still to come.
  std::vector<std::string> nodes;
  std::optional<std::string> engine;
  std::optional<std::string> engine_reservation;
  std::string queue;
  Request request;  // Only portable jobs can use it if this says `portable`.
  Resources each;   // On the smallest of its nodes.
  std::optional<std::string> trouble;
};
BOOST_DESCRIBE_STRUCT(SlotView, (),
                      (part, site, start_time, end_time, times, nodes, engine, engine_reservation,
                       queue, request, each, trouble))

enum class ReservationState : std::uint8_t {
  offered,
  confirmed,
  active,
  ended,
  released,  // For lack of use.
  cancelled,
  refused,
};
BOOST_DESCRIBE_ENUM(ReservationState, offered, confirmed, active, ended, released, cancelled,
                    refused)

[[nodiscard]] constexpr bool has_ended(ReservationState state) {
  return state >= ReservationState::ended;
}

struct PartRecord {
  NodeId host{};  // The peer that keeps its slot, or 0 for this site.
  SlotView grant;
  bool over = false;
  JobId latest_job{};  // Or its Company::id, if the parts go together.
};
BOOST_DESCRIBE_STRUCT(PartRecord, (), (host, grant, over, latest_job))

// Stored only once every part is confirmed, so talks that a crash cuts short have failed.
struct ReservationRecord {
  ReservationId id{};
  std::string name;
  User user;
  ReservationKind kind = ReservationKind::personal;
  std::vector<std::string> users;  // Of a shared one: names, groups, "@unixgroup" or "*".
  bool in_turn = false;            // Otherwise its parts begin together.
  std::vector<PartRecord> parts;
  ReservationState state = ReservationState::confirmed;  // Never `active`, which the time tells.
  std::string message;
};
BOOST_DESCRIBE_STRUCT(ReservationRecord, (),
                      (id, name, user, kind, users, in_turn, parts, state, message))

}  // namespace sheaf
