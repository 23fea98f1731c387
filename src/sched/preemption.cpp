#include "sched/preemption.h"

#include <algorithm>

namespace sheaf::sched {

void Preemptor::suspend(const std::vector<Eviction>& evictions, const Line& line) {
  for (const Eviction& eviction : evictions) {
    for (const AttemptId attempt : eviction.to_suspend) {
      if (books_.yielded().contains(attempt)) continue;
      books_.set_yielded(attempt, true, now_);
      decisions_.suspensions.push_back({attempt, line.job->first, now_});
      tell_lots_of(attempt);
    }
  }
}

void Preemptor::tell_lots_of(AttemptId attempt) {
  for (const auto& [node, hold] : books_.tenants().at(attempt).holds) {
    lots_.of(node).holds_changed();
  }
}

Instant Preemptor::clear(const std::vector<Eviction>& evictions, const Line& line) {
  Instant last = now_;
  for (const Eviction& eviction : evictions) {
    Lot& lot = lots_[eviction.place.candidate->index];
    const Seconds grace = preemption_on(lot.host(), line).grace;
    for (const AttemptId attempt : eviction.to_requeue) {
      lot.expect_departure(attempt);
      const auto earlier = books_.notices.find(attempt);
      const bool is_new = earlier == books_.notices.end();
      const auto [notice, is_first] = notices_.emplace(attempt, is_new ? now_ : earlier->second);
      if (!is_first) continue;
      const Ousting ousting{attempt, line.job->first, notice->second + grace};
      last = std::max(last, ousting.time);
      if (ousting.time <= now_) {
        books_.set_leaving(attempt);
        decisions_.requeues.push_back(ousting);
        tell_lots_of(attempt);
        continue;
      }
      if (is_new) decisions_.notices.push_back(ousting);
      decisions_.wake_by(ousting.time);
    }
    Hold hold = eviction.place.hold;
    hold.until = end_of(line.request(), last);
    lot.claim(hold);
  }
  return last;
}

void Preemptor::resume_or_requeue(AttemptId attempt) {
  const Tenant& tenant = books_.tenants().at(attempt);
  const auto has_cpus = [&](const auto& part) {
    const Host& host = books_.hosts.at(part.first);
    int free = host.free_cpus();
    for (const Fence& fence : fences_on(books_, host, now_, 1)) {
      if (fence.from > now_ + books_.policy().reservations.grace) break;
      free -= fence.hold.resources.cpus;
      for (const Hold& hold : holds_inside(fence, books_, host)) free += hold.resources.cpus;
    }
    return host.connected && free >= part.second.resources.cpus;
  };
  if (tenant.leaving) return;
  if (std::ranges::all_of(tenant.holds, has_cpus) && !notices_.contains(attempt)) {
    books_.set_yielded(attempt, false, now_);
    decisions_.resumptions.push_back(attempt);
  } else if (tenant.requeue) {
    const Instant enough = tenant.yielded.value_or(now_) + books_.policy().max_suspension;
    if (enough > now_) return decisions_.wake_by(enough);
    books_.set_leaving(attempt);
    decisions_.requeues.push_back({attempt, std::nullopt, now_});
  }
}

void Preemptor::finish() {
  for (const AttemptId attempt : std::set(books_.yielded())) resume_or_requeue(attempt);
  books_.notices = std::move(notices_);
}

}  // namespace sheaf::sched
