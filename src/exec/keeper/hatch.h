// hatch.h: the socket through which a job calls its site. See model/frame.h.
//
// It is the job's credential: the site takes whatever comes this way as from the keeper's present
// attempt, so the job holds no secret that could outlive it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exec/conduit.h"
#include "exec/protocol.h"

namespace sheaf::keeper {

// Only the program on an attempt's first node has one. CRIU could not save it.
[[nodiscard]] inline bool has_hatch(const Invocation& invocation, const Limits& limits) {
  return !invocation.seat.name.empty() && invocation.seat.node == 0 && !limits.is_cradled();
}

class Hatch {
 public:
  // Does nothing if it is open already.
  [[nodiscard]] Result<void> open(const std::string& path, const std::optional<Account>& account);
  // Ends every call, with those that wait to be taken.
  void hang_up();

  void watch(Poll& poll) const;
  void react(const Poll& poll);
  void hear(const Frame& frame);
  [[nodiscard]] std::vector<Frame> take() { return std::exchange(said_, {}); }

 private:
  struct Call {
    Conduit conduit;
    std::uint64_t sent = 0;
    std::uint64_t heard = 0;
    Moment heard_at;
    Moment beat_at;
  };

  void say(const std::string& session, Call& call, Frame frame);

  Fd listener_;
  std::map<std::string, Call> calls_;
  std::vector<Frame> said_;
};

}  // namespace sheaf::keeper
