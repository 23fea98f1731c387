// site.h: the real core, in a shell that does what site/driver.h, agents.h and envoy.h do.
#pragma once

#include <map>
#include <set>

#include "core/step.h"
#include "faults/world/judge.h"
#include "faults/world/node.h"
#include "faults/world/route.h"

namespace sheaf::faults {

class Site {
 public:
  // Its name is one letter, whose code is its id at its peers.
  Site(Agenda& agenda, Judge& judge, Bug bug, std::string name, Policy policy);

  // Both must come before start(). The route is the caller's to keep.
  [[nodiscard]] std::unique_ptr<Route> attach(Node& node);
  [[nodiscard]] std::unique_ptr<Route> dial(Site& peer);
  void start();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const core::SiteState& state() const { return state_; }
  [[nodiscard]] const Disk& disk() const { return disk_; }
  [[nodiscard]] bool is_up() const { return is_up_; }
  [[nodiscard]] bool is_quiet() const;
  [[nodiscard]] Instant clock() const { return agenda_.now() + skew_; }

  // As a user would. Each gets no answer unless it is stored.
  void submit(const Actor& actor, Terms terms);
  void control(core::Control order);
  void reserve(const Actor& actor, ReservationRequest request);
  void cancel_reservations();

  // --- Faults ---
  void crash(Duration downtime);
  void crash_after(int steps, Duration downtime) { doom_ = {steps, downtime}; }
  void fill_disk(Duration time) { full_until_ = agenda_.now() + time; }
  void set_clock(Duration skew);

 private:
  struct Batch {
    std::vector<Change> changes;
    std::vector<Task> afterwards;
  };
  // To a node, or else to a peer.
  struct Line {
    Route* route = nullptr;
    End end = kListener;
    Node* node = nullptr;
    Site* peer = nullptr;
    bool has_joined = false;
  };

  Result<core::Reply> apply(const core::Input& input);
  void gather(core::Effects effects);
  void flush_soon();
  void flush();
  void commit();
  void write(std::vector<Change> changes);
  void drop_all();
  void count_down();
  void recall(JobId job, core::History& history) const;

  [[nodiscard]] Route::Party party(NodeId id);
  [[nodiscard]] Task prepare(core::Message message);
  [[nodiscard]] std::optional<link::ToAgent> for_agent(const core::Message& message) const;
  [[nodiscard]] Origin origin_of(const AttemptRecord& attempt) const;
  template <class Message>
  void mishear(Message& message);
  void hear(NodeId node, link::ToSite message);
  void hear(NodeId peer, peer::Message message);
  void deliver(core::AttemptEnded end);

  Agenda& agenda_;
  Judge& judge_;
  Bug bug_;
  std::string name_;
  std::shared_ptr<const Policy> policy_;
  std::map<NodeId, Line> lines_;
  Disk disk_;
  Duration skew_{};
  Instant full_until_{};
  std::pair<int, Duration> doom_;

  bool is_up_ = false;
  Life life_;
  Life alarm_;
  core::SiteState state_;
  Batch next_;
  Batch writing_;
  bool is_wanted_ = false;
  bool is_busy_ = false;
  std::set<AttemptId> delivering_;
};

}  // namespace sheaf::faults
