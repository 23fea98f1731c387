// crowd.h: an index over a long list of candidates, so that a pass visits only those that matter.
//
// It lasts from pass to pass, and remembers where there was no room. It serves only plain nodes:
// those that are open to all of the list's jobs or to none, and where none of them may preempt.
#pragma once

#include <array>
#include <boost/dynamic_bitset.hpp>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sched/census.h"
#include "sched/crews.h"

namespace sheaf::sched {

using Bits = boost::dynamic_bitset<>;

// Some of a crowd.
struct Band {
  Crew crew;
  std::vector<std::uint32_t> indexes;  // Of the same nodes, packed for scanning.
  Bits has;                            // By index.
};

// Those of a crowd that are up, and where its jobs have some clout at least.
struct Turnout {
  Band all;
  std::array<Band, raw(Clout::deadline)> by_clout;
  const Candidate* most_hopeful = nullptr;  // Of the rest, to explain a wait with.
  std::map<int, std::vector<Band>> crews;   // By a job's number of nodes.
};

class Crowd {
 public:
  // `hosts` and `census` must outlive it.
  Crowd(Candidates candidates, const std::vector<const Host*>& hosts, Census& census);

  [[nodiscard]] bool is_plain() const { return is_plain_; }
  [[nodiscard]] bool is_wanted() const { return candidates_.is_shared(); }

  void tidy(bool presence_changed);
  void room_grew(std::span<const std::size_t> indexes);

  [[nodiscard]] const Turnout& turnout(Clout least) { return turnout_for(least); }
  // As crews_of() gives them.
  [[nodiscard]] std::span<const Band> crews(Clout least, int nodes, const Hosts& hosts,
                                            int tolerance);

  // Visits in order those of the band that may have room for the request now, until told to stop.
  template <class Visit>
  void for_each_roomy(const Request& request, const Band& band, Visit goes_on) {
    census_.catch_up();
    auto& [need, roomy] = roomy_for(request);
    for (std::size_t at = roomy.find_first(); at != Bits::npos; at = roomy.find_next(at)) {
      const std::size_t index = indexes_[at];
      if (!has_room(index, need)) {
        roomy.reset(at);
      } else if (band.has[index] && !goes_on(candidates_[at])) {
        return;
      }
    }
  }

  // The band's `count` nodes whose CPUs could be free soonest, in order. No other could start the
  // request before `cutoff`, nor at `cutoff` unless it comes after `last`.
  struct Shortlist {
    Crew crew;
    Instant cutoff = Instant::max();
    const Candidate* last = nullptr;
  };
  [[nodiscard]] Shortlist soonest(const Request& request, const Band& band, std::size_t count,
                                  Instant now);

 private:
  struct Size {
    int cpus = 0;
    std::int64_t memory_mib = 0;
    int gpus = 0;
    std::int64_t tmp_mib = 0;

    auto operator<=>(const Size&) const = default;
  };

  [[nodiscard]] bool has_room(std::size_t index, const Size& need) const {
    return census_.free_on(index).covers({need.cpus, need.memory_mib, need.gpus, need.tmp_mib});
  }
  [[nodiscard]] std::pair<const Size, Bits>& roomy_for(const Request& request);
  [[nodiscard]] Turnout& turnout_for(Clout least);
  [[nodiscard]] Band band_of(Crew crew) const;

  Candidates candidates_;
  const std::vector<const Host*>& hosts_;
  Census& census_;
  bool is_plain_ = true;
  std::vector<std::uint32_t> indexes_;  // Of each candidate.
  std::vector<std::uint32_t> places_;   // The reverse.
  std::map<Clout, Turnout> turnouts_;
  std::map<Size, Bits> roomy_;  // By place. A node whose bit is clear has no room.
};

}  // namespace sheaf::sched
