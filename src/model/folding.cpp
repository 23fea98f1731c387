#include "model/folding.h"

#include <algorithm>
#include <utility>

namespace sheaf {

Particulars take_particulars(JobRecord& record, Terms& terms) {
  return {std::exchange(record.id, {}), std::exchange(terms.name, {}),
          std::exchange(record.revision, 0), std::exchange(record.submit_time, {}),
          std::exchange(record.freed_time, {})};
}

void put_particulars(Particulars own, JobRecord& record, Terms& terms) {
  record.id = own.id;
  terms.name = std::move(own.name);
  record.revision = own.revision;
  record.submit_time = own.submit_time;
  record.freed_time = own.freed_time;
}

bool can_fold(const JobRecord& record, const Terms& terms) {
  const std::int64_t total = terms.array ? terms.array->size() : 1;
  const State state = record.standing.state;
  const bool all_wait_alike =
      is_waiting(state) &&
      total == (state == State::held ? record.tasks.held : record.tasks.pending);
  const bool follows_tasks =
      std::ranges::count(record.blockers, DependencyKind::aftercorr, &Dependency::kind) > 0;
  return all_wait_alike && !follows_tasks && record.attempts == 0 && terms.peer.empty() &&
         !terms.slot && !terms.company && !terms.inherits && !terms.request.interactive;
}

StoredJob unfolded(const FoldedJob& job) {
  StoredJob whole{job.mould->record, job.mould->terms};
  put_particulars(job.own, whole.record, whole.terms);
  if (whole.record.standing.state == State::held)
    whole.ranges = {{job.own.id, whole.terms.array.value_or(IndexSet(0)), whole.record.standing}};
  return whole;
}

}  // namespace sheaf
