// queries.h: the routes that only read.
//
// The store is read on another thread, so a long listing never delays scheduling, and shows only
// what would survive a crash. The core then adds why each waiting job waits.
#pragma once

#include <functional>
#include <string>

#include "site/agents.h"
#include "site/forecasts.h"
#include "site/route.h"
#include "site/turnstile.h"

namespace sheaf::site {

class Queries {
 public:
  Queries(net::Loop& loop, Driver& driver, Agents& agents, store::Archive archive,
          std::string site);

  [[nodiscard]] std::vector<Route> routes();

  // For routes that read the store in ways of their own. `ask` gives the JSON of the answer.
  void answer_from(const Call& call, std::function<Result<std::string>(store::Reader&)> ask);

  // Answers with the JobView alone.
  void glance(const Call& call);

 private:
  [[nodiscard]] Result<void> list(const Call& call);
  [[nodiscard]] Result<void> children(const Call& call);
  [[nodiscard]] Result<void> count(const Call& call);
  [[nodiscard]] Result<void> states(const Call& call);
  [[nodiscard]] Result<void> tasks(const Call& call);
  [[nodiscard]] Result<void> task_list(const Call& call);
  [[nodiscard]] Result<void> logs(const Call& call);
  [[nodiscard]] Result<void> show(const Call& call);
  [[nodiscard]] Result<void> why(const Call& call);
  [[nodiscard]] Result<void> history(const Call& call);

  template <class Ask, class Then>
  void read(const Call& call, const Ask& ask, const Then& then);
  void answer_list(const Call& call, std::vector<JobView> views);
  void answer_detail(const Call& call, JobDetail detail);
  void answer_why(const Call& call, Explanation why);
  // Calls back at once if none of the jobs waits its turn.
  void with_starts(std::vector<JobView> views, std::function<void(std::vector<JobView>)> then);

  Driver& driver_;
  Agents& agents_;
  store::Archive archive_;
  std::string site_;
  net::Worker reader_;
  Turnstile turnstile_;
  net::Worker forecaster_;
  Forecasts forecasts_;
};

}  // namespace sheaf::site
