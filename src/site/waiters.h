// waiters.h: holds `wait` requests open until their jobs end. They cost nothing meanwhile.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "site/queries.h"

namespace sheaf::site {

// A waiter is always answered with the job as stored, and asks again if that has not ended.
class Waiters {
 public:
  Waiters(net::Loop& loop, Driver& driver, Queries& queries)
      : loop_(loop), driver_(driver), queries_(queries) {}

  [[nodiscard]] Route route();

  void job_changed(JobId job);

 private:
  struct Waiter {
    Call call;
    std::optional<std::int64_t> progress;
    std::unique_ptr<net::Timer> deadline;
  };
  using Table = std::multimap<JobId, Waiter>;

  // With `progress`, a change in progress_of() also ends the wait; so does `timeout_ms`.
  [[nodiscard]] Result<void> add(const Call& call);
  [[nodiscard]] bool is_over(const Waiter& waiter) const;
  void release(Table::iterator waiter);

  net::Loop& loop_;
  Driver& driver_;
  Queries& queries_;
  Table waiters_;
};

}  // namespace sheaf::site
