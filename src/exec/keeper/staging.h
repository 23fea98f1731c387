// staging.h: sees a portable attempt through: its files in, its program, and its results out.
//
// It gives the porter its errands, and tells the keeper which step to run. A stop order kills a
// porter that is at work, and one that dies is replaced. Never blocks.
#pragma once

#include <cstdint>
#include <variant>

#include "exec/errand.h"
#include "exec/keeper/porter.h"

namespace sheaf::keeper {

class Staging {
 public:
  Staging(Porter& porter, Errand errand);

  void steer(const Orders& orders);
  // What the step that is running must obey.
  [[nodiscard]] Orders step_orders() const;
  void step_ended(const Outcome& outcome);

  // Call while no step runs. Gives nothing for now, a step to run, or the attempt's outcome.
  using Next = std::variant<std::monostate, Start, Outcome>;
  [[nodiscard]] Next advance();

  // While the program runs: sends a checkpoint. Gives the porter's pid, which may be new.
  pid_t save(Duration run_time);
  void follow_save();
  [[nodiscard]] bool is_packing() const { return save_ == Save::packing; }
  [[nodiscard]] bool is_saving() const { return save_ != Save::none; }
  [[nodiscard]] const Digest& checkpoint() const { return checkpoint_; }

  [[nodiscard]] bool runs_program() const { return phase_ == Phase::running; }
  [[nodiscard]] bool stopped() const {
    return errand_.start.orders.stop && phase_ == Phase::leaving && !interrupted_;
  }
  // The program's, once it has ended.
  [[nodiscard]] const Usage& usage() const { return errand_.outcome.usage; }

 private:
  enum class Phase : std::uint8_t { arriving, running, leaving };
  enum class Save : std::uint8_t { none, packing, sending };

  void leave(Purpose purpose, Outcome outcome);
  void break_off();
  [[nodiscard]] Next heed(PorterReport report);
  [[nodiscard]] Start start_of(Step step) const;

  Porter& porter_;
  Errand errand_;
  Phase phase_ = Phase::arriving;
  Save save_ = Save::none;
  Digest checkpoint_;
  bool errand_is_due_ = true;
  bool interrupted_ = false;  // By a stop order that came while the porter was at work.
  int porters_lost_ = 0;
  Duration staging_cpu_time_{};
};

}  // namespace sheaf::keeper
