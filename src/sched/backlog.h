// backlog.h: the jobs that have tasks ready to start, grouped by what they ask for.
//
// Jobs with equal profiles share a shape. If the oldest cannot start, neither can the others, so a
// pass looks at each shape and never at each job.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>

#include "base/ids.h"
#include "base/time.h"
#include "model/state.h"
#include "sched/engine.h"
#include "sched/habits.h"
#include "sched/matchmaker.h"
#include "sched/pace.h"
#include "sched/quotas.h"

namespace sheaf::sched {

using PartyId = std::size_t;

// Why the last pass left a shape waiting.
struct Verdict {
  Reason reason = Reason::priority;
  std::optional<NodeId> node;   // The one that the reason is about.
  std::optional<JobId> behind;  // The job for which free resources are being kept.
  // The latest start of its oldest job, unless one with a higher priority comes. For a closed
  // queue or lab, when that opens.
  std::optional<Instant> start;
  std::optional<Draw> draw;     // What it needs of the limit or licence that holds it back.
  bool reserved = false;        // Nodes are being kept for it.
  bool idles_cpus = false;      // And some of their CPUs are free.
  std::optional<SlotKey> slot;  // Its own, or the one that is in its way.
};

struct Ready {
  std::int64_t tasks = 0;  // That could start now.
  Instant since{};
  std::uint32_t name = 0;  // See hash_of_name().
};

// What orders a shape's oldest job, apart from fair share.
struct Precedence {
  bool preempts = false;
  bool takes_leftovers = false;  // A visitor, which goes after all of the site's own.
  Instant overdue_since = Instant::max();
  double priority = 0;  // Its queue's, and what the site's rules add.
  bool aged = false;
  bool collected = false;  // CPUs have stood idle for it, and now it has enough.
  double urgency = 0;
  Duration predicted{};
};

// How long a shape's oldest job has been collecting nodes.
struct Collecting {
  JobId job{};
  Instant since{};  // In the future while its reservation has lapsed.
  int lapses = 0;
  Instant promise = Instant::max();  // The earliest start that it has been given.
};

// What passes have found out about a shape.
struct Findings {
  Prospects prospects;
  std::optional<PartyId> party;
  std::optional<double> rules;  // What the site's rules add to its priority.
  double breadth = 0;           // See urgency_of().
  Prediction prediction;
  std::pair<std::uint64_t, std::uint32_t> predicted_for{};  // Habits::lessons(), and a name.
  Collecting collecting;

  // What the last pass left.
  Verdict verdict;
  std::vector<Offer> offers;
  std::optional<Bar> bar;  // That an engine sets for the agents.
  Precedence precedence;
  bool judged = false;
};

struct Shape : Findings {
  using Jobs = std::map<JobId, Ready>;

  Jobs ready;
  std::int64_t tasks = 0;
};

class Backlog {
 public:
  using Shapes = std::map<Profile, Shape>;

  Backlog() = default;
  Backlog(Backlog&&) = default;
  Backlog& operator=(Backlog&&) = default;
  // Copies no more than the oldest few jobs of each shape.
  Backlog(const Backlog& other, std::size_t jobs_of_each);

  // The job must not be in it.
  void add(JobId job, Profile profile, const Ready& ready);
  // These two leave alone a job that is not in it. With no tasks, a job is taken out.
  void update(JobId job, const Ready& ready);
  void remove(JobId job) { update(job, {}); }
  void take_task(JobId job);

  [[nodiscard]] const Shape* shape_of(JobId job) const;
  [[nodiscard]] Shapes& shapes() { return shapes_; }
  [[nodiscard]] const Shapes& shapes() const { return shapes_; }
  // Rises whenever there are more tasks than before.
  [[nodiscard]] std::uint64_t arrivals() const { return arrivals_; }

 private:
  Shapes shapes_;
  std::unordered_map<JobId, Shapes::iterator> places_;
  std::uint64_t arrivals_ = 0;
};

}  // namespace sheaf::sched
