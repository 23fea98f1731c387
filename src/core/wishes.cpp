#include "core/wishes.h"

#include <algorithm>

#include "base/text.h"
#include "broker/survey.h"
#include "sched/objection.h"
#include "sched/pace.h"

namespace sheaf::core {
namespace {

std::vector<std::string> known_sites(const Grid& grid) {
  std::vector<std::string> names{grid.name};
  for (const auto& [id, peer] : grid.peers) {
    names.push_back(peer.name);
    for (const Acquaintance& site : peer.capability.beyond) names.push_back(site.name);
  }
  return names;
}

}  // namespace

std::vector<std::string> spelled_out(const Policy& policy, const std::vector<std::string>& names) {
  std::vector<std::string> sites;
  for (const std::string& name : names) {
    const Organisation* organisation = find_named(policy.organisations, name);
    for (const std::string& site :
         organisation != nullptr ? organisation->sites : std::vector{name}) {
      if (!lists(sites, site)) sites.push_back(site);
    }
  }
  std::ranges::sort(sites);
  return sites;
}

Result<SiteWishes> checked_wishes(const SiteState& state, const Request& request,
                                  std::vector<Error>& warnings) {
  SiteWishes wishes = request.sites;
  if (wishes == SiteWishes{}) return wishes;
  const std::vector<std::string> known = known_sites(state.grid);
  for (auto* names : {&wishes.only, &wishes.never, &wishes.preferred}) {
    for (const std::string& name : *names) {
      if (lists(known, name) || find_named(state.policy().organisations, name) != nullptr) continue;
      Error error{.message = "this site knows no site " + in_quotes(name),
                  .hint = "it knows " + some_of(known),
                  .field = "site"};
      if (names == &wishes.only) return fail(std::move(error));
      warnings.push_back(std::move(error));
    }
    *names = spelled_out(state.policy(), *names);
  }
  const auto is_out = [&](const std::string& name) {
    return broker::ruled_out(wishes, name).has_value();
  };
  wishes.must_leave = is_out(state.grid.name);
  if (wishes.must_leave && !request.portable) {
    return fail(
        {.message = "a job that runs in place cannot go to another site",
         .hint = "make it portable: add --portable and --stage-in, or submit a job directory",
         .field = "site"});
  }
  if (std::ranges::all_of(known, is_out)) {
    return fail({.message = wishes.sealed_to.empty()
                                ? "the job rules out every site"
                                : "the job is sealed to " + some_of(wishes.sealed_to) +
                                      ", and can run nowhere else",
                 .hint = "`sheaf sites` lists the sites that this one knows",
                 .field = "site"});
  }
  return wishes;
}

Result<void> check_pinning(const Policy& policy, const Actor& actor,
                           const std::vector<std::string>& only) {
  if (policy.pinning || actor.admin || only.empty()) return {};
  return fail({ErrorCode::forbidden, "this site does not let users choose where a job runs",
               "--prefer-site and --exclude-site are allowed", "site"});
}

bool has_peer_for(const SiteState& state, const Terms& terms,
                  const std::vector<std::string>& route) {
  const SiteWishes& wishes = terms.request.sites;
  const auto is_allowed = [&](const auto& site) { return !broker::ruled_out(wishes, site.name); };
  return std::ranges::any_of(state.grid.peers, [&](const auto& entry) {
    const Peer& peer = entry.second;
    if (!state.policy().for_peer(peer.name).send || lists(wishes.never, peer.name) ||
        std::ranges::count(route, peer.site_id) > 0) {
      return false;
    }
    if (is_allowed(peer)) return broker::might_hold(peer.capability, terms);
    return std::ranges::any_of(peer.capability.beyond, is_allowed);
  });
}

bool might_run_elsewhere(const SiteState& state, const Terms& terms) {
  return terms.request.portable && terms.peer.empty() &&
         state.policy().broker != Brokerage::alone && has_peer_for(state, terms, {});
}

bool is_scored(const SiteState& state, const Benchmark& benchmark) {
  const auto has = [&](const std::vector<Score>& scores) {
    return sched::score_in(scores, benchmark.name).has_value();
  };
  return std::ranges::any_of(
             state.hosts, [&](const auto& entry) { return has(entry.second.spec.benchmarks); }) ||
         std::ranges::any_of(state.grid.peers, [&](const auto& entry) {
           return entry.second.capability.is_gateway || has(entry.second.capability.best_scores);
         });
}

}  // namespace sheaf::core
