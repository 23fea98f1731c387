// policy_views.h: queues, shares and limits as the API serves them, and a site's past jobs.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/policy.h"
#include "model/views.h"

namespace sheaf {

// The next of some waiting jobs that ask for the same.
struct WaitingView {
  TaskRef id;
  std::string user;
  std::string group;
  std::int64_t tasks = 0;  // Of all those jobs.
  PriorityView priority;
};
BOOST_DESCRIBE_STRUCT(WaitingView, (), (id, user, group, tasks, priority))

struct QueueView {
  std::string name;
  std::string description;
  bool automatic = true;
  bool may_submit = true;  // The caller.
  bool open = true;
  std::optional<Instant> change_time;  // When it next opens or closes.
  std::vector<std::string> hours;
  std::string time_zone;
  int priority = 0;
  Reclaim preempt = Reclaim::next_slot;
  std::vector<std::string> pools;
  std::optional<Seconds> default_time;
  JobSize max;
  std::optional<int> jobs_per_node;
  std::int64_t running = 0;  // Tasks.
  std::int64_t pending = 0;
  std::vector<WaitingView> waiting;  // In the order in which they are served.
  bool interactive = true;
  std::vector<std::string> interactive_hours;
};
BOOST_DESCRIBE_STRUCT(QueueView, (),
                      (name, description, automatic, may_submit, open, change_time, hours,
                       time_zone, priority, preempt, pools, default_time, max, jobs_per_node,
                       running, pending, waiting, interactive, interactive_hours))

// What a limit counts. GPUs are in thousandths inside the scheduler, and in cards in a view.
enum class Measure : std::uint8_t {
  running,
  submitted,
  cpus,
  gpus,
  memory_mib,
  licences,
  cpu_time
};
BOOST_DESCRIBE_ENUM(Measure, running, submitted, cpus, gpus, memory_mib, licences, cpu_time)

struct LimitView {
  std::string of;  // "user ana in queue short"
  Measure measure = Measure::running;
  double used = 0;
  std::int64_t limit = 0;
};
BOOST_DESCRIBE_STRUCT(LimitView, (), (of, measure, used, limit))

struct PoolView : Pool {
  std::int64_t nodes = 0;
  std::int64_t cpus = 0;
  std::int64_t owner_cpus = 0;  // In use by the owner's jobs, and by everybody else's.
  std::int64_t other_cpus = 0;
};
BOOST_DESCRIBE_STRUCT(PoolView, (Pool), (nodes, cpus, owner_cpus, other_cpus))

struct SharesView {
  Discipline policy = Discipline::balanced;
  bool fair_share = true;
  Seconds half_life{};
  std::vector<ShareView> shares;  // Each group is followed by what is in it.
  std::vector<PoolView> pools;
  std::vector<LimitView> limits;
};
BOOST_DESCRIBE_STRUCT(SharesView, (), (policy, fair_share, half_life, shares, pools, limits))

// What `sheaf policy` found.
struct PolicyReport {
  std::string file;
  std::vector<std::string> groups;
  std::vector<std::string> pools;
  std::vector<std::string> queues;
  std::vector<std::string> warnings;
};
BOOST_DESCRIBE_STRUCT(PolicyReport, (), (file, groups, pools, queues, warnings))

// A task that ran, as the simulator replays it.
struct PastJob {
  std::uint64_t number = 0;  // Its place in the record: an attempt's id, or a line.
  Instant submit_time{};     // Or when it was free to start, if that was later.
  Duration run_time{};
  std::string user;
  std::uint32_t uid = 0;
  Terms terms;  // With no array, dependencies or begin time.
};
BOOST_DESCRIBE_STRUCT(PastJob, (), (number, submit_time, run_time, user, uid, terms))

// One page of them.
struct PastJobs {
  std::vector<PastJob> jobs;
  std::int64_t interrupted = 0;       // Attempts left out, since their tasks had to run again.
  std::optional<std::uint64_t> next;  // The `after` of the next page.
  std::vector<NodeRecord> nodes;      // On the first page.
  std::optional<Policy> policy;       // The site's, on the first page.
};
BOOST_DESCRIBE_STRUCT(PastJobs, (), (jobs, interrupted, next, nodes, policy))

}  // namespace sheaf
