// router.h: finds a request's route, and lets through only the roles that the route names.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "site/gate.h"
#include "site/route.h"

namespace sheaf::site {

class Router {
 public:
  // Gives the job or task that an {id} stands for.
  using Resolve = std::function<Result<TaskRef>(const TaskRef&)>;

  // Adds the routes that describe them all.
  Router(Gate& gate, std::vector<Route> routes, Resolve resolve,
         std::function<void(AuditEntry)> auditor);
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;

  void serve(std::shared_ptr<net::Exchange> exchange);

 private:
  [[nodiscard]] Result<void> dispatch(Call& call);
  [[nodiscard]] Result<void> list(const Call& call) const;

  Gate& gate_;
  std::vector<Route> routes_;
  Resolve resolve_;
  std::function<void(AuditEntry)> auditor_;
};

}  // namespace sheaf::site
