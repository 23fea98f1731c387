// lookout.h: announces each trouble once when it has lasted, and once more when it is over.
//
// It looks only while somebody has subscribed to troubles.
#pragma once

#include <map>
#include <set>

#include "core/troubles.h"
#include "formats/home.h"
#include "site/notifier.h"

namespace sheaf::site {

class Lookout {
 public:
  Lookout(net::Loop& loop, Driver& driver, Notifier& notifier, Home home,
          const SiteSettings& settings)
      : driver_(driver),
        notifier_(notifier),
        home_(std::move(home)),
        settings_(settings),
        soon_(loop),
        later_(loop) {}

  void load(const std::vector<AlarmRecord>& raised);
  void stirred();

  // With the site's own disk.
  [[nodiscard]] std::vector<core::Trouble> troubles() const;

 private:
  using Clock = std::chrono::steady_clock;
  using Key = std::pair<Topic, std::string>;

  void look();
  void tell(const Key& key, std::string message, bool resolved);

  Driver& driver_;
  Notifier& notifier_;
  Home home_;
  const SiteSettings& settings_;
  Clock::time_point began_ = Clock::now();
  std::map<Key, Clock::time_point> since_;
  std::set<Key> raised_;
  net::Timer soon_;
  net::Timer later_;
};

}  // namespace sheaf::site
