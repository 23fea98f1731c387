// quarters.h: what a steward sets up on its node, where no agent has been before it.
#pragma once

#include "exec/guest_locks.h"
#include "exec/protocol.h"

namespace sheaf::keeper {

class Quarters {
 public:
  Quarters() = default;
  Quarters(const Quarters&) = delete;
  Quarters& operator=(const Quarters&) = delete;
  ~Quarters();

  // Gives the Start a scratch folder, and if it is portable the strongest sandbox that works here.
  [[nodiscard]] Result<void> furnish(Start& start, bool must_confine);

  [[nodiscard]] const std::string& scratch() const { return scratch_; }

 private:
  [[nodiscard]] Result<Account> guest_account();

  std::string scratch_;
  std::optional<GuestLocks> locks_;
};

}  // namespace sheaf::keeper
