// rendezvous.h: holds a program back until its other nodes and its client are there, and its
// outcome until they have had their say. A program that has neither needs none.
#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "exec/keeper/console.h"
#include "exec/keeper/gang.h"

namespace sheaf::keeper {

class Rendezvous {
 public:
  [[nodiscard]] static bool is_wanted_by(const Invocation& invocation);

  Rendezvous(Workplace& workplace, Start program);
  Rendezvous(const Rendezvous&) = delete;
  Rendezvous& operator=(const Rendezvous&) = delete;

  // Call while nothing runs. Gives nothing for now, the program to launch, or its outcome.
  using Next = std::variant<std::monostate, Start, Outcome>;
  [[nodiscard]] Next advance();
  // Until it has given the outcome.
  [[nodiscard]] bool is_under_way() const { return is_under_way_; }

  [[nodiscard]] Result<pid_t> launch(const Start& program);
  void program_ended(Outcome outcome);

  [[nodiscard]] std::optional<Contact> contact() const;
  void go(const Roster& roster);
  void steer(const Orders& orders);
  [[nodiscard]] std::optional<Orders> take_orders();
  // As Gang has them.
  [[nodiscard]] Yield heed(const Yield& own) { return gang_ ? gang_->heed(own) : own; }
  void summon(int signal) { gang_->summon(signal); }

  [[nodiscard]] std::string terminal() const { return console_ ? console_->device() : ""; }
  void hear(Frame frame);
  [[nodiscard]] std::vector<Frame> take_frames();

  void watch(Poll& poll) const;
  void react(const Poll& poll, Attempt* attempt);
  void follow(const Attempt& attempt);
  void add_usage(Usage& usage) const;

  void sign_off(Outcome& outcome);
  // The site may hear of the end.
  [[nodiscard]] bool is_settled() const;

 private:
  Workplace& workplace_;
  std::optional<Start> waiting_;
  std::optional<Outcome> ended_;
  bool is_under_way_ = true;
  std::optional<Porch> porch_;
  std::unique_ptr<Gang> gang_;
  std::optional<Console> console_;
};

}  // namespace sheaf::keeper
