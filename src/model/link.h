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
#include "model/execution.h"
#include "model/node.h"
#include "model/records.h"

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
  std::vector<AttemptId> attempts;  // Running, or ended and not yet stored by the site.
};
BOOST_DESCRIBE_STRUCT(Hello, (), (version, spec, health, incarnation, attempts))

struct HealthReport {
  static constexpr std::string_view kType = "health";
  Health health;
};
BOOST_DESCRIBE_STRUCT(HealthReport, (), (health))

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

using ToSite = std::variant<Hello, HealthReport, Ended, UsageReport>;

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
};
BOOST_DESCRIBE_STRUCT(Launch, (),
                      (attempt, job, user, payload, invocation, limits, orders, gpu_ids))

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

using ToAgent = std::variant<Welcome, Launch, Steer, Stored, AskUsage>;

}  // namespace sheaf::link
