// errand.h: what a deputy does for a site with one account's rights: all that touches an attempt's
// folder in the spool, and the engine's commands that act on a job. Each may block, and is safe to
// repeat, except for a submit.
#pragma once

#include <functional>
#include <variant>

#include "engines/engine.h"
#include "net/channel.h"

namespace sheaf::engines {

// Makes the folder, unless it is there already. `done` says that it has.
struct Prepare {
  static constexpr std::string_view kType = "prepare";
  std::string folder;
  spool::Order order;
  // A portable attempt's blobs go here first, by a transfer. A job's tasks share them.
  std::string inputs;
  std::optional<TesService> service;
};
BOOST_DESCRIBE_STRUCT(Prepare, (), (folder, order, inputs, service))

struct Look {
  static constexpr std::string_view kType = "look";
  std::vector<std::string> folders;
  std::vector<std::int64_t> calls_read;  // In each, as for spool::read_frames.
};
BOOST_DESCRIBE_STRUCT(Look, (), (folders, calls_read))

struct Answer {
  static constexpr std::string_view kType = "answer";
  std::string folder;
  std::vector<Frame> frames;
};
BOOST_DESCRIBE_STRUCT(Answer, (), (folder, frames))

// See tes_steward.h.
struct Follow {
  static constexpr std::string_view kType = "follow";
  std::string folder;
  TesService service;
  Seconds timeout{};
  Handle task;
  bool has_ended = false;
};
BOOST_DESCRIBE_STRUCT(Follow, (), (folder, service, timeout, task, has_ended))

// `done` says that no keeper has the attempt, and that none ever will.
struct Claim {
  static constexpr std::string_view kType = "claim";
  std::string folder;
  bool was_submitted = false;  // Then a folder that is missing proves nothing.
  std::optional<Follow> task;  // In a TES service, which heeds no claim.
};
BOOST_DESCRIBE_STRUCT(Claim, (), (folder, was_submitted, task))

struct Steer {
  static constexpr std::string_view kType = "steer";
  std::string folder;
  spool::Steering steering;
};
BOOST_DESCRIBE_STRUCT(Steer, (), (folder, steering))

// Sends a portable attempt's results, by a transfer.
struct Collect {
  static constexpr std::string_view kType = "collect";
  std::string folder;
  Digest results;
  bool only_small = false;
};
BOOST_DESCRIBE_STRUCT(Collect, (), (folder, results, only_small))

struct Discard {
  static constexpr std::string_view kType = "discard";
  std::vector<std::string> folders;
};
BOOST_DESCRIBE_STRUCT(Discard, (), (folders))

enum class Verb : std::uint8_t { submit, cancel, suspend, resume, reserve, release };
BOOST_DESCRIBE_ENUM(Verb, submit, cancel, suspend, resume, reserve, release)

struct Command {
  static constexpr std::string_view kType = "command";
  EngineKind kind = EngineKind::slurm;
  Seconds timeout{};
  Verb verb = Verb::submit;
  Handle job;
  Ticket ticket;
  std::optional<Instant> start_by;  // If the engine estimates a later start, nothing is submitted.
  Reservation reservation;
  TesService service;
};
BOOST_DESCRIBE_STRUCT(Command, (),
                      (kind, timeout, verb, job, ticket, start_by, reservation, service))

using Errand = std::variant<Prepare, Look, Answer, Follow, Claim, Steer, Collect, Discard, Command>;

struct Sighting {
  bool is_there = false;  // The folder.
  spool::Claimant claimant = spool::Claimant::nobody;
  std::optional<spool::Report> report;
  std::string last_words;  // From its log, unless all has gone well.
  std::vector<Frame> calls;
  std::int64_t calls_read = 0;
};
BOOST_DESCRIBE_STRUCT(Sighting, (), (is_there, claimant, report, last_words, calls, calls_read))

struct Reply {
  bool done = false;
  std::vector<std::optional<Sighting>> sightings;  // Empty for a folder that cannot be read now.
  Duration cost{};                                 // Of the look.
  std::string id;                                  // Of a reservation, or a job that was submitted,
  std::optional<Instant> estimate;                 // or the start that kept it from that.
};
BOOST_DESCRIBE_STRUCT(Reply, (), (done, sightings, cost, id, estimate))

// `dial` gives a connection on which the site takes its part in a transfer.
[[nodiscard]] Result<Reply> carry_out(const Errand& errand,
                                      const std::function<Result<net::Channel>()>& dial);

}  // namespace sheaf::engines
