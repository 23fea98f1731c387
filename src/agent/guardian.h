// guardian.h: an owner's policy at work: whether the machine takes jobs, and what becomes of those
// that it has. Pure: it is given the sensors' readings and the time.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/pulse.h"
#include "agent/senses.h"
#include "classad/ad.h"
#include "exec/protocol.h"
#include "model/link.h"
#include "model/owner.h"

namespace sheaf::agent {

// An attempt that has not ended.
struct Guest {
  keeper::Tenancy tenancy;
  Usage usage;
  keeper::Vitals vitals;
  std::string terminal;
  std::string leaving;  // Why, as its keeper has it. An earlier agent may have said so.
};

struct Scene {
  Instant now{};
  Duration uptime{};  // Lengths of time go by this, which nobody can set.
  Presence presence = Presence::automatic;
  bool is_going_down = false;
  Readings readings;
  Senses senses;
  std::vector<Guest> guests;
};

class Guardian {
 public:
  Guardian(OwnerPolicy policy, const NodeSpec& spec, std::string mac);

  void look(const Scene& scene);

  // The rest go by the last look.
  [[nodiscard]] const link::Offering& offering() const { return offering_; }
  [[nodiscard]] const keeper::Yield& yield_of(AttemptId attempt) const {
    return watches_.at(attempt).yield;
  }
  // Why a job with this ad may not start, if it may not. After a refusal the node closes for a
  // moment, or a site that disagrees would send the job straight back.
  [[nodiscard]] std::optional<std::string> refusal(const std::vector<NamedValue>& job);
  // True once for each time that the machine is to be put to sleep.
  [[nodiscard]] bool take_sleep() { return std::exchange(is_sleep_due_, false); }
  // It takes jobs again, and tries once more after `sleep_after`.
  void stay_awake();
  // Empty if only news can change anything.
  [[nodiscard]] std::optional<Duration> next_look() const;
  // All but the gifts.
  [[nodiscard]] OwnerView view() const;

 private:
  struct Watch {
    Guest guest;
    classad::Ad ad;
    Pulse pulse;
    keeper::Yield yield;
    Duration since{};   // Of its present yield.
    std::string cause;  // Of that, for the owner's eyes only.
  };

  void sense(const Scene& scene);
  [[nodiscard]] bool holds(const classad::Expr& rule, const classad::Ad& job) const;
  [[nodiscard]] std::optional<std::string> owners_presence() const;
  [[nodiscard]] bool is_in_hours() const;
  void judge(Watch& watch);
  void keep_to_memory();
  void retreat(Watch& watch, keeper::Retreat how, std::string why, std::string cause = {});
  void make_offer();
  void consider_sleep(bool is_open);

  OwnerPolicy policy_;
  NodeSpec spec_;
  classad::Expr start_;
  classad::Expr suspend_;
  classad::Expr resume_;
  classad::Expr vacate_;
  classad::Expr rank_;
  classad::Expr memory_short_;
  classad::Ad node_;  // With the senses.
  Senses senses_;
  Instant now_{};
  Duration uptime_{};
  Presence presence_ = Presence::automatic;
  bool is_going_down_ = false;
  std::optional<std::string> owners_presence_;
  std::vector<Spell> spells_;
  Spell spells_hold_;  // The time for which they do.
  std::map<AttemptId, Watch> watches_;
  link::Offering offering_;
  std::string why_;
  Duration closed_until_{};
  Duration lean_until_{};  // Until then it takes no job that needs more than `lean_share_`.
  int lean_share_ = 0;
  std::optional<Duration> unused_since_;
  std::optional<Duration> drowsy_since_;
  bool has_slept_ = false;
  bool is_sleep_due_ = false;
};

// Whether the policy needs sensors and jobs' ads.
[[nodiscard]] bool is_watchful(const OwnerPolicy& policy);

// What is left to lend.
[[nodiscard]] NodeSpec capped(NodeSpec spec, const OwnerPolicy& policy);

}  // namespace sheaf::agent
