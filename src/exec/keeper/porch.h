// porch.h: where an attempt's other nodes, and its own processes, come to its keeper.
//
// It listens only for as long as the program runs, and reads nothing but one short line from a
// caller that has not proved the key.
#pragma once

#include <list>
#include <string>

#include "exec/keeper/attempt.h"
#include "exec/keeper/link.h"
#include "exec/poll.h"

namespace sheaf::keeper {

class Porch {
 public:
  [[nodiscard]] static Result<Porch> open(const Workplace& workplace, const Start& program);

  [[nodiscard]] const Contact& contact() const { return contact_; }

  // Empty if the attempt may not use the network, and so has no usher.
  [[nodiscard]] Fd take_ushers_end() { return std::move(ushers_end_); }
  // Once the kit is there.
  [[nodiscard]] Result<void> open_door(const Workplace& workplace);
  [[nodiscard]] bool usher_is_ready() const { return usher_is_ready_; }

  void watch(Poll& poll) const;
  // Says whether the job is starting something.
  bool react(const Poll& poll, const Layout& layout, const Attempt* attempt);
  // From the first node's keeper.
  [[nodiscard]] Fd take_tie() { return std::move(tie_); }

  // Ends the usher too.
  void close();

 private:
  struct Stranger {
    Fd socket;
    std::string nonce;
    std::string said;
    Moment deadline;
  };

  void greet();
  // Says whether it has been dealt with.
  [[nodiscard]] bool hear(Stranger& stranger);
  void answer_door(const Layout& layout, const Attempt* attempt);

  Contact contact_;
  Fd listener_;
  Fd door_;
  Fd to_usher_;
  Fd ushers_end_;
  bool usher_is_ready_ = false;
  std::list<Stranger> strangers_;
  std::list<Link> insiders_;
  Fd tie_;
};

}  // namespace sheaf::keeper
