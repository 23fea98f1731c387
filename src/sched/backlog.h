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
#include "sched/matchmaker.h"

namespace sheaf::sched {

// Why the last pass left a shape waiting.
struct Verdict {
  Reason reason = Reason::priority;
  std::optional<NodeId> node;    // The one that the reason is about.
  std::optional<JobId> behind;   // The job for which free resources are being kept.
  std::optional<Instant> start;  // Of its oldest job, if running jobs use all their time.
};

struct Shape {
  std::map<JobId, std::int64_t> ready;  // How many tasks each job could start now.
  Prospects prospects;
  Verdict verdict;
};

class Backlog {
 public:
  using Shapes = std::map<Profile, Shape>;

  // A count of zero takes the job out.
  void set(JobId job, const Profile& profile, std::int64_t ready_tasks);

  [[nodiscard]] const Shape* shape_of(JobId job) const;
  [[nodiscard]] Shapes& shapes() { return shapes_; }

 private:
  Shapes shapes_;
  std::unordered_map<JobId, Shapes::iterator> places_;
};

}  // namespace sheaf::sched
