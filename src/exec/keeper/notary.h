// notary.h: changes files' modes and times for a step that Landlock confines under the agent's uid.
//
// Landlock does not cover those calls, so such a step could make them on any file of the node's
// owner. Its call filter hands them to the keeper instead, which makes them only beneath the
// folders that the step may write to.
#pragma once

#include <string>
#include <vector>

#include "base/posix.h"
#include "exec/poll.h"

struct seccomp_notif;

namespace sheaf::keeper {

// The descriptor by which a new step reaches its notary.
inline constexpr int kNotaryFd = 3;

// For the step: passes on its filter's listener, and keeps neither descriptor.
[[nodiscard]] Result<void> hand_to_notary(Fd listener);

class Notary {
 public:
  // `step` is to become the step's kNotaryFd.
  [[nodiscard]] static Result<Notary> open(const std::vector<std::string>& folders, Fd& step);

  void watch(Poll& poll) const { poll.watch(source_.get()); }
  void react(const Poll& poll);

 private:
  struct Root {
    std::string path;
    Fd folder;
  };

  void answer_call();
  // Gives an errno, or 0.
  [[nodiscard]] int carry_out(const seccomp_notif& call) const;
  // An empty path means the descriptor's own file. A failure leaves its cause in errno.
  [[nodiscard]] Fd find(const std::string& process, int base, std::string path, int flags) const;

  std::vector<Root> roots_;
  Fd source_;  // The socket until the listener has come through it, and then the listener.
  bool listening_ = false;
};

}  // namespace sheaf::keeper
