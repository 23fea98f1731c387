// porter.h: the keeper's porter: a child that it starts when needed, and never waits for.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "exec/errand.h"
#include "exec/keeper/link.h"

namespace sheaf::keeper {

class Porter {
 public:
  Porter(std::string program, const std::string& keeper_name, bool steps_aside = false);
  Porter(const Porter&) = delete;
  Porter& operator=(const Porter&) = delete;
  ~Porter() { dismiss(); }

  [[nodiscard]] Result<void> send(const Errand& errand);
  void answer(const Outcome& of_step);

  void watch(Poll& poll) const { link_.watch(poll); }
  // Says whether there was any news of it.
  bool exchange(const Poll& poll) { return link_.exchange(poll); }
  [[nodiscard]] std::optional<PorterReport> take_report();

  [[nodiscard]] bool present() const { return link_.connected(); }
  [[nodiscard]] pid_t pid() const { return pid_; }
  // When this returns it writes no more.
  void dismiss();

 private:
  [[nodiscard]] Result<void> start();

  std::string program_;
  std::string marker_;
  bool steps_aside_;
  pid_t pid_ = 0;
  Link link_;
};

}  // namespace sheaf::keeper
