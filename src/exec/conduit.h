// conduit.h: carries bytes between this end's descriptors and the other end's, as frames.
//
// Each channel has a window of its own, so a reader that stalls holds up only its own writer, and
// nobody on the way has to buffer more than that. SIGPIPE must be blocked or ignored.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "base/posix.h"
#include "base/size.h"
#include "exec/poll.h"
#include "model/frame.h"

namespace sheaf::keeper {

// Channels 0 to 2 are the standard streams. Those from here on are connections.
inline constexpr std::uint32_t kFirstConnection = 3;

class Conduit {
 public:
  // Either may be missing. Both may block: they are used only as far as poll(2) promises.
  void add(std::uint32_t channel, Fd source, Fd sink);
  // For a command's standard streams. Gives its ends.
  [[nodiscard]] Result<std::array<Fd, 3>> open_pipes();
  void add_connection(std::uint32_t channel, Fd socket);

  void watch(Poll& poll) const;
  void move(const Poll& poll);

  // Passes over a frame that concerns no channel.
  void hear(const Frame& frame);
  // What an ended program has left in its pipes goes at once, however slow its reader is.
  void read_the_rest();
  [[nodiscard]] std::vector<Frame> take() { return std::exchange(said_, {}); }

  [[nodiscard]] std::size_t size() const { return channels_.size(); }
  // These concern the standard streams.
  [[nodiscard]] bool is_held_up() const;  // The other end has yet to pass some bytes on.
  [[nodiscard]] bool has_read_all() const;
  [[nodiscard]] bool has_written_all() const;
  // Why a write has failed, unless its reader had merely gone.
  [[nodiscard]] const Result<void>& writing() const { return writing_; }

 private:
  struct Channel {
    Fd source;
    Fd sink;
    std::int64_t room = kWindow;  // At the other end.
    std::string unwritten;
    bool is_ending = false;
  };

  void read_from(std::uint32_t number, Channel& channel);
  void write_to(std::uint32_t number, Channel& channel);

  std::map<std::uint32_t, Channel> channels_;
  std::vector<Frame> said_;
  Result<void> writing_;
};

[[nodiscard]] Fd copy_of(int fd);

}  // namespace sheaf::keeper
