// peer_link.h: what two sites say to each other, as one JSON object a line.
//
// Either may be the home of one job and the host of another.
//
//   home                           host
//   Ask      what would you offer?   Quote
//   Offer    a ticket                Accept: room is held for a moment; or Decline
//   Commit   once that is stored     Report: at every step, up to the outcome
//   Stored
//   Book     a slot from this time?  Kept: one is held for a moment, or why not
//   Settle   keep it, or let it go   Kept: at every change, up to its end
//
// A hold ends with its link, and a ticket is offered only once. So a ticket that a Hello does not
// list can never start there, and a Commit that finds no hold is refused for good. Times are spans,
// so the sites' clocks need not agree, except for a reservation.
#pragma once

#include <variant>

#include "model/allocation.h"
#include "model/link.h"
#include "model/reservation.h"

namespace sheaf::peer {

inline constexpr int kVersion = 1;
inline constexpr std::string_view kPath = "/v1/peer/link";
inline constexpr std::string_view kChannelPath = "/v1/peer/channel";

struct Hello {
  static constexpr std::string_view kType = "hello";
  int version = kVersion;
  std::string site_id;
  std::string certificate;
  std::vector<AttemptId> tickets;  // Of the hearer's jobs that the speaker has.
  std::string release;             // Of Sheaf.
};
BOOST_DESCRIBE_STRUCT(Hello, (), (version, site_id, certificate, tickets, release))

struct Summary {
  static constexpr std::string_view kType = "summary";
  std::optional<Capability> capability;  // Left out while it stays the same.
  Load load;
  std::optional<Duration> wait;  // For one CPU.
  bool welcomes = false;         // It takes some of the hearer's jobs.
  bool pulls = false;            // It has more idle room than before, and asks for waiting jobs.
  std::vector<PoolLoad> pools;
};
BOOST_DESCRIBE_STRUCT(Summary, (), (capability, load, wait, welcomes, pulls, pools))

// One task, as another site needs to know it.
struct Card {
  std::string user;
  Terms terms;
  std::vector<std::string> route;  // The ids of the sites that it has come through, home first.
  Duration run{};                  // As its home expects, at a pace of 1.
  std::int64_t results_bytes = 0;  // Likewise.
  Duration waited{};
};
BOOST_DESCRIBE_STRUCT(Card, (), (user, terms, route, run, results_bytes, waited))

struct Ask {
  static constexpr std::string_view kType = "ask";
  std::uint64_t question = 0;
  Card card;
  std::int64_t tasks = 1;
  std::optional<AttemptId> ticket;  // If the hearer has the task already.
  Duration patience{};
  Cargo cargo;
  std::optional<TaskRef> cargo_of;  // Not sent: tells the sender's shell what to fill in.
};
BOOST_DESCRIBE_STRUCT(Ask, (), (question, card, tasks, ticket, patience, cargo))

// The offers leave out the way between the two sites, which the asker knows best.
struct Quote {
  static constexpr std::string_view kType = "quote";
  std::uint64_t question = 0;
  std::int64_t missing_bytes = 0;
  std::vector<SiteOffer> offers;  // Its own, with no name; or a gateway's, of the sites beyond it.
};
BOOST_DESCRIBE_STRUCT(Quote, (), (question, missing_bytes, offers))

struct Offer {
  static constexpr std::string_view kType = "offer";
  AttemptId ticket{};
  Card card;
  std::optional<Duration> longest_wait;  // Past this, the job has a better place.
};
BOOST_DESCRIBE_STRUCT(Offer, (), (ticket, card, longest_wait))

struct Accept {
  static constexpr std::string_view kType = "accept";
  AttemptId ticket{};
};
BOOST_DESCRIBE_STRUCT(Accept, (), (ticket))

struct Decline {
  static constexpr std::string_view kType = "decline";
  AttemptId ticket{};
  std::string why;
};
BOOST_DESCRIBE_STRUCT(Decline, (), (ticket, why))

// The sender's shell adds all but the ticket.
struct Commit {
  static constexpr std::string_view kType = "commit";
  AttemptId ticket{};
  Program program;
  std::optional<Payload> payload;  // Left out when it is that of the link's previous Commit.
  std::vector<SweepRow> rows;
};
BOOST_DESCRIBE_STRUCT(Commit, (), (ticket, program, payload, rows))

// Asks for a task back, unless it has started.
struct Recall {
  static constexpr std::string_view kType = "recall";
  AttemptId attempt{};
};
BOOST_DESCRIBE_STRUCT(Recall, (), (attempt))

// All that has become of a visitor, so that only the latest counts. Its results go ahead of it.
struct Report {
  static constexpr std::string_view kType = "report";
  AttemptId ticket{};
  std::optional<JobId> job;  // Its id at the host.
  State state = State::pending;
  std::optional<Landing> landing;  // Once it has started.
  Duration stage_in{};
  Duration since_start{};
  std::optional<Outcome> outcome;
  Duration since_end{};
};
BOOST_DESCRIBE_STRUCT(Report, (),
                      (ticket, job, state, landing, stage_in, since_start, outcome, since_end))

// Why a visitor waits. It is asked for only when a user asks, so that waiting costs no messages.
struct AskWhy {
  static constexpr std::string_view kType = "ask_why";
  AttemptId ticket{};
};
BOOST_DESCRIBE_STRUCT(AskWhy, (), (ticket))

struct Why {
  static constexpr std::string_view kType = "why";
  AttemptId ticket{};
  std::optional<std::string> message;  // Empty if it does not wait there.
};
BOOST_DESCRIBE_STRUCT(Why, (), (ticket, message))

// What a further connection between two sites is for. The host asks, and the other serves.
enum class Errand : std::uint8_t { inputs, results, snapshot, probe };
BOOST_DESCRIBE_ENUM(Errand, inputs, results, snapshot, probe)

// Asks the site that has dialled for such a connection.
struct CallBack {
  static constexpr std::string_view kType = "call_back";
  std::uint64_t call = 0;
  Errand errand = Errand::inputs;
  AttemptId ticket{};
};
BOOST_DESCRIBE_STRUCT(CallBack, (), (call, errand, ticket))

// As the speaker sees the link. Zero for what was not measured.
struct Measured {
  static constexpr std::string_view kType = "measured";
  LinkSpeed link;
};
BOOST_DESCRIBE_STRUCT(Measured, (), (link))

struct Book {
  static constexpr std::string_view kType = "book";
  std::uint64_t question = 0;
  ReservationId reservation{};
  int part = 0;
  Card card;
  Instant time{};  // On the speaker's clock.
  Instant start{};
  std::optional<Instant> latest;  // If a later start would not do.
};
BOOST_DESCRIBE_STRUCT(Book, (), (question, reservation, part, card, time, start, latest))

struct Settle {
  static constexpr std::string_view kType = "settle";
  ReservationId reservation{};
  int part = 0;
  bool keep = false;
};
BOOST_DESCRIBE_STRUCT(Settle, (), (reservation, part, keep))

// All that has become of a slot, so that only the latest counts.
struct Kept {
  static constexpr std::string_view kType = "kept";
  ReservationId reservation{};
  int part = 0;
  SlotPhase phase = SlotPhase::over;
  SlotView grant;
  std::string why;  // It is over, or there is none.
  ReservationState ending = ReservationState::ended;
  std::uint64_t question = 0;  // If it answers a Book, as the last two do.
  Seconds hold{};
  std::optional<Instant> earlier;  // A start before the one that was asked for.
};
BOOST_DESCRIBE_STRUCT(Kept, (),
                      (reservation, part, phase, grant, why, ending, question, hold, earlier))

// All of the speaker's projects that concern the hearer, so that only the latest counts.
struct Bulletins {
  static constexpr std::string_view kType = "bulletins";
  std::vector<Bulletin> projects;
};
BOOST_DESCRIBE_STRUCT(Bulletins, (), (projects))

// To a project's home.
struct Spending {
  static constexpr std::string_view kType = "spending";
  std::string project;
  Instant epoch{};
  Slice slice;
  bool operator==(const Spending&) const = default;
};
BOOST_DESCRIBE_STRUCT(Spending, (), (project, epoch, slice))

using Message = std::variant<Hello, Summary, Ask, Quote, Offer, Accept, Decline, Commit, Recall,
                             Report, link::Steer, link::Stored, CallBack, Measured, link::AskLog,
                             link::LogPiece, link::AskResults, link::ResultsSoFar, link::AskUsage,
                             link::UsageReport, link::Mustered, link::Go, link::Relay, Book, Settle,
                             Kept, Bulletins, Spending, AskWhy, Why>;

// An end that cannot be read, as for a reason that only a later version knows, comes as a lost
// attempt. Passed over, it would leave its job running for ever.
[[nodiscard]] Result<Message> message_in(std::string_view line);

}  // namespace sheaf::peer
