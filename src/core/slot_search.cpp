#include "core/slot_search.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/quotes.h"
#include "core/timing.h"
#include "sched/offers.h"

namespace sheaf::core {
namespace {

using sched::Candidate;
using sched::Crew;
using sched::Slot;

// For an engine to be asked, since it takes no start that has passed.
constexpr Seconds kEngineNotice{5};
constexpr int kMostPostponements = 64;

class Searcher {
 public:
  Searcher(Turn& turn, const Slot& slot)
      : turn_(turn),
        state_(turn.state),
        slot_(slot),
        profile_(sched::profile_of(state_.policy(), slot.user, slot.terms)) {
    // An administrator's reservation goes anywhere, as do the jobs in one.
    if (!is_personal()) profile_.slot = slot.key;
    state_.matchmaker.review(profile_, prospects_, state_.hosts, turn.now);
  }

  Result<FoundSlot> find(const SlotWish& wish) {
    const Policy& policy = state_.policy();
    Instant floor = std::chrono::ceil<Seconds>(
        turn_.now + (is_personal() ? policy.reservations.min_notice : Seconds{}));
    const bool is_meek = takes_leftovers(policy, slot_);
    if (is_meek && !state_.backlog.shapes().empty()) {
      const broker::Starts starts =
          quote(turn_, {&slot_.user, &slot_.terms, slot_.length(), turn_.now}, 1).starts;
      if (!starts.first.empty())
        floor = std::max<Instant>(floor, std::chrono::ceil<Seconds>(starts.of(0)));
    }
    // Jobs get less than their grace only if the slot would otherwise be too late.
    const Instant cleared = std::min(turn_.now + policy.reservations.grace,
                                     std::max(wish.latest.value_or(Instant::max()), floor));
    const sched::Push push = is_meek ? sched::Push::none : sched::Push::unlimited;
    if (slot_.kind == ReservationKind::maintenance) return for_maintenance(wish, floor, cleared);

    const std::vector<Crew> crews = agent_crews({});
    std::optional<Slot> best = settle(slot_, {.push = push, .cleared = cleared}, crews, floor);
    for (const auto& [id, engine] : state_.engines) {
      std::optional<Slot> other = in_engine(id, engine, floor);
      if (other && (!best || other->starts[0] < best->starts[0])) best = std::move(other);
    }
    if (!best) return invalid(obstacle(crews));
    FoundSlot found{*std::move(best)};
    if (wish.latest && found.slot.starts[0] > *wish.latest) {
      found.earlier =
          sched::vacancy_before(state_, {&slot_, push, cleared}, crews, floor, turn_.now);
      if (found.earlier && postponed(found.slot, *found.earlier) != found.earlier)
        found.earlier.reset();
    }
    return found;
  }

  [[nodiscard]] std::vector<Crew> agent_crews(const std::set<NodeId>& without) const {
    Crew open;
    for (const Candidate& it : prospects_.candidates) {
      const sched::Host& host = state_.hosts.at(it.node);
      const bool is_fit = slot_.has(it.node) || (is_open(it) && host.is(NodeKind::agent));
      if (is_fit && !without.contains(it.node)) open.push_back(&it);
    }
    return sched::crews_of(std::move(open), request().nodes, state_.hosts,
                           state_.policy().speed_tolerance);
  }

 private:
  [[nodiscard]] const Request& request() const { return slot_.terms.request; }
  [[nodiscard]] bool is_personal() const { return slot_.kind == ReservationKind::personal; }

  // A guest's slot would take from a pool's owner, and any slot from a lent node's, the right to
  // have it back.
  [[nodiscard]] bool is_open(const Candidate& it) const {
    const sched::Host& host = state_.hosts.at(it.node);
    return it.willing && host.usable() && !host.lending.is_lent &&
           (it.clout != sched::Clout::guest || !is_personal());
  }

  static void move_to(Slot& slot, Instant start) {
    const Duration shift = start - slot.starts[0];
    for (Instant& each : slot.starts) each += shift;
  }

  // The first that has room, and that hours and limits allow.
  std::optional<Slot> settle(Slot slot, sched::Search search, const std::vector<Crew>& crews,
                             Instant floor) {
    std::optional<Instant> from = std::max(slot.starts[0], floor);
    search.slot = &slot;
    for (int tries = 0; from && tries < kMostPostponements; ++tries) {
      move_to(slot, *from);
      slot.nodes.clear();
      auto vacancy = sched::find_vacancy(state_, search, crews, turn_.now);
      if (!vacancy) break;
      slot.nodes = std::move(vacancy->nodes);
      slot.gpu_permille = vacancy->gpu_permille;
      from = postponed(slot, vacancy->start);
      if (from != vacancy->start) continue;
      move_to(slot, vacancy->start);
      return slot;
    }
    return std::nullopt;
  }

  sched::Draws draws_of(const Slot& slot) {
    const sched::Profile profile = sched::profile_of(state_.policy(), slot.user, slot.terms);
    sched::Amount amount;
    for (const Allotment& part : slot.nodes) amount.add({part.granted, {}, slot.gpu_permille});
    return state_.quotas().draws(state_.party(state_.party_of(profile)).quotas, {}, amount);
  }

  // Its jobs will be free of hours and limits, so the slot itself must keep to them.
  std::optional<Instant> postponed(const Slot& slot, Instant start) {
    if (!is_personal()) return start;
    const sched::PartyId party = state_.party_of(profile_);
    const auto opens = state_.party(party).first_start(request(), start);
    if (opens != start) return opens;
    for (const auto& [quota, amount] : draws_of(slot)) {
      std::int64_t left = state_.quotas()[quota].most - amount;
      std::optional<Instant> relief;
      const auto count = [&, own = quota](const sched::Draws& draws, Instant end) {
        for (const sched::Draw& draw : draws) {
          if (draw.quota != own) continue;
          left -= draw.amount;
          keep_earliest(relief, end);
        }
      };
      for (const auto& [key, other] : state_.slots()) {
        const std::optional<Span> span = other.span_at(start);
        if (other.kind != slot.kind || !span || span->start >= start + slot.length()) continue;
        count(draws_of(other), span->end);
      }
      // Such as the jobs of a reservation that has been cancelled under them.
      for (const auto& [id, tenant] : state_.tenants()) {
        const Instant end = tenant.holds.front().second.until;
        if (state_.party(tenant.party).person == state_.party(party).person &&
            !state_.is_in_slot(tenant) && end > start && end < sched::kNoEnd) {
          count(tenant.draws, std::chrono::ceil<Seconds>(end));
        }
      }
      if (left < 0) return relief;
    }
    return start;
  }

  std::optional<Slot> in_engine(NodeId id, const sched::Engine& engine, Instant floor) {
    const EngineTraits traits = traits_of(engine.terms.kind);
    if (!is_personal() || !state_.hosts.at(id).usable() || !traits.reserves) return std::nullopt;
    const std::string partition =
        engine.target_for(find_named(state_.policy().queues, profile_.queue)).partition;
    const auto is_its = [&](const sched::Host& host) {
      return host.is(NodeKind::engine_node) && host.enrolment.engine == engine.terms.name &&
             host.usable() && sched::is_in(host, engine, partition);
    };
    Crew crew;
    for (const Candidate& it : prospects_.in_engines) {
      if (is_open(it) && is_its(state_.hosts.at(it.node))) crew.push_back(&it);
    }
    if (std::ssize(crew) < request().nodes) return std::nullopt;

    Slot slot = slot_;
    slot.engine = engine.terms.name;
    slot.names_nodes =
        std::ssize(crew) <
        std::ranges::count_if(state_.hosts, [&](auto& entry) { return is_its(entry.second); });
    sched::Profile probe = profile_;
    if (traits.reserves_whole_nodes) {
      slot.terms.request.exclusive = true;
      probe.request.ranks = request().nodes;
      probe.request.cpus_per_rank = state_.hosts.at(crew.front()->node).spec.cpus;
    }
    const auto offers = sched::Offers(state_, turn_.now).ask(probe, prospects_, slot.length());
    const auto offer = std::ranges::find(offers, id, &sched::Offer::engine);
    if (offer == offers.end() || offer->start >= sched::kNoEnd) return std::nullopt;
    floor = std::chrono::ceil<Seconds>(std::max({floor, offer->start, turn_.now + kEngineNotice}));

    slot.terms.request.time = slot_.length() + sched::kEngineMargin;
    std::optional<Slot> found = settle(std::move(slot), {}, {crew}, floor);
    if (found) found->terms.request.time = slot_.length();
    return found;
  }

  // All of every node that it names, whether or not they are up.
  Result<FoundSlot> for_maintenance(const SlotWish& wish, Instant floor, Instant cleared) {
    std::vector<Candidate> named;
    Slot slot = slot_;
    for (const auto& [id, host] : state_.hosts) {
      if (!host.is(NodeKind::agent) || !sched::meets(host, sched::Need::name, profile_) ||
          !sched::meets(host, sched::Need::pool, profile_)) {
        continue;
      }
      named.push_back({.node = id});
      slot.nodes.push_back({id, {.cpus = host.spec.cpus}});
    }
    for (const std::string& name : request().on_nodes) {
      const auto is_it = [&](auto& it) {
        return same_name(state_.hosts.at(it.node).spec.name, name);
      };
      if (std::ranges::none_of(named, is_it))
        return invalid(
            fmt::format("{} is not among the agents' nodes that it asks for", in_quotes(name)));
    }
    if (named.empty()) {
      return invalid(request().pools.empty()
                         ? "it names no node that an agent serves"
                         : "no agent's node is in pool " + join(request().pools, " or "));
    }
    const int count = static_cast<int>(named.size());
    slot.terms.request = {
        .nodes = count, .ranks = count, .time = request().time, .exclusive = true};
    if (wish.force) {
      move_to(slot, std::max(slot.starts[0], floor));
      return FoundSlot{std::move(slot)};
    }
    Crew crew;
    for (const Candidate& it : named) crew.push_back(&it);
    auto found = settle(slot, {.push = sched::Push::unlimited, .cleared = cleared}, {crew}, floor);
    if (!found) return invalid(obstacle({crew}) + "; --force grants it all the same");
    return FoundSlot{*std::move(found)};
  }

  [[nodiscard]] std::string obstacle(const std::vector<Crew>& crews) const {
    if (!crews.empty()) {
      return "its nodes are never sure to be free for so long, within the hours and limits: jobs "
             "with no time limit, or other reservations, are in the way";
    }
    if (!prospects_.obstacle.empty()) return prospects_.obstacle;
    const auto is_guest = [](const Candidate& it) { return it.clout == sched::Clout::guest; };
    if (is_personal() && std::ranges::any_of(prospects_.candidates, is_guest))
      return "only its owners can reserve in a pool that has any, and no other nodes would do";
    const auto is_lent = [&](const Candidate& it) {
      return state_.hosts.at(it.node).lending.is_lent;
    };
    if (std::ranges::any_of(prospects_.candidates, is_lent))
      return "lent machines cannot be reserved, and no other nodes would do";
    if (prospects_.candidates.empty()) {
      return is_personal() ? "its nodes are an engine's, which is down or makes no reservations"
                           : "only agents' nodes can be reserved for others";
    }
    return fmt::format("no pool has {} up that would do", counted(request().nodes, "node"));
  }

  Turn& turn_;
  SiteState& state_;
  const Slot& slot_;
  sched::Profile profile_;
  sched::Prospects prospects_;
};

}  // namespace

Result<FoundSlot> find_slot(Turn& turn, const SlotWish& wish) {
  return Searcher(turn, wish.slot).find(wish);
}

std::optional<sched::Vacancy> find_replacement(Turn& turn, const Slot& slot,
                                               const std::set<NodeId>& lost, sched::Push push) {
  const Instant start = slot.starts.front();
  const Searcher searcher(turn, slot);
  auto vacancy = sched::find_vacancy(turn.state, {&slot, push, start}, searcher.agent_crews(lost),
                                     std::min(start, turn.now));
  return vacancy && vacancy->start == start ? vacancy : std::nullopt;
}

bool takes_leftovers(const Policy& policy, const SlotRecord& slot) {
  return !slot.terms.peer.empty() && policy.for_peer(slot.terms.peer).share != Sharing::equal;
}

}  // namespace sheaf::core
