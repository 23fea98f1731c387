#include "site/audit.h"

#include <fmt/core.h>

#include <boost/mp11/algorithm.hpp>

#include "base/posix.h"
#include "base/sha256.h"
#include "base/text.h"

namespace sheaf::site {
namespace {

constexpr std::size_t kDigestLength = 12;

std::string short_hash(std::string_view json) { return sha256_hex(json).substr(0, kDigestLength); }

template <class Part>
void compare(std::string_view name, const Part& before, const Part& after,
             std::vector<std::string>& found) {
  if constexpr (requires { before.front().name; }) {
    const std::string_view noun = name.substr(0, name.size() - 1);
    const std::size_t earlier = found.size();
    for (const auto& item : after) {
      const auto* old = find_named(before, item.name);
      if (old == nullptr || *old != item)
        found.push_back(
            fmt::format("{} {} {}", old == nullptr ? "added" : "changed", noun, item.name));
    }
    for (const auto& item : before) {
      if (find_named(after, item.name) == nullptr)
        found.push_back(fmt::format("removed {} {}", noun, item.name));
    }
    if (found.size() > earlier) return;
  }
  if (before != after) found.push_back(fmt::format("changed {}", name));
}

Result<std::vector<AuditEntry>> read(store::Archive& archive, const store::AuditFilter& filter) {
  return archive.read([&](store::Reader& reader) -> Result<std::vector<AuditEntry>> {
    return reader.tidings().audit(filter);
  });
}

Result<void> list(store::Archive& archive, const Call& call) {
  store::AuditFilter filter{.user = call.parameter("user"), .action = call.parameter("action")};
  filter.since = SHEAF_TRY(call.time("since")).value_or(Instant{});
  filter.before = SHEAF_TRY(call.number("before"));
  filter.limit = SHEAF_TRY(call.number("limit", kPageSize)).value_or(kPageSize);
  call.answer(read(archive, filter));
  return {};
}

}  // namespace

Route audit_route(store::Archive& archive) {
  return {"GET", "/v1/audit", {Role::administrator}, std::bind_front(list, std::ref(archive))};
}

Result<void> audit_configuration(Driver& driver, store::Archive& archive,
                                 const SiteSettings& settings, const std::string& owner) {
  for (const auto& [action, digest] :
       {std::pair("policy.change", digest_of(driver.state().policy())),
        std::pair("settings.change", short_hash(to_json(settings)))}) {
    const auto last = SHEAF_TRY(read(archive, {.action = action, .limit = 1}));
    if (last.empty() || last.front().subject != digest)
      driver.record(AuditEntry{0, wall_clock(), owner, action, digest, "as the site started"});
  }
  return {};
}

std::string digest_of(const Policy& policy) { return short_hash(to_json(policy)); }

std::string differences(const Policy& before, const Policy& after) {
  std::vector<std::string> found;
  boost::mp11::mp_for_each<boost::describe::describe_members<Policy, boost::describe::mod_public>>(
      [&](auto part) { compare(part.name, before.*part.pointer, after.*part.pointer, found); });
  return join(found, ", ");
}

}  // namespace sheaf::site
