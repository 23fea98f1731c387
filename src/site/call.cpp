#include "site/call.h"

#include <fmt/core.h>

#include "base/posix.h"
#include "base/text.h"

namespace sheaf::site {

// Users' names and arguments may be any bytes, but JSON readers insist on UTF-8.
void Call::send(const std::string& json) const {
  exchange->respond({.body = as_utf8(reword ? reword(json) : json)});
}

void Call::answer_verbatim(const Result<std::string>& json) const {
  json ? exchange->respond({.body = *json}) : refuse(json.error());
}

Result<void> Call::check_upgrade() const {
  if (exchange->request.upgrade) return {};
  return invalid(fmt::format("upgrade to {}", net::kUpgradeProtocol));
}

std::optional<std::string> Call::parameter(std::string_view name) const {
  const net::Query& query = exchange->request.query;
  const auto found = query.find(name);
  return found == query.end() ? std::nullopt : std::optional(found->second);
}

Result<std::optional<std::int64_t>> Call::number(std::string_view name, std::int64_t most) const {
  const auto text = parameter(name);
  if (!text) return std::nullopt;
  const auto value = parse_integer<std::int64_t>(*text);
  if (!value || *value < 0 || *value > most) {
    return invalid(fmt::format("{} must be a number from 0 to {}", name, most));
  }
  return value;
}

Result<std::optional<Instant>> Call::time(std::string_view name) const {
  const auto text = parameter(name);
  if (!text) return std::nullopt;
  return SHEAF_TRY(parse_rfc3339(*text).map_error(std::bind_front(located, std::string(name))));
}

void Call::audit(std::string action, std::string subject, std::string detail) const {
  (*auditor)(
      {0, wall_clock(), actor.user.name, std::move(action), std::move(subject), std::move(detail)});
}

Result<std::vector<State>> Call::states() const {
  const auto list = parameter("state");
  return list ? parse_states(*list) : std::vector<State>();
}

}  // namespace sheaf::site
