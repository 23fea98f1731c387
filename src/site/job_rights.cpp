#include "site/job_rights.h"

#include <fmt/core.h>

#include "model/task_list.h"

namespace sheaf::site {
namespace {

constexpr std::string_view kOfAJob = "/v1/jobs/{id}";

bool is_open_to_jobs(const Route& route) {
  if (route.path.starts_with(kOfAJob))
    return !route.path.ends_with("/console") && !route.path.ends_with("/download");
  const std::string name = fmt::format("{} {}", route.method, route.path);
  return std::ranges::count(std::array<std::string_view, 6>{"GET /v1/site", "GET /v1/queues",
                                                            "POST /v1/jobs", "POST /v1/workflows",
                                                            "POST /v1/files", "POST /v1/task-list"},
                            name) > 0;
}

// The job that has submitted it, or that it is a step of.
std::optional<JobId> elder_of(const Terms& terms) {
  if (terms.parent) return terms.parent->job;
  return terms.step ? std::optional(terms.step->workflow) : std::nullopt;
}

Result<void> check_call(const Call& call, JobId own, const std::string& path,
                        const core::SiteState& state, store::Archive& archive) {
  if (path == "/v1/task-list") {
    const auto query = SHEAF_TRY(call.body<TaskQuery>());
    if (query.jobs.empty())
      return fail(ErrorCode::forbidden, "a job must name the jobs that it asks about");
    for (const TaskRef& ref : query.jobs) SHEAF_TRY(check_family(call, ref, state, archive));
  }
  if (!path.starts_with(kOfAJob)) return {};
  SHEAF_TRY(check_family(call, call.ref, state, archive));
  const bool may_amend = path.ends_with("/update") || path.ends_with("/requeue");
  if (may_amend && call.ref.job == own &&
      SHEAF_TRY(call.body<ControlOptions>()).amendment != Amendment{})
    return fail(ErrorCode::forbidden, "a job cannot change what it asks for");
  return {};
}

}  // namespace

Result<Caller> caller_of_attempt(const core::SiteState& state, AttemptId attempt) {
  const auto found = state.attempts.find(attempt);
  const core::Job* job = found != state.attempts.end() && found->second.is_current()
                             ? state.find(found->second.job)
                             : nullptr;
  if (job == nullptr)
    return fail(ErrorCode::forbidden, "this attempt is over, and its rights have ended with it");
  return Caller{.role = Role::job,
                .actor = {job->record.user, false, job->terms.groups},
                .job = Parentage{job->id(), found->second.task, found->second.number}};
}

void open_to_jobs(std::vector<Route>& routes, const Driver& driver, store::Archive& archive) {
  for (Route& route : routes) {
    if (!is_open_to_jobs(route)) continue;
    route.roles.push_back(Role::job);
    route.handle = [&driver, &archive, path = route.path,
                    handle = std::move(route.handle)](const Call& call) -> Result<void> {
      if (call.job) SHEAF_TRY(check_call(call, call.job->job, path, driver.state(), archive));
      return handle(call);
    };
  }
}

Result<void> check_family(const Call& call, const TaskRef& ref, const core::SiteState& state,
                          store::Archive& archive) {
  if (!call.job) return {};
  const JobId own = call.job->job;
  return archive.read([&](store::Reader& reader) -> Result<void> {
    std::optional<JobId> at = reader.resolve(ref).value_or(ref).job;
    // Each job is younger than its elder.
    while (at > own) {
      const core::Job* live = state.find(*at);
      at = elder_of(live != nullptr ? live->terms : reader.job(*at).terms);
    }
    if (at == own) return {};
    return fail(
        ErrorCode::forbidden,
        fmt::format("job {} is not job {}, nor one that it has submitted", ref.text(), raw(own)));
  });
}

}  // namespace sheaf::site
