// engine.h: an engine as the scheduler sees it: its load, and the attempts that wait in it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/engine.h"
#include "sched/profile.h"
#include "sched/room.h"

namespace sheaf::sched {

// An attempt in an engine's queue.
struct Lodger {
  JobId job{};
  Profile profile;
  Instant since{};
  bool at_once = false;          // The engine was thought to have room for it.
  std::optional<Instant> rival;  // If the engine cannot start it by then, another place is better.
  EngineWait wait;
  bool recalled = false;
};

// What the engine has shown of such a job, which our own arithmetic had not.
struct Quote {
  Instant start{};
  Instant time{};
};

struct Engine {
  EngineTerms terms;
  std::vector<Partition> partitions;
  std::int64_t others_waiting = 0;
  std::int64_t others_running = 0;
  std::optional<Instant> poll_time;
  Instant asked_time{};           // When it was last asked for fresh news.
  Duration latency = Seconds{2};  // From submission to start, when it has room.
  std::map<AttemptId, Lodger> lodgers;
  std::map<Profile, Quote> quotes;
  std::string pilot_trouble;
  Instant pilots_barred_until{};

  // For a job of this queue.
  [[nodiscard]] EngineTarget target_for(const Queue* queue) const;
};

// What an engine expects for a job's next task.
struct Offer {
  enum class Hitch : std::uint8_t { none, pilots, full, unheard, no_node, closed, no_pilot };
  NodeId engine{};
  Instant start{};  // kNoEnd if its partition looks unfit, so that only the engine can say.
  Hitch hitch = Hitch::none;
  NodeId sample{};   // One of the nodes that would do.
  Duration saved{};  // See saved_on().

  // The start from which a run of the planned length would end with this one.
  [[nodiscard]] Instant par() const { return start < kNoEnd ? start - saved : start; }
};

}  // namespace sheaf::sched
