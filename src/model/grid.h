// grid.h: what a site remembers of its peers, and of the jobs that it exchanges with them.
//
// An attempt of ours that a peer runs is a *passage*. At that peer it is a *visitor*: a job of one
// task and one attempt, known by its *ticket*, which is the id of our attempt.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/execution.h"
#include "model/provision.h"
#include "model/request.h"

namespace sheaf {

// The time from now until a job's results are home.
struct Delivery {
  Duration stage_in{};
  Duration wait{};
  Duration run{};
  Duration stage_out{};

  [[nodiscard]] Duration total() const { return stage_in + wait + run + stage_out; }
  bool operator==(const Delivery&) const = default;
};
BOOST_DESCRIBE_STRUCT(Delivery, (), (stage_in, wait, run, stage_out))

// How many times as long as a site's estimate each part has tended to take.
struct Corrections {
  double stage_in = 1;
  double wait = 1;
  double run = 1;
  double stage_out = 1;
};
BOOST_DESCRIBE_STRUCT(Corrections, (), (stage_in, wait, run, stage_out))

// Zero until it has been measured.
struct LinkSpeed {
  std::int64_t to_bytes_per_s = 0;
  std::int64_t from_bytes_per_s = 0;
  Duration round_trip{};
};
BOOST_DESCRIBE_STRUCT(LinkSpeed, (), (to_bytes_per_s, from_bytes_per_s, round_trip))

struct Acquaintance {
  std::string name;
  std::string certificate;  // PEM.
  bool operator==(const Acquaintance&) const = default;
};
BOOST_DESCRIBE_STRUCT(Acquaintance, (), (name, certificate))

// What a site could run, whether or not its nodes are up.
struct Capability {
  std::int64_t nodes = 0;
  Resources largest;                 // The most of each that any one node has.
  std::vector<Score> best_scores;    // Likewise.
  bool is_gateway = false;           // It has no nodes, and passes jobs on.
  std::vector<Acquaintance> beyond;  // The sites to which it would.
  bool operator==(const Capability&) const = default;
};
BOOST_DESCRIBE_STRUCT(Capability, (), (nodes, largest, best_scores, is_gateway, beyond))

// Of the nodes that are up.
struct Load {
  Resources capacity;
  Resources free;
  std::int64_t waiting = 0;  // Tasks.
  bool operator==(const Load&) const = default;
};
BOOST_DESCRIBE_STRUCT(Load, (), (capacity, free, waiting))

// A site keeps one under the id 0 for its own corrections.
struct PeerRecord {
  NodeId id{};  // From the nodes' sequence, since it stands where a node would in our attempts.
  std::string name;
  std::string site_id;
  std::string certificate;
  Capability capability;
  LinkSpeed link;
  Corrections corrections;
  bool removed = false;
  std::string version;  // Of Sheaf, when it was last linked.
};
BOOST_DESCRIBE_STRUCT(PeerRecord, (),
                      (id, name, site_id, certificate, capability, link, corrections, removed,
                       version))

struct Passage {
  bool committed = false;  // From then on only the peer, or an administrator, can give it back.
  Instant expected_start{};
  bool pulled = false;  // The peer had asked for work.
};
BOOST_DESCRIBE_STRUCT(Passage, (), (committed, expected_start, pulled))

// Where and how a visitor was started.
struct Landing {
  std::string site;  // Empty for the site that says so.
  std::string engine;
  std::vector<std::string> nodes;
  std::optional<Seconds> time_limit;
  double pace = 1;
  Provision provision;
  bool operator==(const Landing&) const = default;
};
BOOST_DESCRIBE_STRUCT(Landing, (), (site, engine, nodes, time_limit, pace, provision))

// It lasts until the sender has stored the outcome.
struct VisitRecord {
  JobId job{};
  NodeId peer{};
  AttemptId ticket{};
  std::vector<std::string> route;       // The ids of the sites that it has come through.
  Duration run{};                       // As its home expects, at a pace of 1.
  std::int64_t results_bytes = 0;       // Likewise.
  Instant since{};                      // When it began to wait, wherever that was.
  std::optional<Instant> arrival_time;  // Of its inputs. It cannot start before.
  Duration stage_in{};
  bool recalled = false;
  bool stopped = false;  // By its sender,
  bool dropped = false;  // who wants no checkpoint of it.
  std::optional<Landing> landing;
  Instant start_time{};
  std::optional<Outcome> outcome;
  bool over = false;  // The store is to drop it.
};
BOOST_DESCRIBE_STRUCT(VisitRecord, (),
                      (job, peer, ticket, route, run, results_bytes, since, arrival_time, stage_in,
                       recalled, stopped, dropped, landing, start_time, outcome, over))

// Error::field of the refusal of a sealed job.
inline constexpr std::string_view kSealField = "seal";

struct Piece {
  Digest sha256;
  std::int64_t size_bytes = 0;
};
BOOST_DESCRIBE_STRUCT(Piece, (), (sha256, size_bytes))

// A task's inputs, in enough detail for a site to tell how much of them it lacks.
struct Cargo {
  std::int64_t bytes = 0;
  std::vector<Piece> largest;
};
BOOST_DESCRIBE_STRUCT(Cargo, (), (bytes, largest))

// What one site expects for a job.
struct SiteOffer {
  std::string site;
  std::optional<std::string> via;  // The gateway through which it is reached.
  std::optional<Delivery> delivery;
  std::optional<std::string> objection;  // Why it is out.
  std::int64_t missing_bytes = 0;        // Of the inputs.
  double pace = 1;
  std::vector<Duration> later_waits;  // Of an array's further tasks, as far as it would take them.
};
BOOST_DESCRIBE_STRUCT(SiteOffer, (),
                      (site, via, delivery, objection, missing_bytes, pace, later_waits))

}  // namespace sheaf
