// deliveries.h: writes a portable attempt's results to its job's directory, and only then tells the
// core that the attempt has ended. So a job that has ended has its results in place.
//
// Nothing here is stored: until the core has the outcome, the node goes on reporting it.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <utility>

#include "site/deputies.h"
#include "site/driver.h"
#include "site/staging.h"

namespace sheaf::site {

class Deliveries {
 public:
  Deliveries(Driver& driver, store::Archive& archive, Depot& depot, Staging& staging,
             Deputies& deputies, std::string site)
      : driver_(driver),
        archive_(archive),
        depot_(depot),
        staging_(staging),
        deputies_(deputies),
        site_(std::move(site)) {}

  void take(core::AttemptEnded report);

 private:
  using Task = std::pair<JobId, TaskIndex>;

  void begin(const Task& task);
  void finish(const Task& task, const std::string& directory, const Result<bool>& delivered);

  Driver& driver_;
  store::Archive& archive_;
  Depot& depot_;
  Staging& staging_;
  Deputies& deputies_;
  std::string site_;
  // A task's attempts are delivered in turn, so that a slow one never overwrites its successor's.
  std::map<Task, std::deque<core::AttemptEnded>> waiting_;
};

}  // namespace sheaf::site
