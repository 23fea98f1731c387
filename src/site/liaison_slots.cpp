// How a liaison has its engine make a reservation for a slot, and let it go.
#include "site/liaison.h"

namespace sheaf::site {

void Liaison::take(const SlotRecord& slot) {
  const core::SiteState& state = the_.driver.state();
  const bool places = slot.phase == SlotPhase::placing;
  const Accounts accounts = orders_.accounts_for(slot.user.uid);
  const Resources each = slot.nodes.empty() ? Resources{} : slot.nodes.front().granted;
  const Queue* queue = find_named(state.policy().queues, slot.terms.queue);
  engines::Command errand =
      orders_.command(places ? engines::Verb::reserve : engines::Verb::release, {});
  errand.reservation = {.name = tags_.of(slot.ticket, "slot"),
                        .user = accounts.submitter.name,
                        .partition = state.engines.at(node_).target_for(queue).partition,
                        .nodes = static_cast<int>(slot.nodes.size()),
                        .cpus_per_node = each.cpus,
                        .start = slot.starts.front(),
                        .length = slot.length() + sched::kEngineMargin,
                        .gpus_per_node = each.gpus};
  for (const Allotment& part : slot.nodes) {
    const sched::Host* host = state.find(part.node);
    if (slot.names_nodes && host != nullptr) errand.reservation.only.push_back(host->spec.name);
  }
  // One lane for both, so that a release cannot overtake.
  run(accounts.manager, "reservations", std::move(errand),
      [this, news = core::EngineReserved{slot.key, slot.ticket, slot.phase}](
          const Result<engines::Reply>& reply) mutable {
        news.id = reply.map([](const engines::Reply& it) { return it.id; });
        the_.driver.apply(news);
      });
}

}  // namespace sheaf::site
