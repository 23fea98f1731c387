#include "core/directions.h"

#include <algorithm>
#include <set>

#include "sched/ads.h"
#include "sched/matching.h"
#include "sched/offers.h"
#include "sched/recalls.h"

namespace sheaf::core {

Directions directions_for(const SiteState& state, NodeId id, const sched::Profile& job,
                          AttemptId attempt, Instant now) {
  const sched::Engine& engine = state.engines.at(id);
  Directions directions{engine.target_for(find_named(state.policy().queues, job.queue))};
  const auto lodger = engine.lodgers.find(attempt);
  const bool is_pilot = lodger == engine.lodgers.end();
  if (!is_pilot) {
    const std::optional<Instant>& rival = lodger->second.rival;
    if (rival) directions.start_by = sched::clearly_after(*rival, now);
  }

  std::set<std::string> models;
  const classad::Ad ad = sched::job_ad(job);
  for (const auto& [node, host] : state.hosts) {
    if (!host.is(NodeKind::engine_node) || host.enrolment.engine != engine.terms.name ||
        !sched::is_in(host, engine, directions.target.partition)) {
      continue;
    }
    // The engine knows for itself which nodes are too small. A pilot's tasks have been matched.
    const auto is_met = [&](sched::Need need) {
      if (need < sched::Need::pool || (is_pilot && need == sched::Need::lending)) return true;
      const bool is_typed = need == sched::Need::gpus &&
                            (!job.request.gpu_type.empty() || job.request.gpu_memory_mib);
      return (need > sched::Need::name && !is_typed) || sched::meets(host, need, job);
    };
    const bool may = !host.drained && std::ranges::all_of(sched::kNeeds, is_met) &&
                     sched::accepts(ad, host.ad, now);
    for (const Gpu& gpu : host.spec.gpus) {
      if (may && !job.request.gpu_type.empty() && sched::suits(gpu, job.request))
        models.insert(gpu.model);
    }
    if (may || host.connected) (may ? directions.only : directions.never).push_back(host.spec.name);
  }
  if (models.size() == 1) directions.gpu_model = *models.begin();
  if (directions.never.empty()) directions.only.clear();
  return directions;
}

}  // namespace sheaf::core
