// starter.h: tells whoever has started a daemon, `sheaf up` or systemd, how that has gone.
#pragma once

#include <string>

#include "base/posix.h"

namespace sheaf {

class Starter {
 public:
  // Takes systemd's variable out of the environment, so that no child speaks for the daemon.
  explicit Starter(Fd pipe);

  // Only the first call counts.
  void tell(const Result<void>& started);

 private:
  Fd pipe_;
  std::string socket_;
};

}  // namespace sheaf
