// plot.h: what a run of the world is given, and what it gives back.
#pragma once

#include <boost/describe/enum.hpp>
#include <cstdint>
#include <map>
#include <string>

namespace sheaf::faults {

// Mistakes that a daemon could make, each of which the judge must find.
enum class Bug : std::uint8_t {
  none,
  answers_before_commit,
  launches_before_commit,
  releases_node_before_commit,  // The node may forget an outcome.
  hides_reboots,                // A node keeps its incarnation.
  forgets_attempts,             // The store loses their ends.
  forgets_slots,
  forgets_visits,
  charges_twice,
  overstates_cpus,
  drops_limits,  // The policy is not read after a restart.
};
BOOST_DESCRIBE_ENUM(Bug, none, answers_before_commit, launches_before_commit,
                    releases_node_before_commit, hides_reboots, forgets_attempts, forgets_slots,
                    forgets_visits, charges_twice, overstates_cpus, drops_limits)

struct Plot {
  std::uint64_t seed = 0;
  Bug bug = Bug::none;
  bool is_told = false;  // Prints each step.
  // Nodes and peers garble some of what they tell a site. It then need only survive.
  bool has_liars = false;
};

struct Verdict {
  std::string breach;                        // The first promise that was broken, if any was.
  std::uint64_t fingerprint = 0;             // Of every step, and its time.
  std::map<std::string, std::int64_t> seen;  // Faults and jobs' events, by kind.
};

[[nodiscard]] Verdict play(const Plot& plot);

}  // namespace sheaf::faults
