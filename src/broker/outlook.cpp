#include "broker/outlook.h"

#include <algorithm>
#include <cmath>

#include "broker/supply.h"
#include "sched/fences.h"
#include "sched/forecast.h"
#include "sched/lending.h"
#include "sched/offers.h"
#include "sched/pace.h"
#include "sched/urgency.h"

namespace sheaf::broker {
namespace {

using sched::Host;
using sched::Profile;
using sched::Shape;

constexpr std::size_t kNodesSampled = 16;
constexpr std::size_t kJobsCounted = 256;

enum class Resource : std::uint8_t { cpus, memory, gpus };

std::int64_t amount_of(Resource resource, const Resources& all, int gpu_permille = kWholeGpu) {
  if (resource == Resource::gpus) return std::int64_t{all.gpus} * std::max(gpu_permille, 1);
  return resource == Resource::cpus ? all.cpus : all.memory_mib;
}

std::int64_t need_of(Resource resource, const Request& request, const NodeSpec& node) {
  if (resource == Resource::cpus && !request.exclusive) return request.cpus();
  return request.nodes * amount_of(resource, sched::demand(request, node), request.gpu_permille);
}

// A shape that waits, and how many of its tasks would start before the applicant.
struct Rival {
  const Profile* profile = nullptr;
  const Shape* shape = nullptr;
  Duration length{};
  std::int64_t tasks = 0;
  std::tuple<bool, double, Instant> turn;  // The lowest goes first.
};

void delay(Starts& starts, const Starts& bound) {
  for (std::size_t task = 0; task < std::min(starts.first.size(), bound.first.size()); ++task) {
    starts.first[task] = std::max(starts.first[task], bound.first[task]);
  }
  starts.interval = std::max(starts.interval, bound.interval);
}

// As if both served the job at once.
void merge(Starts& starts, const Starts& more, std::int64_t tasks) {
  if (more.first.empty()) return;
  const auto rate = [](const Starts& it) {
    return it.first.empty() ? 0 : 1.0 / static_cast<double>(it.interval.count());
  };
  starts.interval =
      std::max(sched::scaled(Duration{1}, 1 / (rate(starts) + rate(more))), Duration{1});
  starts.first.insert(starts.first.end(), more.first.begin(), more.first.end());
  std::ranges::sort(starts.first);
  starts.first.resize(std::min(std::ssize(starts.first), tasks));
}

class Planner {
 public:
  Planner(const sched::Board& board, std::span<const Promise> promises, const Applicant& applicant,
          std::int64_t tasks, Instant now)
      : board_(board),
        promises_(promises),
        me_(applicant),
        request_(applicant.profile->request),
        party_(board.party(applicant.party)),
        tasks_(std::clamp<std::int64_t>(tasks, 1, kMostStarts)),
        now_(now) {}

  Starts run() {
    const std::optional<Instant> opens = party_.first_start(request_, now_);
    if (!opens) return {};
    Starts starts;
    for (const sched::Crew& crew :
         sched::open_crews(board_, request_, *me_.prospects, now_, true)) {
      Starts own = on_agents(crew, *opens);
      if (!own.first.empty() && (starts.first.empty() || own.of(0) < starts.of(0))) {
        starts = std::move(own);
      }
    }
    if (!me_.prospects->in_engines.empty()) merge(starts, in_engines(*opens), tasks_);
    if (!starts.first.empty()) apply_limits(starts);
    return starts;
  }

 private:
  Starts on_agents(const sched::Crew& crew, Instant opens) {
    std::vector<const Host*> nodes;
    Resources capacity;
    for (const sched::Candidate* candidate : crew) {
      capacity = capacity + nodes.emplace_back(&board_.hosts.at(candidate->node))->spec.capacity();
    }
    std::ranges::sort(nodes, {}, &Host::id);
    const NodeSpec& sample = nodes.front()->spec;
    const Resource resource = scarcest(capacity, sample);

    Supply::Returns taken;
    std::vector<Instant> rooms;
    rooms.reserve(nodes.size());
    for (const Host* node : nodes) {
      const Instant free = first_room(*node, resource, taken);
      const Instant room = node->first_fit(request_, free).value_or(sched::kNoEnd);
      // All of it is its owner's until then.
      if (const auto spell = sched::spell_at(node->lending.spells, now_);
          spell && spell->from > now_)
        taken.emplace_back(spell->from, amount_of(resource, node->spec.capacity()));
      rooms.push_back(node->slots.empty() ? room
                                          : sched::clear_of_slots(board_, *node, *me_.profile,
                                                                  std::max(room, opens), now_));
    }
    const auto last_needed = rooms.begin() + (request_.nodes - 1);
    std::ranges::nth_element(rooms, last_needed);
    if (*last_needed >= sched::kNoEnd) return {};
    Instant not_before = std::max(*last_needed, opens);
    // The last pass has left it waiting, so it does until something ends.
    if (me_.job && not_before == now_) {
      not_before = taken.empty() ? now_ + Seconds{1} : std::ranges::min(taken).first;
    }

    Supply supply(amount_of(resource, capacity), std::move(taken), now_);
    for (const Rival& rival : rivals_at(not_before)) {
      const double part = part_among(*rival.shape, nodes);
      supply.fit({need_of(resource, rival.profile->request, sample), rival.length,
                  std::llround(part * static_cast<double>(rival.tasks)), now_});
    }
    if (!me_.job && !me_.profile->peer.empty()) {
      for (const auto& [request, length] : promises_) {
        supply.fit({need_of(resource, *request, sample), length, 1, now_});
      }
    }
    const Supply::Batch own{need_of(resource, request_, sample), me_.length, tasks_, not_before};
    return {supply.fit(own, tasks_), supply.interval(own)};
  }

  [[nodiscard]] Resource scarcest(const Resources& capacity, const NodeSpec& node) const {
    const auto part = [&](Resource resource) {
      return static_cast<double>(need_of(resource, request_, node)) /
             static_cast<double>(std::max<std::int64_t>(amount_of(resource, capacity), 1));
    };
    return std::ranges::max({Resource::cpus, Resource::memory, Resource::gpus}, {}, part);
  }

  // Also adds what the node's attempts hold to `taken`.
  Instant first_room(const Host& node, Resource resource, Supply::Returns& taken) {
    ends_.clear();
    for (const auto& [key, hold] : node.holds()) {
      const sched::Tenant& tenant = board_.tenants().at(key.second);
      const bool by_limit = !is_balanced() && hold.until < sched::kNoEnd;
      const Instant end = by_limit ? hold.until : sched::likely_end(board_, tenant, now_);
      ends_.emplace_back(std::max(end, now_ + Seconds{1}), &hold);
      if (board_.is_in_slot(tenant)) continue;
      taken.emplace_back(ends_.back().first,
                         amount_of(resource, hold.resources, hold.gpu_permille));
    }
    for (const sched::Fence& fence : sched::fences_on(board_, node, now_, 1)) {
      const sched::Hold& hold = fence.hold;
      if (fence.covers(now_))
        taken.emplace_back(hold.until, amount_of(resource, hold.resources, hold.gpu_permille));
    }
    sched::Room room = node.room(party_.queue);
    if (room.fits(request_)) return now_;
    std::ranges::sort(ends_, {}, [](const auto& it) { return it.first; });
    for (const auto& [end, hold] : ends_) {
      room.give_back(*hold);
      if (room.fits(request_)) return end;
    }
    return sched::kNoEnd;
  }

  // Of the nodes that the shape could use.
  static double part_among(const Shape& shape, const std::vector<const Host*>& nodes) {
    const sched::Candidates& its = shape.prospects.candidates;
    double sampled = 0;
    double shared = 0;
    for (std::size_t at = 0; at < its.size(); at += its.size() / kNodesSampled + 1) {
      ++sampled;
      if (std::ranges::binary_search(nodes, its[at].node, {}, &Host::id)) ++shared;
    }
    return sampled > 0 ? shared / sampled : 0;
  }

  // In the order that they would have by then.
  const std::vector<Rival>& rivals_at(Instant time) {
    rivals_.clear();
    const auto turn_of = [&](bool leftovers, double breadth, Instant since, Duration length) {
      return std::tuple(
          leftovers, is_balanced() ? -sched::urgency_of(breadth, time - since, length) : 0, since);
    };
    const auto own_turn =
        turn_of(party_.takes_leftovers(), std::cbrt(request_.cpus()), me_.since, me_.length);
    double own_work = work_of(request_, me_.length);
    for (const auto& [profile, shape] : board_.backlog.shapes()) {
      if (!shape.party || profile.slot || shape.verdict.reason == Reason::queue_closed) continue;
      const sched::Party& party = board_.party(*shape.party);
      const Duration length = is_balanced()
                                  ? sched::length_of(shape.prediction, profile.request)
                                  : sched::length_of({std::chrono::hours{1}}, profile.request);
      Rival rival{&profile, &shape, length, shape.tasks,
                  turn_of(party.takes_leftovers(), shape.breadth, shape.ready.begin()->second.since,
                          length)};
      if (shape.precedence.aged) std::get<double>(rival.turn) = -HUGE_VAL;
      const int tier = tier_against(party);
      if (tier > 0 || (tier == 0 && !is_rationed(party) && own_turn < rival.turn && !is_own(shape)))
        continue;
      if (tier == 0 && (is_own(shape) || !is_balanced())) rival.tasks = older_tasks(shape);
      if (party.account == party_.account)
        own_work += static_cast<double>(rival.tasks) * work_of(profile.request, length);
      if (rival.tasks > 0) rivals_.push_back(rival);
    }
    for (Rival& rival : rivals_) ration(rival, own_work);
    std::ranges::sort(rivals_, {}, &Rival::turn);
    return rivals_;
  }

  // Below zero if all of that party's jobs go first, and above if none does.
  [[nodiscard]] int tier_against(const sched::Party& other) const {
    const auto tier = [](const sched::Party& it) {
      return std::tuple(!it.preempts(), it.takes_leftovers(),
                        it.queue != nullptr ? -it.queue->priority : 0);
    };
    return tier(other) == tier(party_) ? 0 : tier(other) < tier(party_) ? -1 : 1;
  }

  [[nodiscard]] bool is_rationed(const sched::Party& other) const {
    return board_.policy().shares_fairly() && other.account != party_.account;
  }

  // Fair share gives another user about as much work meanwhile as the applicant's has ahead of it.
  void ration(Rival& rival, double own_work) const {
    const sched::Party& party = board_.party(rival.shape->party.value_or(0));
    if (!is_rationed(party) || tier_against(party) != 0) return;
    const double tasks = own_work / work_of(rival.profile->request, rival.length);
    const bool is_next =
        board_.shares().load(party.account, now_) <= board_.shares().load(party_.account, now_);
    const double most = is_next ? std::ceil(tasks) : std::floor(tasks / 2);
    rival.tasks = std::llround(std::min(static_cast<double>(rival.tasks), most));
  }

  [[nodiscard]] bool is_own(const Shape& shape) const {
    return me_.job ? shape.ready.contains(*me_.job) : &shape.prospects == me_.prospects;
  }

  [[nodiscard]] std::int64_t older_tasks(const Shape& shape) const {
    const auto own = me_.job ? shape.ready.find(*me_.job) : shape.ready.end();
    const std::int64_t others = shape.tasks - (own == shape.ready.end() ? 0 : own->second.tasks);
    if (!me_.job && is_own(shape)) return others;
    std::int64_t tasks = 0;
    std::size_t counted = 0;
    for (auto at = shape.ready.begin(); at != own; ++at) {
      if (own == shape.ready.end() && at->second.since > me_.since) break;
      if (++counted > kJobsCounted) return others;
      tasks += at->second.tasks;
    }
    return tasks;
  }

  Starts in_engines(Instant opens) {
    sched::Offers offers(board_, now_);
    const std::int64_t ahead = me_.job || me_.profile->peer.empty() ? 0 : std::ssize(promises_);
    Starts starts;
    for (std::int64_t task = -ahead; task < tasks_; ++task) {
      const std::vector<sched::Offer> all = offers.ask(*me_.profile, *me_.prospects, me_.length);
      const auto best = std::ranges::min_element(all, {}, &sched::Offer::start);
      if (best == all.end() || best->start >= sched::kNoEnd) break;
      offers.book(*best, *me_.profile, me_.length);
      if (task >= 0) starts.first.push_back(std::max(best->start, opens));
    }
    if (starts.first.empty()) return {};
    const Duration span = starts.first.back() - starts.first.front() + me_.length;
    starts.interval = std::max(span / std::ssize(starts.first), Duration{1});
    return starts;
  }

  void apply_limits(Starts& starts) {
    if (party_.quotas.empty() && request_.licences.empty()) return;
    sched::Quotas quotas = board_.quotas();
    const auto draw_on = [](const sched::Draws& draws, sched::QuotaId quota) {
      const auto found = std::ranges::find(draws, quota, &sched::Draw::quota);
      return found == draws.end() ? 0 : found->amount;
    };
    const auto draws_of = [&](const sched::Party& party, const Request& request) {
      return quotas.draws(party.quotas, request, sched::least_amount(request));
    };
    const std::vector<Rival>& rivals = rivals_at(starts.of(0));
    for (const auto& [quota, amount] : draws_of(party_, request_)) {
      // It does not come back, and a job that lacks it goes nowhere.
      if (quotas[quota].measure == Measure::cpu_time) continue;
      if (amount > quotas[quota].most) return starts.first.clear();
      Supply::Returns taken;
      for (const auto& [attempt, tenant] : board_.tenants()) {
        const std::int64_t held = draw_on(tenant.draws, quota);
        if (held > 0) taken.emplace_back(sched::likely_end(board_, tenant, now_), held);
      }
      Supply supply(quotas[quota].most, std::move(taken), now_);
      for (const Rival& rival : rivals) {
        const sched::Party& party = board_.party(rival.shape->party.value_or(0));
        supply.fit({draw_on(draws_of(party, rival.profile->request), quota), rival.length,
                    rival.tasks, now_});
      }
      const Supply::Batch own{amount, me_.length, tasks_, now_};
      delay(starts, {supply.fit(own, tasks_), supply.interval(own)});
    }
  }

  static double work_of(const Request& request, Duration length) {
    return request.cpus() * std::max(static_cast<double>(length.count()), 1.0);
  }
  [[nodiscard]] bool is_balanced() const {
    return board_.policy().discipline == Discipline::balanced;
  }

  const sched::Board& board_;
  std::span<const Promise> promises_;
  const Applicant& me_;
  const Request& request_;
  const sched::Party& party_;
  std::int64_t tasks_;
  Instant now_;
  std::vector<std::pair<Instant, const sched::Hold*>> ends_;
  std::vector<Rival> rivals_;
};

}  // namespace

Instant Starts::of(std::int64_t task) const {
  const std::int64_t past = task + 1 - std::ssize(first);
  return past <= 0 ? first[task]
                   : first.back() + sched::scaled(interval, static_cast<double>(past));
}

Starts starts_for(const sched::Board& board, std::span<const Promise> promises,
                  const Applicant& applicant, std::int64_t tasks, Instant now) {
  return Planner(board, promises, applicant, tasks, now).run();
}

}  // namespace sheaf::broker
