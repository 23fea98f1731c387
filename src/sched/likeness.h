// likeness.h: says which jobs a site's nodes cannot tell apart, so that they are matched once.
//
// It starts from the whole profile and drops only what is sure not to matter. So a need that is
// added to matching.h later is safe here, unless it reads one of the parts that are dropped.
#pragma once

#include <set>
#include <string>
#include <utility>

#include "classad/ad.h"
#include "sched/host.h"
#include "sched/profile.h"

namespace sheaf::sched {

class Likeness {
 public:
  using Key = std::pair<Profile, std::string>;

  explicit Likeness(const Hosts& hosts);

  [[nodiscard]] bool any_expressions() const { return any_expressions_; }

  // `ad` is the job's, if either side has an expression.
  [[nodiscard]] Key key_of(Profile job, const classad::Ad& ad) const;

 private:
  [[nodiscard]] std::string attributes_read(const classad::Ad& job) const;

  std::set<std::int64_t> cpus_;  // The amounts that some node has.
  std::set<std::int64_t> memory_mib_;
  std::set<std::int64_t> tmp_mib_;
  std::set<std::int64_t> cache_mib_;
  std::set<std::string> names_;  // Of the job's attributes that a node may read.
  bool any_expressions_ = false;
  bool reads_any_ = false;    // Some expression computes the names that it reads.
  bool knows_users_ = false;  // Some node cares whose a job is,
  bool knows_times_ = false;  // or how long it is.
};

}  // namespace sheaf::sched
