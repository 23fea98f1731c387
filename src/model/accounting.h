// accounting.h: what each attempt has used, and what the site had to give. docs/accounting.md says
// how they are counted.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>

#include "base/ids.h"
#include "base/time.h"

namespace sheaf {

// An attempt carries this, since it may outlast its job.
struct Payer {
  std::string user;
  std::string group;
  std::string project;
  std::string home;  // The peer that has sent the job, if it is a visitor.
};
BOOST_DESCRIBE_STRUCT(Payer, (), (user, group, project, home))

// What a report can select and group by. In the store, `site` and `home` are empty for its own.
struct Labels {
  std::string user;
  std::string group;
  std::string project;
  std::string queue;
  std::string pool;
  std::string owner;
  std::string site;
  std::string home;
  bool is_own = false;
};
BOOST_DESCRIBE_STRUCT(Labels, (), (user, group, project, queue, pool, owner, site, home, is_own))

// The store keeps these by their numbers.
enum class Ending : std::uint8_t { completed, failed, cancelled, interrupted, running };
BOOST_DESCRIBE_ENUM(Ending, completed, failed, cancelled, interrupted, running)

struct Use {
  AttemptId attempt{};
  JobId job{};
  TaskIndex task = 0;
  Ending ending = Ending::completed;
  Instant start_time{};
  Instant end_time{};
  Duration run{};   // Without staging and suspensions.
  Duration lost{};  // Of that, to an eviction or a fault of its node.
  Duration cpu_time{};
  int nodes = 1;
  int cpus = 0;
  std::int64_t gpu_permille = 0;
  std::int64_t memory_mib = 0;  // That it asked for on each node, if any.
  std::int64_t peak_memory_kib = 0;
  double cost = 0;
  Duration time_limit{};             // 0 for none.
  std::optional<Duration> wait;      // Of a task's first attempt.
  std::optional<Duration> length;    // Of its task, if that has ended with it.
  std::optional<Duration> lateness;  // Of its start, against the first estimate.
  std::optional<Duration> gain;      // Against what its home had offered, if it ran elsewhere.
};
BOOST_DESCRIBE_STRUCT(Use, (),
                      (attempt, job, task, ending, start_time, end_time, run, lost, cpu_time, nodes,
                       cpus, gpu_permille, memory_mib, peak_memory_kib, cost, time_limit, wait,
                       length, lateness, gain))

struct UseRecord : Labels, Use {};
BOOST_DESCRIBE_STRUCT(UseRecord, (Labels, Use), ())

// One owner's part of a pool over a stretch of time. The amounts are sums over that stretch.
struct Sample {
  Instant from{};
  Instant until{};
  std::string pool;  // Empty for the site as a whole, which has only `waiting`.
  std::string owner;
  Duration available{};  // CPU time.
  Duration busy{};
  Duration waiting{};  // Of tasks.
};

// Has the store merge the samples that have grown old.
struct Thinning {
  Instant now{};
};

}  // namespace sheaf
