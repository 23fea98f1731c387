// sheaf-keeper: supervises attempts for an agent. protocol.h says how it is started and spoken to.
#include <fcntl.h>

#include <cstdio>
#include <exception>

#include "exec/keeper/keeper.h"
#include "exec/keeper/log.h"

int main(int argc, char** argv) try {
  using namespace sheaf::keeper;
  if (argc != 2 || fcntl(kListenFd, F_SETFL, O_NONBLOCK) != 0) {
    std::fputs("usage: sheaf-keeper JOURNAL\nA Sheaf agent starts this program to run a job.\n",
               stderr);
    return 2;
  }
  Keeper(argv[1]).run();
  return 0;
} catch (const std::exception& error) {
  sheaf::keeper::log(error.what());
  return 1;
}
