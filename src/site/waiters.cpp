#include "site/waiters.h"

#include "model/limits.h"

namespace sheaf::site {

Route Waiters::route() {
  return {"GET", "/v1/jobs/{id}/wait", {Role::user}, std::bind_front(&Waiters::add, this)};
}

Result<void> Waiters::add(const Call& call) {
  const auto progress = SHEAF_TRY(call.number("progress"));
  const auto timeout = SHEAF_TRY(call.number("timeout_ms", Duration(kMaxTime).count()));
  const auto waiter = waiters_.emplace(call.ref.job, Waiter{call, progress});
  if (is_over(waiter->second)) {
    release(waiter);
    return {};
  }
  call.exchange->on_hang_up([this, waiter] { waiters_.erase(waiter); });
  if (timeout) {
    waiter->second.deadline = std::make_unique<net::Timer>(loop_);
    waiter->second.deadline->after(Duration{*timeout}, [this, waiter] { release(waiter); });
  }
  return {};
}

void Waiters::job_changed(JobId job) {
  for (auto at = waiters_.lower_bound(job); at != waiters_.end() && at->first == job;) {
    const auto waiter = at++;
    if (is_over(waiter->second)) release(waiter);
  }
}

bool Waiters::is_over(const Waiter& waiter) const {
  const TaskRef& ref = waiter.call.ref;
  const core::Job* job = driver_.state().find(ref.job);
  if (job == nullptr || job->ended()) return true;
  std::int64_t progress = job->record.attempts + (job->is_array() ? job->record.tasks.ended() : 0);
  if (ref.task) {
    const auto state = job->is_array() ? job->state_of(*ref.task) : std::nullopt;
    if (!state || has_ended(*state)) return true;
    const auto record = job->task_records.find(*ref.task);
    progress = record == job->task_records.end() ? 0 : record->second.attempts;
  }
  return waiter.progress && waiter.progress != progress;
}

void Waiters::release(Table::iterator waiter) {
  const Call call = std::move(waiters_.extract(waiter).mapped().call);
  call.exchange->on_hang_up(nullptr);
  driver_.when_stored([this, call](const Result<void>& /*stored*/) { queries_.glance(call); });
}

}  // namespace sheaf::site
