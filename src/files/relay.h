// relay.h: hands blocks to another thread, so that a large file is hashed and written while its
// next blocks are being received and decrypted. At most a few blocks wait between the two.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "files/beneath.h"

namespace sheaf::files {

class Relay {
 public:
  explicit Relay(TakeBlock take) : take_(std::move(take)), thread_([this] { work(); }) {}
  ~Relay() { static_cast<void>(finish()); }

  // Leaves a used buffer in the block's place. Gives the error of any earlier block.
  [[nodiscard]] Result<void> hand(std::string& block);
  // Waits until every block has been taken.
  [[nodiscard]] Result<void> finish();

 private:
  void work();

  TakeBlock take_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> waiting_;
  std::vector<std::string> spare_;
  bool finished_ = false;
  Result<void> result_;
  std::thread thread_;
};

}  // namespace sheaf::files
