// log.h: tells the administrator, in the agent's log, what no outcome will.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <string_view>

namespace sheaf::keeper {

inline void log(std::string_view message) {
  std::fprintf(stderr, "sheaf-keeper[%d]: %.*s\n", getpid(), static_cast<int>(message.size()),
               message.data());
}

}  // namespace sheaf::keeper
