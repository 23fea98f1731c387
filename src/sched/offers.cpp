#include "sched/offers.h"

#include <algorithm>

#include "base/text.h"
#include "model/limits.h"
#include "sched/fences.h"
#include "sched/forecast.h"
#include "sched/matching.h"
#include "sched/pilots.h"

namespace sheaf::sched {
namespace {

using namespace std::chrono_literals;

constexpr Duration kQuoteLife = 1min;
// For room that is taken, when nothing says for how long.
constexpr Duration kBlindGuess = 1min;

bool could_start_on(const Host& node, const Request& request) {
  return (node.spec.capacity() - node.others).covers(demand(request, node.spec));
}

double work_of(const Request& request, std::int64_t tasks, Duration length) {
  return 1.0 * request.cpus() * static_cast<double>(tasks) * static_cast<double>(length.count());
}

}  // namespace

bool is_in(const Host& node, const Engine& engine, const std::string& partition) {
  const std::vector<std::string>& own = node.enrolment.partitions;
  if (!partition.empty()) {
    const auto is_its = [&](std::string_view name) { return lists(own, name); };
    return std::ranges::any_of(split(partition, ','), is_its);
  }
  const auto usual = std::ranges::find_if(engine.partitions, &Partition::is_default);
  return usual == engine.partitions.end() || lists(own, usual->name);
}

const Host* sample_in(const Engine& engine, const Prospects& prospects, const Hosts& hosts) {
  for (const Candidate& candidate : prospects.in_engines) {
    const Host& node = hosts.at(candidate.node);
    if (node.enrolment.engine == engine.terms.name) return &node;
  }
  return nullptr;
}

Hold hold_in_engine(const Request& request, const Host& sample) {
  return {demand(request, sample.spec).times(request.nodes)};
}

std::vector<Crew> open_crews(const Books& books, const Request& request, const Prospects& prospects,
                             Instant now, bool later) {
  Crew open;
  for (const Candidate& candidate : prospects.candidates) {
    const Host& host = books.hosts.at(candidate.node);
    // An owner's hours only put the start off.
    const bool is_in_time =
        host.lasts_for(request, now) || (later && !host.pilot && host.first_fit(request, now));
    if (candidate.willing && host.usable() && is_in_time) open.push_back(&candidate);
  }
  return crews_of(std::move(open), request.nodes, books.hosts, books.policy().speed_tolerance);
}

Offers::Offers(const Books& books, Instant now) : books_(books), now_(now) {
  hosts_.reserve(books.hosts.size());
  for (const auto& [id, host] : books.hosts) {
    hosts_.push_back(&host);
    if (!host.is(NodeKind::engine_node) || !host.usable()) continue;
    int& most = most_free_cpus_[host.enrolment.engine];
    most = std::max(most, host.spec.cpus - host.others.cpus);
  }
}

std::vector<Offer> Offers::ask(const Profile& job, const Prospects& prospects, Duration length) {
  std::vector<Offer> offers;
  for (const auto& [id, engine] : books_.engines) {
    Offer offer = offer_of(id, job, prospects);
    if (offer.sample == NodeId{}) continue;
    offer.saved = saved_on(books_.hosts.at(offer.sample), job.request, length);
    offers.push_back(offer);
  }
  const auto order = [&](const Offer& it) {
    const std::string& pool = books_.hosts.at(it.sample).enrolment.pool;
    return std::tuple(it.hitch, it.par(), job.pool_order(pool));
  };
  std::ranges::stable_sort(offers, {}, order);
  return offers;
}

Offer Offers::offer_of(NodeId id, const Profile& job, const Prospects& prospects) {
  const Engine& engine = books_.engines.at(id);
  const Host& own = books_.hosts.at(id);
  const Request& request = job.request;
  const Queue* queue = books_.queue_of(job);
  const std::string partition = engine.target_for(queue).partition;
  Offer offer{.engine = id, .start = kNoEnd};
  int fit = 0;
  int usable = 0;
  int roomy = 0;
  // An engine is mostly full, and then a search for room would go through all of its nodes.
  const bool may_have_room = most_free_cpus_[engine.terms.name] >= request.cpus_per_node();
  for (const Candidate& candidate : prospects.in_engines) {
    const Host& node = *hosts_[candidate.index];
    if (!candidate.willing || node.enrolment.engine != engine.terms.name) continue;
    if (usable == 0) offer.sample = node.id;
    if (!is_in(node, engine, partition)) continue;
    ++fit;
    if (!node.usable()) continue;
    ++usable;
    if (could_start_on(node, request)) ++roomy;
    if ((may_have_room ? roomy : usable) == request.nodes) break;
  }

  if (request.interactive && bar_to_pilots(books_, engine, job)) {
    offer.hitch = Offer::Hitch::no_pilot;
    return offer;
  }
  if (!own.usable()) {
    offer.hitch = Offer::Hitch::closed;
  } else if (own.watch != Watch::on) {
    offer.hitch = Offer::Hitch::unheard;
  } else if (fit >= request.nodes && usable < request.nodes) {
    offer.hitch = Offer::Hitch::no_node;
  } else if (std::ssize(engine.lodgers) >= engine.terms.max_queued) {
    offer.hitch = Offer::Hitch::full;
  }
  if (usable < request.nodes || !own.usable()) return offer;

  const Desk& desk = desk_for(id, queue);
  if (desk.partition != nullptr && desk.partition->max_time &&
      request.time > desk.partition->max_time) {
    return offer;
  }
  Instant start = desk.ladder.start_for(request.cpus()).value_or(now_ + kBlindGuess);
  if (roomy < request.nodes) {
    start = std::max(start, desk.ladder.next_change().value_or(now_ + kBlindGuess));
  }
  offer.start = start + engine.latency;
  if (const auto last = desk.last.find(job); last != desk.last.end()) {
    offer.start = std::max(offer.start, last->second);
  }
  const auto quote = engine.quotes.find(job);
  if (quote != engine.quotes.end() && now_ < quote->second.time + kQuoteLife) {
    offer.start = std::max(offer.start, quote->second.start);
  }
  return offer;
}

void Offers::book(const Offer& offer, const Profile& job, Duration length) {
  if (offer.start >= kNoEnd) return;
  desk_for(offer.engine, books_.queue_of(job))
      .ladder.take(job.request.cpus(), offer.par() + length);
}

Instant Offers::expected(NodeId engine, AttemptId lodger) {
  std::ignore = desk_for(engine, books_.party(books_.tenants().at(lodger).party).queue);
  return expected_.at(lodger);
}

Offers::Desk& Offers::desk_for(NodeId id, const Queue* queue) {
  const Engine& engine = books_.engines.at(id);
  const std::string name = engine.target_for(queue).partition;
  if (const auto known = desks_.find({id, name}); known != desks_.end()) return known->second;
  const Partition* partition = find_named(engine.partitions, split(name, ',').front());
  const Ladder ladder(partition != nullptr ? partition->freed : std::vector<FreedCpus>(), now_);
  Desk& desk = desks_.emplace(std::pair(id, name), Desk{ladder, partition}).first->second;
  seat_attempts(desk, id, name);
  return desk;
}

// The engine's report leaves out our own jobs, whose lengths we know better.
void Offers::seat_attempts(Desk& desk, NodeId id, const std::string& partition) {
  const Engine& engine = books_.engines.at(id);
  const auto is_here = [&](const Tenant& tenant) {
    return engine.target_for(books_.party(tenant.party).queue).partition == partition;
  };
  for (const auto& [key, hold] : books_.hosts.at(id).holds()) {
    const Tenant& tenant = books_.tenants().at(key.second);
    if (!tenant.queued && is_here(tenant))
      desk.ladder.take(hold.resources.cpus, likely_end(books_, tenant, now_));
  }
  for (const auto& [attempt, lodger] : engine.lodgers) {
    const Tenant& tenant = books_.tenants().at(attempt);
    if (!is_here(tenant)) continue;
    if (const Slot* slot = books_.kept_slot(tenant.slot)) {
      expected_[attempt] = std::max(slot->starts.front(), now_);
      continue;
    }
    const int cpus = lodger.profile.request.cpus();
    Instant start = desk.ladder.start_for(cpus).value_or(now_);
    // One that the engine keeps waiting for reasons of its own may wait as long again.
    if (!lodger.wait.reason.empty()) start = std::max(start, now_ + (now_ - lodger.since));
    if (lodger.wait.start > now_) start = lodger.wait.start.value_or(start);
    expected_[attempt] = start;
    if (lodger.recalled) continue;
    Instant& last = desk.last[lodger.profile];
    last = std::max(last, start);
    const Duration length = books_.person_of(tenant.party).habits.predict(tenant.kind).time;
    desk.ladder.take(cpus, start + length);
  }
}

// The job has not started, so whatever is free now is not to be had before something ends.
Instant Offers::first_room(const Host& host, const Profile& job) {
  const Request& request = job.request;
  const auto [entry, is_new] = ends_.try_emplace(host.id);
  Ends& ends = entry->second;
  if (is_new) {
    for (const auto& [key, hold] : host.holds()) {
      ends.emplace_back(likely_end(books_, books_.tenants().at(key.second), now_), &hold);
    }
    std::ranges::stable_sort(ends, {}, &Ends::value_type::first);
  }
  Room room = host.room(books_.queue_of(job));
  for (const auto& [end, hold] : ends) {
    room.give_back(*hold);
    if (room.fits(request)) return clear_of_slots(books_, host, job, end, now_);
  }
  return room.fits(request) ? clear_of_slots(books_, host, job, now_ + kBlindGuess, now_) : kNoEnd;
}

std::vector<const Host*> Offers::agents_among(const Prospects& prospects) const {
  std::vector<const Host*> agents;
  for (const Candidate& candidate : prospects.candidates) {
    const Host* host = hosts_[candidate.index];
    if (candidate.willing && host->usable()) agents.push_back(host);
  }
  std::ranges::sort(agents, {}, &Host::id);
  return agents;
}

std::optional<Instant> Offers::on_agents(const Profile& job, const Shape& shape, std::int64_t tasks,
                                         Duration length) {
  const Request& request = job.request;
  const Prospects& prospects = shape.prospects;
  const Queue* queue = books_.queue_of(job);
  Instant first = kNoEnd;
  double cpus = 0;
  for (const Crew& crew : open_crews(books_, request, prospects, now_)) {
    std::vector<Instant> firsts;
    double own_cpus = 0;
    for (const Candidate* candidate : crew) {
      const Host& host = *hosts_[candidate->index];
      // Room that was passed over for an engine is still to be had.
      const bool is_spare =
          shape.bar && !shape.bar->is_met_by(host, request) && host.room(queue).fits(request);
      Instant& par = firsts.emplace_back(is_spare ? now_ : first_room(host, job));
      if (par >= kNoEnd) continue;
      par -= saved_on(host, request, length);
      own_cpus += host.spec.cpus;
    }
    const auto last_needed = firsts.begin() + (request.nodes - 1);
    std::ranges::nth_element(firsts, last_needed);
    if (*last_needed >= first) continue;
    first = *last_needed;
    cpus = own_cpus;
  }
  if (first == kNoEnd) return std::nullopt;
  const double ahead = work_ahead_[agents_among(prospects)];
  const double wait = (ahead + work_of(request, tasks - 1, length)) / cpus;
  const auto longest = static_cast<double>(Duration(kMaxTime).count());
  return first + Duration(static_cast<Duration::rep>(std::min(wait, longest)));
}

void Offers::leave_to_agents(const Profile& job, const Prospects& prospects, std::int64_t tasks,
                             Duration length) {
  work_ahead_[agents_among(prospects)] += work_of(job.request, tasks, length);
}

}  // namespace sheaf::sched
