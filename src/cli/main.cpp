// sheaf: the client.

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "cli/command.h"

int main(int argc, char** argv) try {
  return static_cast<int>(
      sheaf::cli::run_command_line(std::vector<std::string>(argv + 1, argv + argc)));
} catch (const std::exception& surprise) {
  std::ignore = std::fprintf(stderr, "sheaf: %s\n", surprise.what());
  return static_cast<int>(sheaf::cli::Exit::failure);
}
