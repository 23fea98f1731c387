#include "site/router.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/enum.h"
#include "base/text.h"
#include "site/openapi.h"

namespace sheaf::site {
namespace {

// Gives the text in the place of "{id}" or "{name}", or an empty one, if the path fits the pattern.
std::optional<std::string_view> match(std::string_view pattern, std::string_view path) {
  const auto wanted = split(pattern, '/');
  const auto given = split(path, '/');
  if (wanted.size() != given.size()) return std::nullopt;
  std::string_view id;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const std::string_view ending = wanted[i].substr(wanted[i].find('}') + 1);
    if (wanted[i].starts_with('{') && given[i].size() > ending.size() &&
        given[i].ends_with(ending)) {
      id = given[i].substr(0, given[i].size() - ending.size());
    } else if (wanted[i] != given[i]) {
      return std::nullopt;
    }
  }
  return id;
}

bool names(const Route& route, Role role) { return std::ranges::count(route.roles, role) > 0; }

Result<void> check_role(const Route& route, Role role) {
  if (names(route, role) || (role == Role::administrator && names(route, Role::user))) return {};
  if (role == Role::job)
    return fail(ErrorCode::forbidden, "a job can only submit, watch and control its own children");
  if (role == Role::tes)
    return fail(ErrorCode::forbidden, "a TES token is good for the TES routes only");
  std::vector<std::string> roles;
  roles.reserve(route.roles.size());
  for (const Role wanted : route.roles) {
    if (wanted == Role::job || wanted == Role::tes) continue;
    roles.push_back(
        fmt::format("{} {}", wanted == Role::administrator ? "an" : "a", name_of(wanted)));
  }
  return fail(ErrorCode::forbidden, fmt::format("only {} may do this", join(roles, " or ")));
}

}  // namespace

Router::Router(Gate& gate, std::vector<Route> routes, Resolve resolve,
               std::function<void(AuditEntry)> auditor)
    : gate_(gate),
      routes_(std::move(routes)),
      resolve_(std::move(resolve)),
      auditor_(std::move(auditor)) {
  routes_.push_back({"GET", "/v1/openapi.json", {Role::user}, [this](const Call& call) {
                       call.exchange->respond({.body = openapi_of(routes_)});
                       return Result<void>();
                     }});
  routes_.push_back({"GET", "/v1/routes", {Role::user}, std::bind_front(&Router::list, this)});
}

void Router::serve(std::shared_ptr<net::Exchange> exchange) {
  Call call{.exchange = std::move(exchange), .auditor = &auditor_};
  if (const auto taken = dispatch(call); !taken) call.refuse(taken.error());
}

Result<void> Router::dispatch(Call& call) {
  const net::Request& request = call.exchange->request;
  const auto route = std::ranges::find_if(routes_, [&](const Route& it) {
    return it.method == request.method && match(it.path, request.path);
  });
  // Such a route finds out for itself who is calling.
  const Role unknown = call.exchange->web_caller ? Role::browser : Role::stranger;
  if (route != routes_.end()) call.word = match(route->path, request.path).value_or("");
  if (route != routes_.end() && names(*route, unknown) && !call.exchange->account &&
      !call.exchange->attempt) {
    return route->handle(call);
  }
  Caller caller = SHEAF_TRY(gate_.identify(*call.exchange));
  if (route == routes_.end()) {
    return fail(ErrorCode::not_found,
                fmt::format("there is no route {} {}", request.method, in_quotes(request.path)),
                "GET /v1/routes lists those that this site has");
  }
  SHEAF_TRY(check_role(*route, caller.role));
  call.actor = std::move(caller.actor);
  call.node = caller.node;
  call.warrant = caller.warrant;
  call.job = caller.job;
  if (route->path.find("{id}") != std::string::npos) {
    call.ref = SHEAF_TRY(TaskRef::parse(call.word).and_then(resolve_));
  }
  return route->handle(call);
}

Result<void> Router::list(const Call& call) const {
  std::vector<RouteView> views;
  for (const Route& route : routes_) {
    RouteView& view = views.emplace_back(RouteView{std::string(route.method), route.path});
    for (const Role role : route.roles) view.roles.emplace_back(name_of(role));
  }
  call.answer<std::vector<RouteView>>(std::move(views));
  return {};
}

}  // namespace sheaf::site
