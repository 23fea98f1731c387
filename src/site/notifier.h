// notifier.h: keeps people's subscriptions, and turns events into notices for those who want them.
//
// A notice is stored in the commit of its event. A job has one for its start and one for its end,
// however many tasks it has.
#pragma once

#include <map>

#include "site/driver.h"
#include "site/gate.h"
#include "site/route.h"

namespace sheaf::site {

class Notifier {
 public:
  Notifier(Driver& driver, Gate& gate, const NotifySettings& settings)
      : driver_(driver), gate_(gate), settings_(settings) {}

  void load(const std::vector<SubscriptionRecord>& stored);
  [[nodiscard]] std::vector<Route> routes();

  // Passes over those that are no job's start or end.
  void hear(const Event& event);
  // To its subscribers. News of an allocation is only for its project's members and administrators.
  void announce(const Notice& notice);
  [[nodiscard]] bool has_watchers() const;

 private:
  [[nodiscard]] Result<void> list(const Call& call) const;
  [[nodiscard]] Result<void> subscribe(const Call& call);
  [[nodiscard]] Result<void> unsubscribe(const Call& call);
  void save(const Call& call, const SubscriptionRecord& record);
  [[nodiscard]] bool wants(const SubscriptionRecord& subscription, Topic event);
  [[nodiscard]] bool is_in_project(const User& user, const std::string& project);

  Driver& driver_;
  Gate& gate_;
  const NotifySettings& settings_;
  std::map<std::int64_t, SubscriptionRecord> subscriptions_;
  std::int64_t last_id_ = 0;
};

}  // namespace sheaf::site
