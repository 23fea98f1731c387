// tabs.h: what each known caller has of a listener, so that none can use it all up.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/size.h"
#include "net/channel.h"

namespace sheaf::net {

inline constexpr std::size_t kMostConnectionsOfACaller = 4096;
inline constexpr std::int64_t kMostBytesOfACaller = 256 * kMiB;

struct Tab {
  std::vector<Leash> connections;  // Some may have closed. An upgraded one still counts.
  std::int64_t bytes = 0;          // Of requests and answers that are under way.
};

class Tabs {
 public:
  enum class Standing : std::uint8_t { within, over, far_over };

  // Counts the connection, unless the caller is far over the limit.
  [[nodiscard]] std::pair<std::shared_ptr<Tab>, Standing> open(const std::string& caller,
                                                               const Leash& connection);

 private:
  std::map<std::string, std::shared_ptr<Tab>> tabs_;
  std::size_t after_sweep_ = 0;
};

}  // namespace sheaf::net
