// link.h: lines to and from a socket, with never a wait for its other end.
#pragma once

#include <optional>
#include <string>

#include "base/posix.h"
#include "exec/poll.h"

namespace sheaf::keeper {

class Link {
 public:
  Link() = default;
  explicit Link(Fd connection) : connection_(std::move(connection)) {}

  [[nodiscard]] bool connected() const { return static_cast<bool>(connection_); }

  void watch(Poll& poll) const;
  // Writes and reads, if the wait has news of the connection, and says whether it had. The
  // connection ends only after all that it sent has been read.
  [[nodiscard]] bool exchange(const Poll& poll);
  [[nodiscard]] std::optional<std::string> take_line();

  // Whether the last line has left. Sending only then bounds what a deaf agent can cost.
  [[nodiscard]] bool ready() const { return connected() && unsent_.empty(); }
  void send(const std::string& line);

 private:
  void receive();
  void flush();

  Fd connection_;
  std::string received_;
  std::size_t searched_ = 0;  // This much of it holds no line end.
  std::string unsent_;
};

}  // namespace sheaf::keeper
