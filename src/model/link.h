// link.h: what a site and an agent say to each other, as one JSON object a line.
//
// A link may break at any moment, and no message is acknowledged by itself. Instead each link opens
// with a Hello that lists what the node holds, and the site answers with whatever is still owed.
// Every message is safe to repeat, and one of an unknown type is passed over.
#pragma once

#include <boost/describe.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/ids.h"
#include "base/size.h"
#include "model/execution.h"
#include "model/frame.h"
#include "model/lending.h"
#include "model/named_value.h"
#include "model/node.h"
#include "model/records.h"
#include "model/request.h"

namespace sheaf::link {

inline constexpr int kVersion = 1;
inline constexpr std::string_view kPath = "/v1/link";

struct Hello {
  static constexpr std::string_view kType = "hello";
  int version = kVersion;
  NodeSpec spec;
  Health health;
  // Stays the same for as long as the node is sure to remember all that it started. While it does,
  // an attempt missing from the list never began; after a change, it may have.
  std::string incarnation;
  std::vector<AttemptId> attempts;   // Running, or ended and not yet stored by the site.
  std::optional<Seconds> time_left;  // Of a pilot.
  Lending lending;
};
BOOST_DESCRIBE_STRUCT(Hello, (), (version, spec, health, incarnation, attempts, time_left, lending))

struct HealthReport {
  static constexpr std::string_view kType = "health";
  Health health;
};
BOOST_DESCRIBE_STRUCT(HealthReport, (), (health))

struct ReadingsReport {
  static constexpr std::string_view kType = "readings";
  Readings readings;
};
BOOST_DESCRIBE_STRUCT(ReadingsReport, (), (readings))

// A portable attempt has its files, or one that musters its roster, and its program has started.
// Repeated after each Hello.
struct Began {
  static constexpr std::string_view kType = "began";
  AttemptId attempt{};
};
BOOST_DESCRIBE_STRUCT(Began, (), (attempt))

struct Ended {
  static constexpr std::string_view kType = "ended";
  AttemptId attempt{};
  Outcome outcome;
};
BOOST_DESCRIBE_STRUCT(Ended, (), (attempt, outcome))

struct UsageReport {
  static constexpr std::string_view kType = "usage";
  AttemptId attempt{};
  Usage usage;
};
BOOST_DESCRIBE_STRUCT(UsageReport, (), (attempt, usage))

// Answers AskLog. It has no bytes if the file has not been made yet.
struct LogPiece {
  static constexpr std::string_view kType = "log";
  std::uint64_t question = 0;
  std::string bytes;
  std::int64_t size_bytes = 0;  // Of the whole file.
  std::optional<Error> error;
};
BOOST_DESCRIBE_STRUCT(LogPiece, (), (question, bytes, size_bytes, error))

// Answers AskResults, once the site has the tree.
struct ResultsSoFar {
  static constexpr std::string_view kType = "results";
  std::uint64_t question = 0;
  Digest results;
  std::optional<Error> error;
};
BOOST_DESCRIBE_STRUCT(ResultsSoFar, (), (question, results, error))

// The attempt is ready to begin here. Repeated after each Hello.
struct Mustered {
  static constexpr std::string_view kType = "mustered";
  AttemptId attempt{};
  Roster contacts;  // A node has one; a peer gives those of all its nodes.
};
BOOST_DESCRIBE_STRUCT(Mustered, (), (attempt, contacts))

// Goes either way, and is never stored.
struct Relay {
  static constexpr std::string_view kType = "relay";
  AttemptId attempt{};
  Frame frame;
  bool to_keeper = false;
};
BOOST_DESCRIBE_STRUCT(Relay, (), (attempt, frame, to_keeper))

// What the owner's policy comes to now. The expressions take the place of the NodeSpec's.
struct Offering {
  static constexpr std::string_view kType = "offering";
  Lending lending;
  std::string requirements;
  std::string rank;
  bool operator==(const Offering&) const = default;
};
BOOST_DESCRIBE_STRUCT(Offering, (), (lending, requirements, rank))

// The owner of one of its nodes holds it still. Repeated after each Hello.
struct Frozen {
  static constexpr std::string_view kType = "frozen";
  AttemptId attempt{};
  std::string why;  // Empty once it goes on.
};
BOOST_DESCRIBE_STRUCT(Frozen, (), (attempt, why))

using ToSite = std::variant<Hello, HealthReport, ReadingsReport, Began, Ended, UsageReport,
                            LogPiece, ResultsSoFar, Mustered, Relay, Offering, Frozen>;

struct Welcome {
  static constexpr std::string_view kType = "welcome";
  int version = kVersion;
};
BOOST_DESCRIBE_STRUCT(Welcome, (), (version))

struct Launch {
  static constexpr std::string_view kType = "launch";
  AttemptId attempt{};
  JobId job{};
  User user;
  std::optional<Payload> payload;  // Left out when it is that of the link's previous Launch.
  Invocation invocation;
  Limits limits;
  Orders orders;
  std::vector<std::string> gpu_ids;
  bool for_owner = false;      // The user is the node's owner, so it may run unconfined.
  std::vector<NamedValue> ad;  // The job's, for a node whose owner has a policy.
  std::optional<CpuShare> min_cpu_share;
};
BOOST_DESCRIBE_STRUCT(Launch, (),
                      (attempt, job, user, payload, invocation, limits, orders, gpu_ids, for_owner,
                       ad, min_cpu_share))

struct Steer {
  static constexpr std::string_view kType = "steer";
  AttemptId attempt{};
  Orders orders;
};
BOOST_DESCRIBE_STRUCT(Steer, (), (attempt, orders))

// The outcome is on the site's disk, so the node may forget the attempt.
struct Stored {
  static constexpr std::string_view kType = "stored";
  AttemptId attempt{};
};
BOOST_DESCRIBE_STRUCT(Stored, (), (attempt))

struct AskUsage {
  static constexpr std::string_view kType = "ask_usage";
  AttemptId attempt{};
};
BOOST_DESCRIBE_STRUCT(AskUsage, (), (attempt))

inline constexpr std::int64_t kLargestLogPiece = 256 * kKiB;

// Asks for a portable attempt's output from `offset` on.
struct AskLog {
  static constexpr std::string_view kType = "ask_log";
  std::uint64_t question = 0;
  AttemptId attempt{};
  bool error_stream = false;
  std::int64_t offset = 0;
};
BOOST_DESCRIBE_STRUCT(AskLog, (), (question, attempt, error_stream, offset))

// Asks a node to send what a running portable attempt would bring back if it ended now.
struct AskResults {
  static constexpr std::string_view kType = "ask_results";
  std::uint64_t question = 0;
  AttemptId attempt{};
};
BOOST_DESCRIBE_STRUCT(AskResults, (), (question, attempt))

// Always answered with a ReadingsReport, as a Welcome is. While it is on, which lasts no longer
// than the link, the node sends another whenever its readings have changed materially.
struct WatchReadings {
  static constexpr std::string_view kType = "watch_readings";
  bool on = false;
};
BOOST_DESCRIBE_STRUCT(WatchReadings, (), (on))

// For an attempt's first node, once all have mustered.
struct Go {
  static constexpr std::string_view kType = "go";
  AttemptId attempt{};
  Roster roster;
};
BOOST_DESCRIBE_STRUCT(Go, (), (attempt, roster))

using ToAgent = std::variant<Welcome, Launch, Steer, Stored, AskUsage, AskLog, AskResults,
                             WatchReadings, Go, Relay>;

}  // namespace sheaf::link
