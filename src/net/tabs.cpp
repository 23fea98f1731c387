#include "net/tabs.h"

#include <algorithm>
#include <bit>

namespace sheaf::net {
namespace {

// These are kept for long enough to be told why they are refused.
constexpr std::size_t kMostOver = 64;

}  // namespace

std::pair<std::shared_ptr<Tab>, Tabs::Standing> Tabs::open(const std::string& caller,
                                                           const Leash& connection) {
  if (tabs_.size() > 2 * after_sweep_) {
    std::erase_if(tabs_, [](const auto& entry) {
      return std::ranges::all_of(entry.second->connections, &Leash::is_closed);
    });
    after_sweep_ = tabs_.size();
  }
  std::shared_ptr<Tab>& tab = tabs_[caller];
  if (!tab) tab = std::make_shared<Tab>();
  std::vector<Leash>& open = tab->connections;
  if (open.size() >= kMostConnectionsOfACaller || std::has_single_bit(open.size()))
    std::erase_if(open, [](const Leash& it) { return it.is_closed(); });
  if (open.size() >= kMostConnectionsOfACaller + kMostOver) return {tab, Standing::far_over};
  open.push_back(connection);
  return {tab, open.size() > kMostConnectionsOfACaller ? Standing::over : Standing::within};
}

}  // namespace sheaf::net
