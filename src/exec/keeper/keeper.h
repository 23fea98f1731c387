// keeper.h: the keeper's loop: obeys the agent, drives the attempt, and keeps the journal in step.
#pragma once

#include <array>
#include <csignal>
#include <optional>
#include <string>

#include "exec/keeper/attempt.h"
#include "exec/keeper/bracket.h"
#include "exec/keeper/deference.h"
#include "exec/keeper/journal.h"
#include "exec/keeper/link.h"
#include "exec/keeper/rendezvous.h"
#include "exec/keeper/saver.h"
#include "exec/keeper/staging.h"

namespace sheaf::keeper {

// What engines send before they kill a job. The last two are only warnings.
inline constexpr std::array kEngineSignals{SIGTERM, SIGINT, SIGXCPU, SIGUSR1, SIGUSR2};

class Keeper {
 public:
  // A `bound` one has a steward for its agent, which nobody replaces. It bears the signals that an
  // engine sends to all of a job's processes, and kills its attempt if the steward dies.
  explicit Keeper(const std::string& journal_path, bool bound = false);

  // Returns when it holds no attempt and has no agent.
  // A bound one then gives the outcome that it could not hand over, if there is one.
  std::optional<Outcome> run(const std::optional<Setup>& predecessor);

 private:
  void revive(const std::optional<Setup>& predecessor);
  void wait_and_react();
  void obey(const std::string& line);
  void start(Start start);
  void steer(const Orders& orders);
  void pass_on_orders();
  void advance_saver();
  void run_program(Start start);
  void run_step(Start start);
  void launch_or_end(Start start);
  [[nodiscard]] Result<void> launch(Start start);
  void attempt_ended(Outcome outcome);
  void advance_rendezvous();
  void step_ended(Outcome outcome);
  void move_on(Outcome outcome);
  void advance_staging();
  void hold(Outcome outcome);
  void release();
  [[nodiscard]] Result<void> write_journal();
  void update_journal();
  void tell();

  std::string name_;  // Of its cgroups and its folder.
  Journal journal_;
  Record record_;
  Fd child_exits_;
  Link link_;
  std::optional<Workplace> workplace_;
  std::optional<Porter> porter_;
  std::optional<Staging> staging_;
  std::optional<Bracket> bracket_;
  std::optional<Rendezvous> rendezvous_;
  std::optional<Attempt> attempt_;  // Of a portable one, the step that is running.
  std::optional<Saver> saver_;
  Orders orders_;  // The site's, or the first node's.
  std::size_t signals_seen_ = 0;
  Deference deference_;
  Yield yield_;  // That it acts on, which may be another node's.
  std::optional<Orders> saver_orders_;
  Digest checkpoint_;
  bool bound_;
  bool began_ = false;
  bool stopped_ = false;
  bool mustered_ = false;
  bool outcome_is_told_ = false;
  bool status_is_due_ = false;
  bool vitals_are_due_ = false;
  Moment sync_at_ = kNever;
};

}  // namespace sheaf::keeper
