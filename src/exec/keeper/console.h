// console.h: the keeper's end of an interactive attempt: its pipes or terminal, and connections to
// its ports. See model/frame.h.
//
// The keeper holds them, and no process of the job, so the last output still arrives when the job
// has been killed.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "exec/conduit.h"
#include "exec/ledger.h"
#include "exec/protocol.h"

namespace sheaf::keeper {

class Console {
 public:
  Console(const Start& program, std::optional<Account> account);

  // The program begins only then, with the right size of window.
  [[nodiscard]] bool has_client() const { return size_.has_value(); }

  // Gives the program's ends.
  [[nodiscard]] Result<std::array<Fd, 3>> open_streams();
  void launched(pid_t first);
  void program_ended();
  // The client has only a moment left to take the rest.
  void hurry();

  void watch(Poll& poll) const;
  void react(const Poll& poll);
  void hear(Frame given);
  [[nodiscard]] std::vector<Frame> take();

  [[nodiscard]] bool is_settled() const;
  // Of its terminal, if it has one.
  [[nodiscard]] const std::string& device() const { return device_; }

 private:
  [[nodiscard]] Result<std::array<Fd, 3>> open_terminal();
  void resize() const;
  void connect(std::uint32_t channel, std::uint16_t port);

  bool wants_terminal_;
  std::optional<Sandbox> sandbox_;
  std::optional<Account> account_;
  Ledger ledger_;
  Conduit conduit_;
  bool is_within_line_ = false;  // Of its input.
  bool is_open_ = false;
  Fd terminal_;
  std::string device_;
  std::optional<std::int64_t> size_;
  pid_t first_ = 0;
  bool is_hurried_ = false;
  Moment deadline_ = kNever;
};

}  // namespace sheaf::keeper
