// player.h: plays the users and the nodes of one site, and decides nothing.
//
// The core learns how long a job runs when the job ends, as it does at a real site.
#pragma once

#include <set>
#include <unordered_map>

#include "core/step.h"
#include "sim/replay.h"

namespace sheaf::sim {

class Player {
 public:
  // `now` is the caller's clock, and must not be past the trace's first job.
  Player(const Trace& trace, const Machine& machine, const Policy& policy, const Instant& now);

  // The next arrival or end. Instant::max() if there is none.
  [[nodiscard]] Instant next_event() const;
  [[nodiscard]] bool has_jobs() const { return !waiting_.empty(); }
  [[nodiscard]] std::size_t done() const { return next_ - waiting_.size(); }

  // Each of these says whether anything has happened.
  bool play_ends();
  bool play_arrivals();
  // Owners go on for ever, so their deeds are no events.
  [[nodiscard]] Instant next_deed() const { return owners_.next_deed(); }
  void play_owners();
  Result<core::Reply> apply(const core::Input& input);

  // What the core has sent to anybody but its nodes.
  [[nodiscard]] std::vector<core::Message> take_mail() { return std::exchange(mail_, {}); }
  // The visitor runs, and is counted, as that job of its home's.
  void host(JobId visitor, Player& home, JobId job) { visitors_[visitor] = {&home, job}; }

  [[nodiscard]] const core::SiteState& state() const { return state_; }
  [[nodiscard]] Replay finish() &&;

 private:
  using JobAtHome = std::pair<Player*, JobId>;
  struct Running {
    JobAtHome original;
    NodeId node{};
    Duration run_time{};
    Instant end{};
    std::optional<Instant> suspended;
    std::optional<Reason> reason;
    Stint stint;
    bool is_paused = false;  // By the site,
    bool is_frozen = false;  // or by an owner.
    bool was_warned = true;
  };

  [[nodiscard]] Instant submit_time(std::size_t place) const {
    return trace_.jobs[order_[place]].submit_time;
  }
  void submit(std::size_t job);
  void skip(std::size_t job, const char* cause, const std::string& message);
  void launch(const AttemptRecord& attempt);
  void steer(const link::Steer& order);
  void reschedule(AttemptId attempt, Running& running, std::optional<Reason> stop);
  void end(AttemptId attempt);
  void give_up_if_hopeless(JobId job);

  const Trace& trace_;
  const Instant& now_;
  std::vector<std::size_t> order_;  // Of the trace's jobs, by submit time.
  std::size_t next_ = 0;
  std::vector<core::Input> arrivals_;  // One for each kind of job.
  core::SiteState state_;
  Owners owners_;
  std::optional<Saving> saving_;
  std::unordered_map<JobId, Played> waiting_;  // Or running, here or elsewhere.
  std::unordered_map<JobId, JobAtHome> visitors_;
  std::unordered_map<AttemptId, Running> running_;
  std::set<std::pair<Instant, AttemptId>> ends_;
  std::vector<core::Message> mail_;
  Replay replay_;
};

}  // namespace sheaf::sim
