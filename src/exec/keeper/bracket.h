// bracket.h: puts a queue's prolog and epilog round an attempt's program.
//
// Each is a process tree of its own, with the program's user, sandbox, variables, TMPDIR and
// output. The epilog runs however the program ended, and has no say in the outcome.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "exec/protocol.h"

namespace sheaf::keeper {

class Bracket {
 public:
  // Shell text. One of them may be empty.
  Bracket(std::string prolog, std::string epilog)
      : prolog_(std::move(prolog)), epilog_(std::move(epilog)) {}

  // Gives the first step.
  [[nodiscard]] Start begin(Start program);
  // Gives what the step that is running must obey.
  [[nodiscard]] Orders steer(const Orders& orders);
  // Gives the next step, if there is one.
  [[nodiscard]] std::optional<Start> step_ended(const Outcome& outcome);

  [[nodiscard]] bool has_begun() const { return phase_ != Phase::waiting; }
  [[nodiscard]] bool is_on_last_step() const {
    return phase_ == (epilog_.empty() ? Phase::program : Phase::epilog);
  }
  [[nodiscard]] bool runs_program() const { return phase_ == Phase::program; }
  [[nodiscard]] bool runs_epilog() const { return phase_ == Phase::epilog; }
  [[nodiscard]] const Outcome& outcome() const { return outcome_; }

 private:
  enum class Phase : std::uint8_t { waiting, prolog, program, epilog };

  [[nodiscard]] Orders step_orders() const;
  [[nodiscard]] Start hook(const std::string& text, const char* name) const;

  std::string prolog_;
  std::string epilog_;
  Start program_;
  Phase phase_ = Phase::waiting;
  Outcome outcome_;
};

}  // namespace sheaf::keeper
