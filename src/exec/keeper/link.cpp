#include "exec/keeper/link.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/size.h"

namespace sheaf::keeper {

void Link::watch(Poll& poll) const {
  poll.watch(connection_.get(), static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT));
}

void Link::receive() {
  std::array<char, 32 * kKiB> block;
  const ssize_t count = read(connection_.get(), block.data(), block.size());
  if (count > 0) {
    received_.append(block.data(), static_cast<std::size_t>(count));
  } else if (count == 0 || errno != EAGAIN) {
    *this = {};  // An unfinished line is dropped with its connection.
  }
}

std::optional<std::string> Link::take_line() {
  const std::size_t end = received_.find('\n', searched_);
  if (end == std::string::npos) {
    searched_ = received_.size();
    return std::nullopt;
  }
  std::string line = received_.substr(0, end);
  received_ = received_.substr(end + 1);
  searched_ = 0;
  return line;
}

bool Link::exchange(const Poll& poll) {
  if (!connected() || !poll.stirred(connection_.get())) return false;
  flush();
  receive();
  return true;
}

void Link::send(const std::string& line) {
  if (!connected()) return;
  unsent_.append(line).push_back('\n');
  flush();
}

void Link::flush() {
  if (unsent_.empty()) return;
  const ssize_t count = ::send(connection_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (count >= 0) {
    unsent_.erase(0, static_cast<std::size_t>(count));
  } else if (errno != EAGAIN) {
    unsent_.clear();  // The other end has gone, but its last lines may still be unread.
  }
}

}  // namespace sheaf::keeper
