// doorway.h: what a site that listens on TCP shows to other machines.
#pragma once

#include <string>
#include <vector>

#include "net/authority.h"

namespace sheaf::site {

struct Doorway {
  net::Authority authority;
  std::string address;  // To dial. A wildcard stands for all of this machine's.

  [[nodiscard]] std::vector<std::string> addresses() const;
};

}  // namespace sheaf::site
