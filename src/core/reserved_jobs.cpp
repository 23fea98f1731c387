#include "core/reserved_jobs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/reservations.h"
#include "core/routing.h"
#include "core/visits.h"
#include "model/limits.h"
#include "model/words.h"
#include "sched/sieve.h"
#include "sched/slot_round.h"

namespace sheaf::core {
namespace {

tl::unexpected<Error> refuse(std::string message, std::string hint = {},
                             ErrorCode code = ErrorCode::invalid) {
  return fail({code, std::move(message), std::move(hint), "reservation"});
}

// "7", "7.2" or "course"
Result<SlotKey> key_of(const SiteState& state, const Actor& actor, std::string_view text) {
  const std::size_t dot = std::min(text.find('.'), text.size());
  const ReservationRecord& record =
      *SHEAF_TRY(reservation_named(state, actor, text.substr(0, dot)));
  const auto id = raw(record.id);
  if (!may_use(state.policy(), record, actor))
    return refuse(fmt::format("reservation {} is not for {}", id, actor.user.name), "",
                  ErrorCode::forbidden);
  if (!state.reservations.live.contains(record.id)) {
    return refuse(fmt::format("reservation {} has not been accepted", id),
                  fmt::format("`sheaf reserve accept {}` does that", id), ErrorCode::conflict);
  }
  const int parts = static_cast<int>(record.parts.size());
  const int part = dot < text.size() ? parse_integer<int>(text.substr(dot + 1)).value_or(0)
                                     : static_cast<int>(parts == 1);
  if (part < 1 || part > parts) {
    return refuse(fmt::format("reservation {} has {}", id, counted(parts, "part")),
                  fmt::format("name one, as in {}.1", id));
  }
  if (record.parts[part - 1].over)
    return refuse(fmt::format("part {} of reservation {} is over", part, id), "",
                  ErrorCode::conflict);
  return SlotKey{NodeId{}, record.id, part - 1};
}

// A script for every part cannot say how large each is.
void shape(Terms& terms, const SlotView& grant, bool fills) {
  Request& request = terms.request;
  if (fills && terms.cpus_unsaid && !terms.array && request.nodes == 1) {
    request.nodes = grant.request.nodes;
    request.ranks = grant.request.ranks;
    request.cpus_per_rank = grant.request.cpus_per_rank;
    if (!request.memory_mib && !request.all_memory) request.memory_mib = grant.request.memory_mib;
    if (request.gpus == 0 && grant.request.gpu_permille == kWholeGpu)
      request.gpus = grant.request.gpus;
  } else if (terms.spread != Spread::never && request.cpus() > grant.each.cpus) {
    const int on_each = std::max(grant.each.cpus / request.cpus_per_rank, 1);
    request.nodes = (request.ranks + on_each - 1) / on_each;
    if (terms.spread == Spread::memory_per_rank && request.memory_mib)
      request.memory_mib = ((*request.memory_mib - 1) / request.ranks + 1) * request.ranks_on(0);
  }
  terms.cpus_unsaid = false;
  terms.spread = Spread::never;
}

// A job goes with the oldest jobs of the other parts that its own part has not been given one for.
std::uint64_t company_for(const SiteState& state, const SlotKey& key, const PartRecord& part) {
  std::uint64_t id = raw(state.counters.job) + 1;
  for (const auto& [number, job] : state.jobs.open()) {
    const Terms& terms = job.terms;
    if (!job.ended() && terms.company && terms.slot && terms.slot->home == key.home &&
        terms.slot->reservation == key.reservation && terms.company->id > raw(part.latest_job)) {
      id = std::min(id, terms.company->id);
    }
  }
  return id;
}

Result<void> pin(const SiteState& state, Terms& terms, const PartRecord& part) {
  Request& request = terms.request;
  const std::string& site = state.grid.site_name(part.host);
  if (part.host != NodeId{} && !request.portable) {
    return refuse(fmt::format("reservation {} is at site {}, where only a portable job can go",
                              terms.reservation, site),
                  "add --portable and --stage-in, or submit a job directory");
  }
  if (const auto why = broker::ruled_out(request.sites, site))
    return refuse(
        fmt::format("reservation {} is at site {}, but {}", terms.reservation, site, *why));
  terms.own_sites = request.sites.only;
  if (request.portable && !site.empty()) request.sites.only = {site};
  return {};
}

void follow(const Turn& turn, Terms& terms, const std::vector<JobId>& earlier,
            std::vector<Error>& warnings) {
  const auto warn = [&](const char* message) { warnings.push_back({.message = message}); };
  if (terms.dependencies.empty()) {
    for (const JobId job : earlier) terms.dependencies.push_back({DependencyKind::afterok, {job}});
    if (earlier.empty()) warn("the part before it has no job yet, so it waits for none");
  }
  if (!terms.request.portable) return;
  for (const Dependency& dependency : terms.dependencies) {
    const Job* awaited = turn.find(dependency.on.job);
    if (awaited == nullptr || dependency.kind != DependencyKind::afterok) continue;
    if (awaited->terms.request.portable && terms.request.sites.sealed_to.empty()) {
      terms.inherits = true;
    } else {
      warn(
          "results are added to its inputs only if it is not sealed, and the job before it is "
          "portable");
    }
  }
}

bool fits(const Request& request, const SlotView& grant) {
  const Resources& each = grant.each;
  const auto within = [](std::optional<std::int64_t> asked, std::int64_t kept) {
    return kept == 0 || asked.value_or(0) <= kept;
  };
  const bool takes_more_of_a_card = request.gpus > 0 &&
                                    request.gpu_permille > grant.request.gpu_permille &&
                                    grant.request.gpu_permille > 0;
  return request.nodes <= grant.request.nodes && request.cpus_per_node() <= each.cpus &&
         request.gpus <= each.gpus && !takes_more_of_a_card &&
         within(request.memory_mib, each.memory_mib) && within(request.tmp_mib, each.tmp_mib) &&
         (!request.exclusive || grant.request.exclusive) &&
         (!request.all_memory || each.memory_mib == 0 || grant.request.all_memory) &&
         request.time <= grant.request.time;
}

void unseat(Turn& turn, Job& job) {
  if (const Visit* visit = turn.state.grid.visit(job.id()))
    return recall_heard(turn, {visit->peer, visit->ticket});
  const std::string why = fmt::format("reservation {} is over", job.terms.reservation);
  Terms terms = job.terms;
  terms.reservation.clear();
  terms.slot.reset();
  terms.request.sites.only = std::exchange(terms.own_sites, {});
  terms.request.sites.must_leave = false;
  std::vector<Error> warnings;
  Result<Terms> free = terms.company
                           ? invalid("its parts can no longer start together")
                           : routed(turn.state, job.record.user, terms, turn.now, warnings);
  if (free) {
    turn.log({job.id()}, "moved", why + ", so it takes its turn like any other job");
    return turn.set_terms(job, *std::move(free));
  }
  IndexSet waiting = job.waiting_tasks();
  waiting.erase(job.queued);
  turn.move_tasks(job, waiting,
                  {State::failed, Reason::reservation, why + ", and " + free.error().message});
}

}  // namespace

const PartRecord* part_of(const SiteState& state, const std::optional<SlotKey>& key) {
  if (!key || key->home != NodeId{}) return nullptr;
  const auto found = state.reservations.live.find(key->reservation);
  if (found == state.reservations.live.end()) return nullptr;
  const PartRecord& part = found->second.parts.at(key->part);
  return part.over ? nullptr : &part;
}

std::vector<JobId> forerunners(const SiteState& state, const Actor& actor,
                               const std::string& reservation) {
  std::vector<JobId> jobs;
  Result<SlotKey> key = reservation.empty() ? invalid("") : key_of(state, actor, reservation);
  if (!key || key->part-- == 0) return jobs;
  const ReservationRecord& record = state.reservations.live.at(key->reservation);
  if (!record.in_turn) return jobs;
  for (const auto& [id, job] : state.jobs.open()) {
    if (job.terms.slot == *key && !job.ended() && std::ssize(jobs) < kMaxDependencies)
      jobs.push_back(id);
  }
  const JobId latest = record.parts[key->part].latest_job;
  if (jobs.empty() && latest != JobId{}) jobs.push_back(latest);
  return jobs;
}

Result<Terms> seated(const Turn& turn, const Actor& actor, Terms terms,
                     std::vector<Error>& warnings) {
  const SiteState& state = turn.state;
  terms.slot.reset();
  terms.company.reset();
  terms.own_sites.clear();
  terms.inherits = false;
  if (terms.reservation.empty()) return terms;
  const SlotKey key = SHEAF_TRY(key_of(state, actor, terms.reservation));
  const ReservationRecord& record = state.reservations.live.at(key.reservation);
  const PartRecord& part = record.parts[key.part];
  const int parts = static_cast<int>(record.parts.size());
  terms.slot = key;
  terms.reservation = std::to_string(raw(record.id));
  if (parts > 1) terms.reservation += fmt::format(".{}", key.part + 1);
  if (parts > 1 && !record.in_turn)
    terms.company = Company{company_for(state, key, part), key.part, parts};
  if (record.in_turn && key.part > 0)
    follow(turn, terms, forerunners(state, actor, terms.reservation), warnings);
  if (terms.queue.empty() && part.host == NodeId{}) terms.queue = part.grant.queue;
  shape(terms, part.grant, parts > 1);
  SHEAF_TRY(pin(state, terms, part));
  if (terms.request.memory_mib && part.grant.each.memory_mib == 0 &&
      !part.grant.request.exclusive) {
    warnings.push_back({.message = fmt::format(
                            "reservation {} keeps no memory, so the job may have to wait for that",
                            terms.reservation)});
  }
  return terms;
}

Result<void> check_seat(const Turn& turn, const sched::Profile& job, const Terms& terms) {
  const PartRecord* part = part_of(turn.state, terms.slot);
  if (part == nullptr) return {};
  const SlotView& grant = part->grant;
  const Request& request = terms.request;
  const std::string& site = turn.state.grid.site_name(part->host);
  if (request.portable && !site.empty() &&
      (request.sites.only.size() != 1 || broker::ruled_out(request.sites, site))) {
    return refuse(fmt::format("reservation {} keeps the job at site {}", terms.reservation, site));
  }
  if (!fits(request, grant)) {
    return refuse(fmt::format("the job asks for {}, but reservation {} has {}", in_words(request),
                              terms.reservation, in_words(grant.request)),
                  "ask for no more than that, or leave out --reservation");
  }
  if (grant.times == 1 &&
      !sched::limit_within({grant.start_time, grant.end_time}, request, turn.now)) {
    return refuse(
        fmt::format(
            "only {} of reservation {} are left, which is less than half of the job's time limit",
            in_words(std::chrono::floor<Seconds>(grant.end_time - turn.now)), terms.reservation),
        "ask for less time, or leave out --reservation");
  }
  if (request.interactive && grant.engine)
    return refuse("an interactive job cannot run in an engine's reservation");
  const sched::Slot* slot = turn.state.kept_slot(terms.slot);
  if (slot == nullptr || grant.trouble) return {};
  sched::Hosts own;
  for (const Allotment& node : slot->nodes) {
    if (const sched::Host* host = turn.state.find(node.node)) own.emplace(host->id, *host);
  }
  const std::string obstacle = sched::Sieve(job, own, turn.now).obstacle();
  if (obstacle.empty()) return {};
  return refuse(fmt::format("the job cannot run on the nodes of reservation {}: {}",
                            terms.reservation, obstacle));
}

void note_seated(Turn& turn, const Job& job) {
  const std::optional<SlotKey>& key = job.terms.slot;
  if (!key) return;
  ReservationRecord& record = turn.state.reservations.live.at(key->reservation);
  if (record.parts.size() == 1) return;
  const std::optional<Company>& company = job.terms.company;
  record.parts[key->part].latest_job = company ? JobId{company->id} : job.id();
  turn.store(ReservationRecord{record});
}

void unseat_strays(Turn& turn) {
  SiteState& state = turn.state;
  std::vector<JobId> strays;
  for (const auto& [profile, shape] : state.backlog.shapes()) {
    if (!profile.slot || part_of(state, profile.slot) || state.kept_slot(profile.slot)) continue;
    for (const auto& [job, ready] : shape.ready) strays.push_back(job);
  }
  for (const JobId job : strays) unseat(turn, state.jobs.at(job));
}

}  // namespace sheaf::core
