#include "sched/lot.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "sched/crowd.h"
#include "sched/urgency.h"

namespace sheaf::sched {
namespace {

// With no more past jobs than this, only one with the same limit is something to go by.
constexpr std::uint64_t kFewLessons = 10;

// With its CPUs, even while it has yielded them.
const Hold& own_hold(const Tenant& tenant, NodeId node) {
  return std::ranges::find(tenant.holds, node, &std::pair<NodeId, Hold>::first)->second;
}

}  // namespace

Preemption preemption_on(const Host& host, const Line& line) {
  if (line.party->preempts()) return line.party->queue->preempt;
  const bool reclaims =
      host.pool.reclaim.how != Reclaim::next_slot && line.party->clout_on(host) == Clout::owner;
  return reclaims ? host.pool.reclaim : Preemption{};
}

Clout Lot::clout_of(const Tenant& tenant) const {
  return books_.party(tenant.party).clout_on(host_);
}

Means Lot::means_against(AttemptId attempt, const Line& line) const {
  const Reclaim how = preemption_on(host_, line).how;
  const Tenant& tenant = books_.tenants().at(attempt);
  if (how == Reclaim::next_slot || attempt > last_attempt_ || !can_be_told(tenant) ||
      books_.is_in_slot(tenant) || clout_of(tenant) >= line.party->clout_on(host_)) {
    return {};
  }
  return {.suspend = how == Reclaim::suspend, .requeue = tenant.requeue};
}

bool Lot::can_be_told(const Tenant& tenant) const {
  return tenant.holds.size() == 1 || books_.hosts.at(tenant.holds.front().first).connected;
}

bool Lot::is_leaving(AttemptId attempt) const {
  const Tenant& tenant = books_.tenants().at(attempt);
  return departing_.contains(attempt) || (tenant.leaving && can_be_told(tenant));
}

void Lot::expect_departure(AttemptId attempt) {
  departing_.insert(attempt);
  ++version_;
}

void Lot::claim(const Hold& hold) {
  claims_.push_back(hold);
  holds_changed();
}

void Lot::holds_changed() {
  fenced_.reset();
  timeline_.reset();
  yielded_cpus_.reset();
  ++version_;
}

// A suspended attempt gets its CPUs back before any job of its own standing starts.
void Lot::set_aside_yielded(Room& room, const Line& line) const {
  if (books_.yielded().empty()) return;
  if (!yielded_cpus_) {
    auto& all = yielded_cpus_.emplace();
    for (const auto& [key, hold] : host_.holds()) {
      const Tenant* tenant = hold.resources.cpus == 0 ? &books_.tenants().at(key.second) : nullptr;
      if (tenant == nullptr || tenant->leaving) continue;
      all.emplace_back(clout_of(*tenant), own_hold(*tenant, host_.id).resources.cpus);
    }
  }
  const Clout own = line.party->clout_on(host_);
  for (const auto& [clout, cpus] : *yielded_cpus_) {
    if (clout >= own) room.take(Resources{cpus});
  }
}

Room Lot::room_unclaimed(const Line& line) const {
  Room room = host_.room(line.party->queue);
  set_aside_yielded(room, line);
  for (auto fence = fences_.begin(); fence != fences_.end() && fence->from <= now_; ++fence) {
    room.take(fence->hold);
    for (const Hold& hold : holds_inside(*fence, books_, host_)) room.give_back(hold);
  }
  return room;
}

Room Lot::room_between_fences(const Line& line) {
  if (!fenced_) fenced_ = fenced_timeline(fences_, books_, host_, now_);
  return fenced_->least(now_, heeds_until(*line.profile, now_, books_.policy()));
}

Room Lot::room_to_come(const Line& line) const {
  Room room = room_unclaimed(line);
  for (const auto& [key, hold] : host_.holds()) {
    if (is_leaving(key.second)) room.give_back(hold);
  }
  for (const Hold& hold : claims_) room.take(hold);
  return room;
}

Room Lot::room_now(const Line& line) const {
  Room room = room_unclaimed(line);
  if (!claims_.empty()) room.narrow_to(room_to_come(line));
  return room;
}

Lot::View Lot::view_of(const Line& line, Welcome welcome) const {
  const Queue* queue = line.party->queue;
  const bool matters = queue != nullptr && (queue->jobs_per_node || queue->preempts());
  const auto is_ignored = [&](const Reservation& it) { return it.welcome < welcome; };
  const bool ignores_any = (welcome.first != Clout::ordinary || !host_.spec.rank.empty()) &&
                           std::ranges::any_of(reservations_, is_ignored);
  return {.least_respected = ignores_any ? welcome : Welcome{Clout::guest, -HUGE_VAL},
          .clout = welcome.first,
          .queue = matters ? queue : nullptr,
          .horizon = fences_.empty() || line.request().time
                         ? kForever
                         : heeds_until(*line.profile, now_, books_.policy())};
}

const Timeline& Lot::timeline(const Line& line, Welcome welcome) {
  const View view = view_of(line, welcome);
  if (timeline_ && view == view_) return *timeline_;
  view_ = view;

  const bool plain =
      preemption_on(host_, line).how == Reclaim::next_slot && books_.yielded().empty();
  std::vector<const Hold*> holds;
  holds.reserve(host_.holds().size());
  std::deque<Hold> altered;
  for (const auto& [key, hold] : host_.holds()) {
    if (plain) {
      holds.push_back(&hold);
      continue;
    }
    const Means means = means_against(key.second, line);
    if (means.requeue) continue;
    const Tenant& tenant = books_.tenants().at(key.second);
    Hold& seen = altered.emplace_back(hold);
    if (means.suspend) {
      seen.resources.cpus = 0;
    } else if (tenant.yielded && clout_of(tenant) >= welcome.first) {
      seen.resources.cpus = own_hold(tenant, host_.id).resources.cpus;
    }
    holds.push_back(&seen);
  }
  Timeline& timeline =
      timeline_.emplace(Room(host_.spec, host_.health.busy_gpus, line.party->queue), holds, now_);
  for (const Hold& hold : claims_) timeline.take(hold, now_);
  for (const Fence& fence : fences_) {
    if (fence.from < view.horizon) fence_off(timeline, fence, books_, host_, now_);
  }
  for (const Reservation& reservation : reservations_) {
    if (reservation.welcome >= welcome) timeline.take(reservation.hold, reservation.from);
  }
  return timeline;
}

const Lot::Reservation* Lot::first_before(Instant end, Welcome welcome) const {
  const auto found = std::ranges::find_if(
      reservations_, [&](const Reservation& it) { return it.from < end && it.welcome >= welcome; });
  return found == reservations_.end() ? nullptr : &*found;
}

bool Lot::trusts(const Line& line, Welcome welcome) const {
  if (books_.policy().discipline != Discipline::balanced) return false;
  const bool is_guess = !line.shape->prediction.informed &&
                        books_.person_of(line.party_id).habits.lessons() <= kFewLessons;
  if (is_guess) return false;
  const Instant end = end_of(line.request(), now_);
  return std::ranges::all_of(reservations_, [&](const Reservation& it) {
    if (it.from >= end || it.welcome < welcome) return true;
    // An owner is not kept waiting on a guess about a guest.
    return it.welcome.first == welcome.first && end <= it.latest &&
           now_ + line.precedence.predicted <= it.from + kLeeway;
  });
}

void Lot::reserve(Reservation reservation) {
  ++version_;
  if (timeline_ && reservation.welcome >= view_.least_respected) {
    timeline_->take(reservation.hold, reservation.from);
  }
  reservations_.push_back(std::move(reservation));
}

void Lot::cancel(const Line& line) {
  ++version_;
  std::erase_if(covers_, [&](const auto& cover) { return cover.line == &line; });
  const auto own = std::ranges::find(reservations_, &line, &Reservation::line);
  if (own == reservations_.end()) return;
  if (timeline_ && own->welcome >= view_.least_respected)
    timeline_->give_back(own->hold, own->from);
  std::swap(*own, reservations_.back());
  reservations_.pop_back();
}

void Lot::started(const Hold& hold) {
  ++version_;
  if (timeline_) timeline_->take(hold, now_);
  if (fenced_) fenced_->take(hold, now_);
}

template <class Wanted>
const Line* Lot::first_cover(Wanted wanted) const {
  const auto own = std::ranges::find_if(covers_, wanted);
  for (const Cover& wide : wide_covers_) {
    if (own != covers_.end() && own->number < wide.number) break;
    if (wanted(wide) && wide.band->has[index_]) return wide.line;
  }
  return own == covers_.end() ? nullptr : own->line;
}

const Line* Lot::coverer(Welcome welcome) const {
  return first_cover([&](const Cover& cover) { return cover.welcome >= welcome; });
}

const Line* Lot::claimant(Clout clout, Instant end) const {
  return first_cover([&](const Cover& cover) {
    return cover.welcome.first > clout && (cover.start < end || cover.start >= kNoEnd);
  });
}

}  // namespace sheaf::sched
