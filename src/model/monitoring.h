// monitoring.h: what people ask to hear of, what they are told, and who has changed what.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "base/time.h"
#include "model/user.h"

namespace sheaf {

enum class Topic : std::uint8_t {
  job_began,
  job_ended,
  job_failed,
  node_down,
  peer_down,
  disk_filling,
  allocation_low
};
BOOST_DESCRIBE_ENUM(Topic, job_began, job_ended, job_failed, node_down, peer_down, disk_filling,
                    allocation_low)

struct Subscription {
  std::vector<Topic> events;
  std::string mail;  // With neither of these, it goes to the user's account.
  std::string webhook;
};
BOOST_DESCRIBE_STRUCT(Subscription, (), (events, mail, webhook))

struct SubscriptionView : Subscription {
  std::int64_t id = 0;
  std::string user;
};
BOOST_DESCRIBE_STRUCT(SubscriptionView, (Subscription), (id, user))

struct SubscriptionRecord : SubscriptionView {
  User owner;
  bool over = false;
};
BOOST_DESCRIBE_STRUCT(SubscriptionRecord, (SubscriptionView), (owner, over))

struct Notice {
  Topic event = Topic::job_ended;
  Instant time{};
  std::string subject;  // A job's id, or the name of a node, a site or a project.
  std::string message;
  bool resolved = false;  // The trouble is over.
};
BOOST_DESCRIBE_STRUCT(Notice, (), (event, time, subject, message, resolved))

// It waits in the store until it has been sent.
struct NoticeRecord {
  std::string destination;  // "mailto:" and an address, or a URL.
  Notice notice;
};

struct NoticesSent {
  static constexpr std::int64_t kAll = std::numeric_limits<std::int64_t>::max();  // Or unwanted.

  std::string destination;
  std::int64_t last = 0;
};

struct TopicCount {
  Topic event = Topic::job_ended;
  std::int64_t count = 0;
};
BOOST_DESCRIBE_STRUCT(TopicCount, (), (event, count))

// One message, and as JSON the body of a webhook's request.
struct Bundle {
  std::string id;  // The same whenever the same notices are sent again.
  std::string site;
  std::string text;  // One line that sums it up.
  std::int64_t count = 0;
  std::vector<TopicCount> counts;
  std::vector<Notice> events;  // No more than a few of them, with failures before other jobs' news.
};
BOOST_DESCRIBE_STRUCT(Bundle, (), (id, site, text, count, counts, events))

// A trouble that people have been told of, so that a restart does not tell them again.
struct AlarmRecord {
  Topic event = Topic::node_down;
  std::string subject;
  bool over = false;
};

struct AuditEntry {
  std::int64_t id = 0;
  Instant time{};
  std::string user;
  std::string action;  // "node.drain"
  std::string subject;
  std::string detail;
};
BOOST_DESCRIBE_STRUCT(AuditEntry, (), (id, time, user, action, subject, detail))

enum class Severity : std::uint8_t { ok, warning, fault };
BOOST_DESCRIBE_ENUM(Severity, ok, warning, fault)

// One line of `sheaf doctor`.
struct Finding {
  Severity severity = Severity::ok;
  std::string subject;
  std::string message;
  std::string remedy;
};
BOOST_DESCRIBE_STRUCT(Finding, (), (severity, subject, message, remedy))

}  // namespace sheaf
