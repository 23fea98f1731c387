// offers.h: when a job would start in each engine, and when on the site's own agents.
//
// Places are compared by their par: the start, less the run time that a benchmark says they save.
// So the first par is the first finish.
#pragma once

#include <map>
#include <vector>

#include "sched/board.h"
#include "sched/crews.h"
#include "sched/ladder.h"

namespace sheaf::sched {

// How long the news of an engine is waited for, before the others' offers are taken without it.
inline constexpr Seconds kNewsPatience{2};

// Whether a job that names this partition may get the node.
[[nodiscard]] bool is_in(const Host& node, const Engine& engine, const std::string& partition);

// One of the engine's nodes that would do for the job. Null if there is none.
[[nodiscard]] const Host* sample_in(const Engine& engine, const Prospects& prospects,
                                    const Hosts& hosts);
// What a task holds on its engine's own record, if the engine gives it nodes like this one.
[[nodiscard]] Hold hold_in_engine(const Request& request, const Host& sample);

// Of the agents that take such jobs now, or with `later`, once their owners' hours allow.
[[nodiscard]] std::vector<Crew> open_crews(const Books& books, const Request& request,
                                           const Prospects& prospects, Instant now,
                                           bool later = false);

// Good for one moment. Each task that is then given to an engine must be booked.
class Offers {
 public:
  Offers(const Books& books, Instant now);

  // From each engine that has nodes for it, the best first.
  [[nodiscard]] std::vector<Offer> ask(const Profile& job, const Prospects& prospects,
                                       Duration length);
  void book(const Offer& offer, const Profile& job, Duration length);
  // Of an attempt that waits in the engine.
  [[nodiscard]] Instant expected(NodeId engine, AttemptId lodger);

  // The par of the last of these tasks, behind those that have been left to the same agents.
  // Empty if no agent that is up could run them.
  [[nodiscard]] std::optional<Instant> on_agents(const Profile& job, const Shape& shape,
                                                 std::int64_t tasks, Duration length);
  void leave_to_agents(const Profile& job, const Prospects& prospects, std::int64_t tasks,
                       Duration length);

 private:
  using Ends = std::vector<std::pair<Instant, const Hold*>>;
  struct Desk {
    Ladder ladder;
    const Partition* partition = nullptr;
    std::map<Profile, Instant> last;  // The latest start among the lodgers of each profile.
  };

  [[nodiscard]] Offer offer_of(NodeId engine, const Profile& job, const Prospects& prospects);
  [[nodiscard]] Desk& desk_for(NodeId engine, const Queue* queue);
  void seat_attempts(Desk& desk, NodeId engine, const std::string& partition);
  [[nodiscard]] Instant first_room(const Host& host, const Profile& job);
  [[nodiscard]] std::vector<const Host*> agents_among(const Prospects& prospects) const;

  const Books& books_;
  Instant now_;
  std::vector<const Host*> hosts_;             // By Candidate::index.
  std::map<std::string, int> most_free_cpus_;  // On one node of each engine.
  std::map<std::pair<NodeId, std::string>, Desk> desks_;
  std::map<AttemptId, Instant> expected_;
  std::map<NodeId, Ends> ends_;
  std::map<std::vector<const Host*>, double> work_ahead_;  // In CPU milliseconds.
};

}  // namespace sheaf::sched
