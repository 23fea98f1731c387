// poll.h: one wait for the descriptors of several parts of a program that has no event loop.
#pragma once

#include <poll.h>

#include <map>

#include "exec/timetable.h"

namespace sheaf::keeper {

class Poll {
 public:
  // A negative descriptor is passed over.
  void watch(int fd, short events = POLLIN);
  void wake_by(Moment moment) { until_ = std::min(until_, moment); }

  void wait();

  // What has happened to it, if anything.
  [[nodiscard]] short news_of(int fd) const;
  [[nodiscard]] bool stirred(int fd) const { return news_of(fd) != 0; }

 private:
  std::map<int, short> wanted_;
  std::map<int, short> news_;
  Moment until_ = kNever;
};

}  // namespace sheaf::keeper
