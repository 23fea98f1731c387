// rules.h: the expressions by which a site refuses jobs and adjusts their priority.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "classad/ad.h"
#include "sched/profile.h"

namespace sheaf::sched {

// The names that a rule's `admit` or `priority` can use, other than a job's own attributes.
[[nodiscard]] std::vector<std::string> rule_attributes(bool for_priority);

class Rules {
 public:
  // The policy must outlast this.
  explicit Rules(const Policy& policy);

  // The first rule whose `admit` is not true of the job, if any.
  [[nodiscard]] const Rule* refuser(const Profile& job, const Terms& terms, Instant now) const;
  [[nodiscard]] bool admits(const Queue& queue, const Profile& job, const Terms& terms,
                            Instant now) const;

  // The sum of the rules' priorities. One that is no number counts as zero.
  [[nodiscard]] double priority(const Profile& job, Duration waited, Instant now) const;
  // Whether that can change while a job waits.
  [[nodiscard]] bool priority_varies() const { return varies_; }
  // Whether some jobs have a higher priority than others, by these or by their queues.
  [[nodiscard]] bool favours_any() const { return favours_; }

 private:
  std::vector<std::pair<const Rule*, classad::Expr>> admissions_;
  std::vector<std::pair<const Queue*, classad::Expr>> queue_admissions_;
  std::vector<classad::Expr> priorities_;
  bool varies_ = false;
  bool favours_ = false;
};

}  // namespace sheaf::sched
