// saver.h: has a program that checkpoints save its work: every so often, and before it is moved.
//
// A program that exits at the signal has saved. Its files are sent, and unless it is being moved it
// is started again at once, within the same attempt. One that carries on, or has no handler, is
// held still while its files are copied, as is one in a cradle once that has its image. Never
// blocks.
#pragma once

#include <optional>
#include <variant>

#include "exec/keeper/attempt.h"
#include "exec/keeper/rendezvous.h"
#include "exec/keeper/staging.h"
#include "exec/keeper/summons.h"

namespace sheaf::keeper {

class Saver {
 public:
  // `staging` is null for an in-place attempt.
  Saver(Start program, Staging* staging);

  void steer(const Orders& orders) { program_.orders = orders; }
  // What the program must obey now.
  [[nodiscard]] Orders orders() const;

  // Call while the program runs.
  void watch_over(Attempt& attempt, Rendezvous* rendezvous);
  [[nodiscard]] Moment next_wake(const Attempt& attempt) const;
  void program_ended(Outcome outcome);
  // Call once it has. Gives nothing for now, the program to run again, or its outcome.
  using Next = std::variant<std::monostate, Start, Outcome>;
  [[nodiscard]] Next advance();

  // Adds that of its earlier runs.
  void add_usage(Usage& usage) const;

 private:
  enum class Phase : std::uint8_t {
    starting,
    running,
    signalled,
    imaged,    // Its cradle holds it still.
    released,  // And has been told to drop the image, which no longer counts.
    ending,    // It has saved, and what is left of it is being killed.
    ended,
  };

  [[nodiscard]] bool is_moving() const;
  [[nodiscard]] bool is_packing() const { return staging_ != nullptr && staging_->is_packing(); }
  void summon(Attempt& attempt, Rendezvous* rendezvous);
  void watch_cradle(Attempt& attempt, bool is_due);
  [[nodiscard]] bool has_image() const;
  void send_files(Attempt& attempt);
  void stop_waiting(Attempt& attempt);
  void wind_up(Attempt& attempt, Duration patience);

  Start program_;
  Staging* staging_;
  Checkpointing how_;
  Phase phase_ = Phase::starting;
  std::optional<Summons> summons_;
  bool carries_on_ = false;  // It has been seen to outlast the signal.
  // Both are in the present run's running time.
  Duration due_{};
  std::optional<Duration> deadline_;
  Usage earlier_;
  std::optional<Duration> saved_;
  std::optional<Outcome> outcome_;
};

}  // namespace sheaf::keeper
