#include "site/history.h"

#include <algorithm>
#include <map>

#include "model/limits.h"

namespace sheaf::site {

PastJobs past_jobs(store::Reader& reader, Instant since, AttemptId after) {
  const std::vector<AttemptRecord> attempts = reader.ended_attempts(since, after, kPageSize);
  PastJobs page;
  if (std::ssize(attempts) == kPageSize) page.next = raw(attempts.back().id);
  std::map<JobId, StoredJob> jobs;
  for (const AttemptRecord& attempt : attempts) {
    // It has used none of this site's nodes.
    if (attempt.passage) continue;
    const Outcome outcome = attempt.outcome.value_or(Outcome{});
    if (outcome.reason == Reason::lost || outcome.reason == Reason::preempted ||
        outcome.reason == Reason::evicted) {
      ++page.interrupted;
      continue;
    }
    const auto [entry, is_new] = jobs.try_emplace(attempt.job);
    if (is_new) entry->second = reader.job(attempt.job);
    const auto& [record, terms, ranges, tasks] = entry->second;
    // With staging and hooks, which the time limit does not count.
    const Duration held = outcome.end_time - attempt.start_time - attempt.suspended_for;
    page.jobs.push_back(
        {.number = raw(attempt.job),
         .submit_time = attempt.ready_time,
         .run_time = std::min<Duration>(held, attempt.request.time.value_or(kMaxTime)),
         .user = record.user.name,
         .uid = record.user.uid,
         .terms = {.name = terms.name,
                   .queue = terms.queue,
                   .routed = terms.routed,
                   .account = terms.account,
                   .request = attempt.request,
                   .requeue = terms.requeue,
                   .groups = terms.groups}});
    Request& request = page.jobs.back().terms.request;
    request.sites = {};
    request.benchmark.reset();
  }
  return page;
}

}  // namespace sheaf::site
