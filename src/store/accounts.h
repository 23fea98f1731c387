// accounts.h: the tables of what attempts have used, of the site's capacity, and of allocations.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "model/accounting.h"
#include "model/allocation.h"
#include "store/database.h"

namespace sheaf::store {

void write(Database& db, const UseRecord& record);
void write(Database& db, const AllocationRecord& record);
void write(Database& db, const Sample& sample);
// Leaves hours after two days, days after ninety, and nothing after ten years.
void write(Database& db, const Thinning& thinning);

// Valid inside Archive::read.
class Accounts {
 public:
  explicit Accounts(Database& database) : db_(database) {}

  // Without any that are damaged.
  [[nodiscard]] std::map<std::int64_t, Labels> labels();

  // In the order of their ends: those that end after this place in that order, and start before
  // `until`. `take` gets the number of the labels too, and says whether to go on.
  struct Place {
    Instant end_time{};
    AttemptId attempt{};
  };
  void uses(Place after, Instant until, const std::function<bool(std::int64_t, const Use&)>& take);

  // Those that overlap the period, in no order.
  void samples(Instant from, Instant until, const std::function<void(const Sample&)>& take);

  // Says in `notices` which are damaged.
  [[nodiscard]] std::vector<AllocationRecord> allocations(std::vector<std::string>& notices);

 private:
  Database& db_;
};

}  // namespace sheaf::store
