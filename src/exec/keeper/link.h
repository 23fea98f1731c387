// link.h: the keeper's end of a socket: one peer at a time, and never a wait for it.
#pragma once

#include <poll.h>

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
  // What to wait for: a new connection, or else this one.
  [[nodiscard]] pollfd interest() const;

  // Takes a waiting connection, if there is one.
  bool accept();

  // Reads what has come. The connection ends only after all that it sent has been read.
  void receive();
  // Writes and reads, if the wait has news of the connection, and says whether it had.
  [[nodiscard]] bool exchange(const Poll& poll);
  [[nodiscard]] std::optional<std::string> take_line();

  // Whether the last line has left. Sending only then bounds what a deaf agent can cost.
  [[nodiscard]] bool ready() const { return connected() && unsent_.empty(); }
  void send(const std::string& line);
  void flush();

 private:
  Fd connection_;
  std::string received_;
  std::size_t searched_ = 0;  // This much of it holds no line end.
  std::string unsent_;
};

}  // namespace sheaf::keeper
