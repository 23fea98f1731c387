#include "site/doorway.h"

#include "net/tcp.h"

namespace sheaf::site {

std::vector<std::string> Doorway::addresses() const {
  std::vector<std::string> texts;
  for (const auto& way : net::ways_to(net::Address::parse(address).value_or(net::Address()))) {
    texts.push_back(way.text());
  }
  return texts;
}

}  // namespace sheaf::site
