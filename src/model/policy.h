// policy.h: how a site shares its nodes, as its administrator wrote it. See docs/policy.md.
#pragma once

#include <algorithm>
#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "model/allocation.h"
#include "model/engine.h"
#include "model/named_value.h"

namespace sheaf {

// The one queue of a site that has configured none, and the group of users who are in no other.
inline constexpr std::string_view kDefaultQueue = "default";
inline constexpr std::string_view kOtherUsers = "others";

// The most that a set of jobs may have together. An array counts task by task.
struct Caps {
  std::optional<std::int64_t> running;
  std::optional<std::int64_t> submitted;  // That have not ended.
  std::optional<std::int64_t> cpus;
  std::optional<std::int64_t> gpus;
  std::optional<std::int64_t> memory_mib;
  bool operator==(const Caps&) const = default;
};
BOOST_DESCRIBE_STRUCT(Caps, (), (running, submitted, cpus, gpus, memory_mib))

struct Group {
  std::string name;
  std::string parent;
  int share = 1;                     // Against its siblings'.
  std::vector<std::string> members;  // Users, and Unix groups as "@name".
  Caps limits;
  Caps user_limits;
  bool operator==(const Group&) const = default;
};
BOOST_DESCRIBE_STRUCT(Group, (), (name, parent, share, members, limits, user_limits))

struct UserPolicy {
  std::string name;
  int share = 1;
  Caps limits;  // Each takes the place of the one in Policy::user_limits.
  bool operator==(const UserPolicy&) const = default;
};
BOOST_DESCRIBE_STRUCT(UserPolicy, (), (name, share, limits))

// What is done to a running job whose place is wanted.
enum class Reclaim : std::uint8_t { next_slot, suspend, requeue };
BOOST_DESCRIBE_ENUM(Reclaim, next_slot, suspend, requeue)

struct Preemption {
  Reclaim how = Reclaim::next_slot;
  Seconds grace{60};  // From the notice to the requeue.
  bool operator==(const Preemption&) const = default;
};
BOOST_DESCRIBE_STRUCT(Preemption, (), (how, grace))

struct Pool {
  std::string name;
  std::string owner;  // A group, or empty if the pool is everybody's.
  Preemption reclaim;
  std::optional<std::vector<std::string>> guests;  // The other groups that may use it. Else all.
  std::string wake;                                // Shell text that wakes one of its nodes.
  double cpu_price = 0;                            // For an hour, as is the next.
  double gpu_price = 0;
  bool operator==(const Pool&) const = default;
};
BOOST_DESCRIBE_STRUCT(Pool, (), (name, owner, reclaim, guests, wake, cpu_price, gpu_price))

// Minutes from Monday 00:00 on the wall clock. One that runs into the next week is split in two.
struct Window {
  int from = 0;
  int until = 0;
  auto operator<=>(const Window&) const = default;
};
BOOST_DESCRIBE_STRUCT(Window, (), (from, until))

struct ClockChange {
  Instant time{};
  Seconds offset{};  // From UTC, from then on.
  bool operator==(const ClockChange&) const = default;
};
BOOST_DESCRIBE_STRUCT(ClockChange, (), (time, offset))

// A time zone spelled out, so that the scheduler need not ask the system. With no changes, UTC.
struct Zone {
  std::string name;
  std::vector<ClockChange> changes;  // In order. The first also holds for earlier times.
  bool operator==(const Zone&) const = default;
};
BOOST_DESCRIBE_STRUCT(Zone, (), (name, changes))

// When a queue starts jobs.
struct Hours {
  std::vector<std::string> text;  // The windows as they were written.
  std::vector<Window> windows;    // In order and apart. None for always.
  Zone zone;
  bool must_finish = false;  // A job starts only if its limit ends before the window does.
  std::optional<Instant> from;
  std::optional<Instant> until;

  [[nodiscard]] bool always() const { return windows.empty() && !from && !until; }
  bool operator==(const Hours&) const = default;
};
BOOST_DESCRIBE_STRUCT(Hours, (), (text, windows, zone, must_finish, from, until))

// Of one job, over all its nodes.
struct JobSize {
  std::optional<Seconds> time;
  std::optional<std::int64_t> nodes;
  std::optional<std::int64_t> cpus;
  std::optional<std::int64_t> gpus;
  std::optional<std::int64_t> memory_mib;
  bool operator==(const JobSize&) const = default;
};
BOOST_DESCRIBE_STRUCT(JobSize, (), (time, nodes, cpus, gpus, memory_mib))

struct Queue {
  std::string name;
  std::string description;
  bool automatic = true;  // Jobs that name no queue may be routed to it.
  // If either is given, only these may submit.
  std::optional<std::vector<std::string>> users;
  std::optional<std::vector<std::string>> groups;
  std::string admit;               // An expression that a job must meet.
  std::vector<std::string> pools;  // In order of preference. None for all.
  int priority = 0;
  JobSize most;
  std::optional<Seconds> default_time;
  std::optional<int> default_cpus;
  std::optional<std::int64_t> default_memory_per_cpu_mib;
  Hours hours;
  bool interactive = true;
  Hours interactive_hours;
  std::optional<int> jobs_per_node;
  std::string requirements;
  std::vector<std::string> software;
  std::string prolog;  // Shell text.
  std::string epilog;
  Preemption preempt;
  Caps limits;
  Caps user_limits;
  Caps group_limits;
  std::vector<EngineTarget> engines;

  [[nodiscard]] bool preempts() const { return preempt.how != Reclaim::next_slot; }
  bool operator==(const Queue&) const = default;
};
BOOST_DESCRIBE_STRUCT(Queue, (),
                      (name, description, automatic, users, groups, admit, pools, priority, most,
                       default_time, default_cpus, default_memory_per_cpu_mib, hours, interactive,
                       interactive_hours, jobs_per_node, requirements, software, prolog, epilog,
                       preempt, limits, user_limits, group_limits, engines))

// ClassAd expressions over a job. Either may be empty.
struct Rule {
  std::string admit;
  std::string message;   // For a job that `admit` refuses.
  std::string priority;  // Added to its queue's.
  bool operator==(const Rule&) const = default;
};
BOOST_DESCRIBE_STRUCT(Rule, (), (admit, message, priority))

// What a peer's jobs may have: nothing, what the site's own leave idle, or as much as those.
enum class Sharing : std::uint8_t { none, idle, equal };
BOOST_DESCRIBE_ENUM(Sharing, none, idle, equal)

// The PeerPolicy of this name is for every peer that has none of its own.
inline constexpr std::string_view kAnyPeer = "*";

struct PeerPolicy {
  std::string name;
  Sharing share = Sharing::idle;
  std::optional<std::vector<std::string>> users;   // By their names there. Else all.
  std::optional<std::vector<std::string>> queues;  // Else those that would take any user.
  Caps limits;
  Caps user_limits;
  Hours hours;
  std::vector<NamedValue> accounts;  // Its users who have one here. The others are guests.
  bool relayed = true;               // It may pass on its own peers' jobs.
  bool reserve = true;               // Its users may make reservations here.
  bool send = true;                  // Our jobs may go there.
  std::string fingerprint;           // Of its key, for sealed jobs.
  bool operator==(const PeerPolicy&) const = default;
};
BOOST_DESCRIBE_STRUCT(PeerPolicy, (),
                      (name, share, users, queues, limits, user_limits, hours, accounts, relayed,
                       reserve, send, fingerprint))

// A virtual organisation: a name that stands for several sites.
struct Organisation {
  std::string name;
  std::vector<std::string> sites;
  bool operator==(const Organisation&) const = default;
};
BOOST_DESCRIBE_STRUCT(Organisation, (), (name, sites))

// What a job's site is chosen for. With `earliest`, it is the first start, and chosen only once.
enum class Brokerage : std::uint8_t { alone, earliest, delivery };
BOOST_DESCRIBE_ENUM(Brokerage, alone, earliest, delivery)

enum class Discipline : std::uint8_t { fcfs, easy, conservative, balanced };
BOOST_DESCRIBE_ENUM(Discipline, fcfs, easy, conservative, balanced)

// The limits are on each user's own reservations.
struct ReservationPolicy {
  std::optional<std::vector<std::string>> users;  // Who may reserve. Else all.
  std::int64_t max_count = 8;
  std::optional<std::int64_t> max_cpu_hours;
  Seconds max_time = std::chrono::days{7};
  Seconds max_ahead = std::chrono::days{366};
  Seconds min_notice{};
  Seconds hold{30};                           // Of an offer.
  Seconds unused = std::chrono::minutes{15};  // After which a slot is released.
  Seconds grace{15};                          // For the jobs that are in a slot's way.

  bool operator==(const ReservationPolicy&) const = default;
};
BOOST_DESCRIBE_STRUCT(ReservationPolicy, (),
                      (users, max_count, max_cpu_hours, max_time, max_ahead, min_notice, hold,
                       unused, grace))

struct Policy {
  Discipline discipline = Discipline::balanced;
  bool fair_share = true;  // Only `balanced` has it.
  Seconds half_life = std::chrono::days{7};
  Seconds patience = std::chrono::days{1};  // Of being overtaken, after which a job goes first.
  Seconds reservation_timeout = std::chrono::days{7};
  Seconds max_suspension = std::chrono::days{1};
  int speed_tolerance = 20;  // In per cent, between the nodes of one job.
  int drain_after = 3;       // Tasks that failed on a node and passed elsewhere. 0 for never.
  std::vector<Group> groups;
  std::vector<UserPolicy> users;
  std::vector<Pool> pools;
  std::vector<Queue> queues{{.name = std::string(kDefaultQueue)}};
  std::vector<Rule> rules;
  std::vector<NamedCount> licences;
  Caps user_limits;
  Brokerage broker = Brokerage::delivery;
  int pull_below = 100;  // In per cent of its CPUs: a site that uses less asks its peers for work.
  bool pinning = true;   // Users may say which site runs a job.
  std::vector<PeerPolicy> peers;
  std::vector<Organisation> organisations;
  ReservationPolicy reservations;
  std::vector<Project> projects;

  [[nodiscard]] const PeerPolicy& for_peer(std::string_view name) const;
  [[nodiscard]] bool shares_fairly() const {
    return fair_share && discipline == Discipline::balanced;
  }
  bool operator==(const Policy&) const = default;
};
BOOST_DESCRIBE_STRUCT(Policy, (),
                      (discipline, fair_share, half_life, patience, reservation_timeout,
                       max_suspension, speed_tolerance, drain_after, groups, users, pools, queues,
                       rules, licences, user_limits, broker, pull_below, pinning, peers,
                       organisations, reservations, projects))

// Names in a policy ignore letter case.
[[nodiscard]] bool same_name(std::string_view one, std::string_view other);
[[nodiscard]] bool lists(const std::vector<std::string>& names, std::string_view name);

// Null if there is none.
template <class Item>
[[nodiscard]] const Item* find_named(const std::vector<Item>& items, std::string_view name) {
  const auto found =
      std::ranges::find_if(items, [&](const Item& item) { return same_name(item.name, name); });
  return found == items.end() ? nullptr : &*found;
}

// Whether it lists the user, or one of the user's Unix groups.
[[nodiscard]] bool has_member(const Group& group, std::string_view user,
                              const std::vector<std::string>& unix_groups);

// A job's group, then that group's parent, and so on. It is the one that `account` names if the
// user is in that, else the first that lists the user, unless one of that group's descendants does.
[[nodiscard]] std::vector<std::string> lineage_of(const Policy& policy, std::string_view user,
                                                  const std::vector<std::string>& unix_groups,
                                                  std::string_view account);
[[nodiscard]] std::vector<std::string> lineage_of(const Policy& policy, std::string_view group);

}  // namespace sheaf
