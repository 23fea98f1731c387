// lot.h: one node for the length of one pass: its reservations, and who is leaving it for whom.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "sched/fences.h"
#include "sched/line.h"

namespace sheaf::sched {

// What a job may do to an attempt that is in its way.
struct Means {
  bool suspend = false;  // Which frees only CPUs.
  bool requeue = false;
};

// How the line's job takes this node back from those with less clout.
[[nodiscard]] Preemption preemption_on(const Host& host, const Line& line);

struct Band;

class Lot {
 public:
  // See Lots::cover().
  struct Cover {
    const Line* line = nullptr;
    Welcome welcome;
    Instant start{};
    const Band* band = nullptr;  // Unless it is of this node alone.
    std::uint64_t number = 0;    // The earliest made has the lowest.
  };

  struct Reservation {
    const Line* line = nullptr;
    Welcome welcome;
    Instant from{};
    Hold hold;
    Instant latest{};  // See latest_start().
  };

  // Attempts after `last_attempt` have not been launched yet, so they cannot be preempted.
  Lot(const Host& host, std::size_t index, const std::vector<Cover>& wide_covers,
      const Books& books, AttemptId last_attempt, Instant now)
      : host_(host),
        index_(index),
        wide_covers_(wide_covers),
        books_(books),
        last_attempt_(last_attempt),
        now_(now) {
    if (!host.slots.empty()) fences_ = fences_on(books, host, now);
  }

  [[nodiscard]] const Host& host() const { return host_; }

  // What the line's job could take at once, apart from reservations.
  [[nodiscard]] Room room_now(const Line& line) const;
  // The same, without the claims of those who wait for others to leave.
  [[nodiscard]] Room room_unclaimed(const Line& line) const;
  // And once those have left and the claims are met.
  [[nodiscard]] Room room_to_come(const Line& line) const;

  // As the line sees it: without reservations that it may ignore, or attempts that it may preempt.
  [[nodiscard]] const Timeline& timeline(const Line& line, Welcome welcome);
  // The first reservation that a job which starts now must leave room for, if there is one.
  [[nodiscard]] const Reservation* first_before(Instant end, Welcome welcome) const;
  // Whether every such reservation would bear with the job, given what it is predicted to take.
  [[nodiscard]] bool trusts(const Line& line, Welcome welcome) const;

  // The first slot that the line's job must leave room for if it starts now, if there is one.
  [[nodiscard]] const Fence* first_fence(const Line& line) const {
    const bool is_near = !fences_.empty() &&
                         fences_.front().from < heeds_until(*line.profile, now_, books_.policy());
    return is_near ? &fences_.front() : nullptr;
  }
  // What the node's attempts and all such slots leave it.
  [[nodiscard]] Room room_between_fences(const Line& line);

  void reserve(Reservation reservation);
  void cancel(const Line& line);
  // The host has just been given this hold.
  void started(const Hold& hold);
  // An attempt here has been suspended, or told to go.
  void holds_changed();
  // Rises with every change.
  [[nodiscard]] std::uint64_t version() const { return version_; }

  void cover(const Cover& cover) { covers_.push_back(cover); }
  [[nodiscard]] const Line* coverer(Welcome welcome) const;

  // One with more clout who waits for this node, and may start before `end`. Such a job gets all
  // that comes free, and not only what it is sure to need.
  [[nodiscard]] const Line* claimant(Clout clout, Instant end) const;

  [[nodiscard]] Means means_against(AttemptId attempt, const Line& line) const;
  [[nodiscard]] bool is_leaving(AttemptId attempt) const;
  void expect_departure(AttemptId attempt);
  void claim(const Hold& hold);

 private:
  // Lines with equal views see the same timeline.
  struct View {
    Welcome least_respected;
    Clout clout = Clout::guest;
    const Queue* queue = nullptr;
    Instant horizon = kForever;  // Past which it ignores slots.
    bool operator==(const View&) const = default;
  };

  [[nodiscard]] Clout clout_of(const Tenant& tenant) const;
  [[nodiscard]] bool can_be_told(const Tenant& tenant) const;
  [[nodiscard]] View view_of(const Line& line, Welcome welcome) const;
  void set_aside_yielded(Room& room, const Line& line) const;

  template <class Wanted>
  [[nodiscard]] const Line* first_cover(Wanted wanted) const;

  const Host& host_;
  std::size_t index_;
  const std::vector<Cover>& wide_covers_;
  const Books& books_;
  AttemptId last_attempt_;
  Instant now_;
  std::vector<Reservation> reservations_;
  std::vector<Cover> covers_;
  std::optional<Timeline> timeline_;
  View view_;
  Fences fences_;
  std::optional<Timeline> fenced_;
  std::set<AttemptId> departing_;
  std::vector<Hold> claims_;
  mutable std::optional<std::vector<std::pair<Clout, int>>> yielded_cpus_;
  std::uint64_t version_ = 0;
};

}  // namespace sheaf::sched
