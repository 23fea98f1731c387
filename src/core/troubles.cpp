#include "core/troubles.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/allocation_views.h"
#include "core/node_views.h"
#include "model/hours.h"

namespace sheaf::core {
namespace {

constexpr double kLowPart = 0.1;

void add_troubles(const sched::Host& host, std::vector<Trouble>& all) {
  const std::string& name = host.spec.name;
  const std::string details = fmt::format("`sheaf nodes {}` says more", name);
  if (host.is(NodeKind::engine) && host.connected && !host.health.fault.empty()) {
    all.push_back({Topic::node_down, name,
                   fmt::format("engine {} does not answer: {}", name, host.health.fault),
                   "try its own commands as the site's user, and see to its `spool`; the site "
                   "takes a new PATH after `sheaf down`",
                   true});
  }
  if (!host.is(NodeKind::agent)) return;
  if (!host.connected) {
    if (host.lending.is_lent || host.lending.is_asleep || host.drained) return;
    all.push_back(
        {Topic::node_down, name, trouble_with(host),
         fmt::format("run `sheaf up` there, or `sheaf nodes remove {}` if it is gone for good",
                     name),
         true});
    return;
  }
  if (host.drained ? host.drained->starts_with(kDrainedBySite) : !host.health.fault.empty()) {
    all.push_back({Topic::node_down, name, trouble_with(host),
                   host.drained ? fmt::format("mend it, then `sheaf nodes resume {}`", name)
                                : "it takes jobs again once that is mended",
                   true});
  }
  for (const Symptom& symptom : host.health.failing) {
    if (!symptom.is_disk && symptom.message == host.health.fault) continue;
    all.push_back({symptom.is_disk ? Topic::disk_filling : Topic::node_down,
                   name + " " + symptom.check, fmt::format("on node {}, {}", name, symptom.message),
                   symptom.is_disk ? "make room there" : details});
  }
}

}  // namespace

bool is_out_of_sight(const SiteState& state, std::string_view subject) {
  return std::ranges::any_of(state.hosts, [&](const auto& it) {
    return !it.second.connected && subject.starts_with(it.second.spec.name + " ");
  });
}

std::vector<Trouble> troubles_of(const SiteState& state) {
  std::vector<Trouble> all;
  for (const auto& [id, host] : state.hosts) add_troubles(host, all);
  for (const auto& [id, peer] : state.grid.peers) {
    if (peer.connected) continue;
    all.push_back({Topic::peer_down, peer.name, fmt::format("site {} cannot be reached", peer.name),
                   fmt::format("`sheaf sites {0}` says why, if this site dials it; if it has ended "
                               "the link, run `sheaf sites remove {0}` here too",
                               peer.name),
                   true});
  }
  for (const AllocationView& it : allocation_views(state, {})) {
    const double left = it.cpu_hours - it.spent_cpu_hours;
    if (left >= kLowPart * it.cpu_hours) continue;
    all.push_back({Topic::allocation_low, it.project,
                   fmt::format("project {} has {} of its {} CPU hours left until {}", it.project,
                               amount_in_words(std::max(left, 0.0)), amount_in_words(it.cpu_hours),
                               to_rfc3339(it.until).substr(0, 10)),
                   fmt::format("an administrator of site {} can raise its `cpu_hours`", it.home)});
  }
  return all;
}

}  // namespace sheaf::core
