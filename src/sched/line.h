// line.h: a shape for the length of one pass, and where its next task might go.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "sched/board.h"

namespace sheaf::sched {

// A job ignores reservations on a node that welcomes it more: by clout, then by the node's rank.
using Welcome = std::pair<Clout, double>;

// What a job would have on one node.
struct Place {
  const Candidate* candidate = nullptr;
  Hold hold;
};
using Berth = std::vector<Place>;  // One for each of its nodes.

class Crowd;

struct Line {
  const Profile* profile = nullptr;
  Shape* shape = nullptr;
  PartyId party_id = 0;
  const Party* party = nullptr;
  Shape::Jobs::const_iterator job;  // The next to start.
  std::int64_t tasks_left = 0;      // Of that job.
  Precedence precedence;
  bool done = false;                // Nothing more of it can start in this pass.
  bool evicting = false;            // Its oldest task waits for others to make room.
  bool speaks = false;              // Its verdict is the shape's.
  std::vector<std::size_t> booked;  // The nodes that it has reserved, by index.
  std::size_t covered = 0;          // And how many more it covers as a band.
  Crowd* crowd = nullptr;           // If its candidates are many, and need not each be asked.

  [[nodiscard]] const Request& request() const { return profile->request; }
  [[nodiscard]] const Candidates& candidates() const { return shape->prospects.candidates; }
  [[nodiscard]] Welcome welcome(const Candidate& candidate) const {
    return {party->preempts() ? Clout::deadline : candidate.clout, candidate.welcome};
  }
};

}  // namespace sheaf::sched
