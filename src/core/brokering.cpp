#include "core/brokering.h"

#include <algorithm>

#include "broker/survey.h"
#include "core/passages.h"
#include "core/reception.h"
#include "core/rounds.h"
#include "sched/pace.h"

namespace sheaf::core {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostRounds = 64;
// It doubles with each move, so that no job can bounce.
constexpr Duration kShortestStay = 5s;
constexpr int kMostDoublings = 12;
// After so many, a job takes its chance here until its next review.
constexpr int kMostRebuffs = 3;

// A visitor is its sender's to move, unless this site is only a gateway.
bool may_travel(const Job& job) {
  return job.terms.request.portable && (!job.is_visitor() || job.terms.request.sites.must_leave);
}

bool is_worth_asking(const SiteState& state, const Peer& peer, const Job& job) {
  return !obstacle_at(state, peer, job.terms.request) &&
         broker::might_hold(peer.capability, job.terms);
}

bool might_beat_start_here(const SiteState& state, const Job& job) {
  const Request& request = job.terms.request;
  return std::ranges::any_of(state.grid.peers, [&](const auto& entry) {
    const Peer& peer = entry.second;
    if (!is_worth_asking(state, peer, job)) return false;
    // An engine takes a job at once, however long it then keeps it waiting.
    if (!state.engines.empty() || !request.sites.preferred.empty()) return true;
    return request.benchmark && state.policy().broker == Brokerage::delivery &&
           (peer.capability.is_gateway ||
            sched::pace_with(peer.capability.best_scores, *request.benchmark) < request.pace());
  });
}

// A task that waits, in the backlog or under an attempt.
struct Waiter {
  JobId job{};
  std::optional<AttemptId> lodged;
};

class Reviewer {
 public:
  explicit Reviewer(Turn& turn) : turn_(turn), state_(turn.state), grid_(turn.state.grid) {}

  void run() {
    const bool stirred = std::exchange(grid_.stirred, false);
    const auto pulls = std::exchange(grid_.pulls, {});
    if (state_.policy().broker == Brokerage::delivery) {
      for (const auto& [site, room] : pulls) pull(site, room);
    }
    if (stirred || (grid_.next_review && *grid_.next_review <= turn_.now)) review(stirred);
    open_due();
    if (grid_.next_review) grid_.wake_by(*grid_.next_review);
  }

 private:
  // Oldest first, and if a room is given, only those that might fit it.
  [[nodiscard]] std::vector<Waiter> waiters(const Resources* room) const {
    std::vector<Waiter> all;
    for (const auto& [profile, shape] : state_.backlog.shapes()) {
      if (!profile.request.portable || (!profile.peer.empty() && !profile.request.sites.must_leave))
        continue;
      if (room != nullptr && !broker::might_fit(*room, profile.request)) continue;
      all.push_back({shape.ready.begin()->first});
      if (shape.ready.size() > 1) all.push_back({shape.ready.rbegin()->first});
    }
    const auto add = [&](AttemptId id) {
      const AttemptRecord& attempt = state_.attempts.at(id);
      const bool is_leaving = attempt.orders.stop || attempt.lodging.value_or(Lodging{}).recalled;
      if (is_leaving || (room != nullptr && !broker::might_fit(*room, attempt.request))) return;
      all.push_back({attempt.job, id});
    };
    std::ranges::for_each(grid_.queued, add);
    for (const auto& [id, engine] : state_.engines) {
      for (const auto& [attempt, lodger] : engine.lodgers) add(attempt);
    }
    // Of an array, what has no place yet goes first, and then what was given one last.
    std::ranges::sort(all, {}, [](const Waiter& it) {
      return std::pair(it.job, it.lodged ? ~raw(*it.lodged) : 0);
    });
    all.erase(std::ranges::unique(all, {}, &Waiter::job).begin(), all.end());
    return all;
  }

  void pull(NodeId site, Resources room) {
    const auto peer = grid_.peers.find(site);
    if (site != NodeId{} && peer == grid_.peers.end()) return;
    for (const Waiter& waiter : waiters(&room)) {
      const Job& job = state_.jobs.at(waiter.job);
      const AttemptRecord* lodged = waiter.lodged ? &state_.attempts.at(*waiter.lodged) : nullptr;
      const NodeId place = lodged != nullptr && lodged->passage ? lodged->lead : NodeId{};
      if (place == site || !may_travel(job) || !broker::might_fit(room, job.terms.request))
        continue;
      if (site == NodeId{} ? job.terms.request.sites.must_leave
                           : !is_worth_asking(state_, peer->second, job))
        continue;
      grid_.trails[job.id()].puller = site == NodeId{} ? "" : peer->second.name;
      look_at(waiter);
      room.cpus -= job.terms.request.cpus();
    }
  }

  void review(bool all) {
    grid_.next_review.reset();
    for (const Waiter& waiter : waiters(nullptr)) {
      const Job& job = state_.jobs.at(waiter.job);
      if (!may_travel(job)) continue;
      Trail& trail = grid_.trails[waiter.job];
      // Such a broker chooses once, unless the job has nowhere to be.
      if (state_.policy().broker != Brokerage::delivery && (waiter.lodged || trail.own)) continue;
      if (all || trail.next_review <= turn_.now) {
        if (grid_.peers.size() > kPeersAtOnce) trail.puller.clear();
        look_at(waiter);
      } else {
        grid_.review_by(trail.next_review);
      }
    }
  }

  void look_at(const Waiter& waiter) {
    if (!waiter.lodged) {
      grid_.due.insert(waiter.job);
      return;
    }
    const AttemptRecord& attempt = state_.attempts.at(*waiter.lodged);
    Trail& trail = grid_.trails[waiter.job];
    if (trail.asking || (attempt.passage && !state_.reaches(attempt))) return;
    const Instant free =
        attempt.start_time + kShortestStay * (1 << std::min(trail.moves, kMostDoublings));
    if (turn_.now < free || grid_.rounds.size() >= kMostRounds) {
      trail.next_review = std::max(free, turn_.now + 1s);
      return grid_.review_by(trail.next_review);
    }
    open_round(turn_, state_.jobs.at(waiter.job), waiter.lodged);
  }

  void open_due() {
    for (auto at = grid_.due.begin(); at != grid_.due.end() && grid_.rounds.size() < kMostRounds;) {
      const JobId id = *at;
      const auto trail = grid_.trails.find(id);
      if (trail != grid_.trails.end() && trail->second.asking) {
        ++at;
        continue;
      }
      grid_.due.erase(at);
      if (trail != grid_.trails.end()) open_for(state_.jobs.at(id), trail->second);
      at = grid_.due.upper_bound(id);
    }
  }

  void open_for(Job& job, Trail& trail) {
    const auto is_open = [&](const auto& entry) {
      return is_worth_asking(state_, entry.second, job);
    };
    if (turn_.ready_tasks(job) > 0 && std::ranges::any_of(grid_.peers, is_open))
      return open_round(turn_, job);
    if (std::exchange(trail.holds_back, false)) turn_.update_backlog(job);
  }

  Turn& turn_;
  SiteState& state_;
  Grid& grid_;
};

}  // namespace

bool awaits_offers(SiteState& state, const Job& job) {
  if (state.grid.peers.empty() || !may_travel(job)) return false;
  Trail& trail = state.grid.trails[job.id()];
  if (std::exchange(trail.is_new, false) && trail.rebuffs <= kMostRebuffs) {
    state.grid.due.insert(job.id());
    // An array that is under way keeps this site's nodes busy meanwhile.
    trail.holds_back =
        state.backlog.shape_of(job.id()) == nullptr && might_beat_start_here(state, job);
  } else if (state.backlog.shape_of(job.id()) == nullptr && !trail.asking) {
    // Reviews have passed it by while it was held, suspended or away.
    state.grid.review_by(trail.next_review);
  }
  return trail.holds_back;
}

void broker_afresh(SiteState& state, const Job& job) {
  const auto found = state.grid.trails.find(job.id());
  if (found == state.grid.trails.end()) return;
  found->second.is_new = true;
  found->second.own.reset();
}

void broker_jobs(Turn& turn) {
  close_rounds(turn);
  drop_lapsed_offers(turn);
  drop_lapsed_holds(turn);
  if (!turn.state.stopping) Reviewer(turn).run();
}

}  // namespace sheaf::core
