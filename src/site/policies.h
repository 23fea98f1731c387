// policies.h: the routes that show queues, shares and allocations, or take a new policy.
#pragma once

#include <vector>

#include "formats/home.h"
#include "site/driver.h"
#include "site/route.h"

namespace sheaf::site {

class Policies {
 public:
  Policies(Driver& driver, Home home) : driver_(driver), home_(std::move(home)) {}

  [[nodiscard]] std::vector<Route> routes();

 private:
  [[nodiscard]] Result<void> queues(const Call& call) const;
  [[nodiscard]] Result<void> shares(const Call& call) const;
  [[nodiscard]] Result<void> allocations(const Call& call) const;
  // Takes the policy that `sheaf up` or `sheaf policy reload` has checked and remembered, so that a
  // restart finds the same.
  [[nodiscard]] Result<void> reload(const Call& call);

  Driver& driver_;
  Home home_;
};

}  // namespace sheaf::site
