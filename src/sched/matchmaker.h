// matchmaker.h: finds the nodes that a job could run on, best first.
//
// Nodes are of one class if they agree in every attribute that the job's expressions or their own
// mention, and expressions are evaluated once for each class. Only what depends on a node's
// readings or on the time is evaluated node by node, and again when those have changed. At a large
// site, jobs that the nodes cannot tell apart are matched once between them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "classad/ad.h"
#include "sched/candidates.h"
#include "sched/host.h"
#include "sched/likeness.h"
#include "sched/matching.h"
#include "sched/profile.h"
#include "sched/reach.h"

namespace sheaf::sched {

// How long an answer that depends on the time is kept.
inline constexpr Seconds kTimeStep{1};

// What is known of one profile. It starts empty, and Matchmaker::review() keeps it true.
struct Prospects {
  // The job's own pools first, then in its queue's order, then pools that have no owner, then by
  // the job's rank, then the steadiest, then the fastest.
  Candidates candidates;
  Candidates in_engines;  // Which only their engines may give out.
  Variance variance;      // Of any of them.
  std::string obstacle;   // Why none is willing, if none is.

  classad::Ad ad;  // The job's, if either side has an expression.
  std::uint64_t matched_at = 0;
  std::uint64_t checked_at = 0;
  Instant timed_at{};
};

class Matchmaker {
 public:
  // From this many nodes on, indexes pay for their upkeep. They change no decision.
  std::size_t many_nodes = 64;

  // One of these must follow each change to the nodes. The first two renew the node's ad.
  void node_changed(Host& host);
  void readings_changed(Host& host);
  void node_removed() { forget_matches(); }

  // Costs next to nothing when nothing has changed.
  void review(const Profile& job, Prospects& prospects, const Hosts& hosts, Instant now);

  // How often a job's ad has been set against a node's.
  [[nodiscard]] std::int64_t matches_made() const { return matches_made_; }

 private:
  using Classes = std::map<NodeId, std::size_t>;

  void forget_matches();
  void match(const Profile& job, Prospects& prospects, const Hosts& hosts, Instant now);
  void match_each(const Profile& job, Prospects& prospects, const Hosts& hosts, Instant now);
  [[nodiscard]] Candidates shared(Candidates::List list);
  [[nodiscard]] bool recheck(Prospects& prospects, const Hosts& hosts, Instant now);
  [[nodiscard]] const Classes& classes_for(const classad::Ad& job, const Hosts& hosts);

  // Changes are numbered from one sequence, so a number tells what has been seen.
  std::uint64_t last_change_ = 1;
  std::uint64_t last_node_change_ = 1;
  std::map<std::set<std::string>, Classes> classes_;  // By the attributes that jobs mention.
  std::optional<Likeness> likeness_;
  std::map<Likeness::Key, Prospects> matched_;  // Each without its ad.
  std::vector<std::weak_ptr<const Candidates::List>> lists_;
  std::int64_t matches_made_ = 0;
};

}  // namespace sheaf::sched
