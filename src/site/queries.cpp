#include "site/queries.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/engine_views.h"
#include "model/limits.h"
#include "model/portal.h"
#include "site/history.h"
#include "site/reasons.h"
#include "site/stories.h"

namespace sheaf::site {
namespace {

constexpr std::int64_t kMostIds = 50 * kPageSize;

Result<TaskFilter> task_filter(const Call& call) {
  const auto from = SHEAF_TRY(call.number("from", std::int64_t{kMaxTaskIndex} + 1));
  const auto limit = SHEAF_TRY(call.number("limit", kPageSize));
  auto states = SHEAF_TRY(call.states());
  auto skip = SHEAF_TRY(IndexSet::parse(call.parameter("skip").value_or("")));
  return TaskFilter{std::move(states), static_cast<TaskIndex>(from.value_or(0)),
                    limit.value_or(kPageSize), std::move(skip)};
}

Result<store::JobFilter> job_filter(const Call& call) {
  store::JobFilter filter{.user = call.parameter("user"), .name = call.parameter("name")};
  filter.states = SHEAF_TRY(call.states());
  filter.with_ended = call.parameter("all") == "true" ||
                      std::ranges::any_of(filter.states, [](State it) { return has_ended(it); });
  const auto after = SHEAF_TRY(call.number("after"));
  filter.after = static_cast<JobId>(after.value_or(0));
  filter.limit = SHEAF_TRY(call.number("limit", kPageSize)).value_or(kPageSize);
  filter.search = call.parameter("search");
  filter.newest_first = call.parameter("order") == "newest";
  filter.offset = SHEAF_TRY(call.number("offset")).value_or(0);
  return filter;
}

}  // namespace

Queries::Queries(net::Loop& loop, Driver& driver, Agents& agents, store::Archive archive,
                 std::string site)
    : driver_(driver),
      agents_(agents),
      archive_(std::move(archive)),
      site_(std::move(site)),
      reader_(loop),
      turnstile_(reader_),
      forecaster_(loop),
      forecasts_(driver, forecaster_) {}

std::vector<Route> Queries::routes() {
  const std::vector user{Role::user};
  return {{"GET", "/v1/jobs", user, std::bind_front(&Queries::list, this)},
          {"GET", "/v1/job-count", user, std::bind_front(&Queries::count, this)},
          {"POST", "/v1/task-list", user, std::bind_front(&Queries::task_list, this)},
          {"GET", "/v1/jobs/{id}/states", user, std::bind_front(&Queries::states, this)},
          {"GET", "/v1/jobs/{id}", user, std::bind_front(&Queries::show, this)},
          {"GET", "/v1/jobs/{id}/children", user, std::bind_front(&Queries::children, this)},
          {"GET", "/v1/jobs/{id}/tasks", user, std::bind_front(&Queries::tasks, this)},
          {"GET", "/v1/jobs/{id}/logs", user, std::bind_front(&Queries::logs, this)},
          {"GET", "/v1/jobs/{id}/why", user, std::bind_front(&Queries::why, this)},
          {"GET", "/v1/history", {Role::administrator}, std::bind_front(&Queries::history, this)}};
}

// `ask` runs on the reader's thread; `then` runs on the loop, unless there is an error to send.
template <class Ask, class Then>
void Queries::read(const Call& call, const Ask& ask, const Then& then) {
  turnstile_.run(
      call,
      [this, actor = call.actor, ask] {
        return archive_.read([&](store::Reader& reader) {
          Storyteller teller(reader, actor, site_);
          return ask(teller);
        });
      },
      [this, call, then](auto result) {
        driver_.fold_soon();
        if (result)
          then(*std::move(result));
        else
          call.refuse(result.error());
      });
}

Result<void> Queries::list(const Call& call) {
  const store::JobFilter filter = SHEAF_TRY(job_filter(call));
  read(
      call,
      [filter](Storyteller& teller) { return Result<std::vector<JobView>>(teller.list(filter)); },
      [this, call](std::vector<JobView> views) { answer_list(call, std::move(views)); });
  return {};
}

Result<void> Queries::children(const Call& call) {
  const store::JobFilter filter = SHEAF_TRY(job_filter(call));
  read(
      call,
      [filter, ref = call.ref](Storyteller& teller) -> Result<std::vector<JobView>> {
        return teller.list_children(SHEAF_TRY(teller.view(ref)).id, filter.after, filter.limit);
      },
      [this, call](std::vector<JobView> views) { answer_list(call, std::move(views)); });
  return {};
}

Result<void> Queries::count(const Call& call) {
  const store::JobFilter filter = SHEAF_TRY(job_filter(call));
  turnstile_.run(
      call,
      [this, filter] {
        return archive_.read([&](store::Reader& reader) -> Result<JobCount> {
          return JobCount{reader.count_jobs(filter)};
        });
      },
      [call](const Result<JobCount>& count) { call.answer(count); });
  return {};
}

Result<void> Queries::states(const Call& call) {
  read(
      call, [ref = call.ref](Storyteller& teller) { return teller.states(ref); },
      [call](std::vector<TaskGroup> groups) {
        call.answer<std::vector<TaskGroup>>(std::move(groups));
      });
  return {};
}

Result<void> Queries::tasks(const Call& call) {
  const TaskFilter filter = SHEAF_TRY(task_filter(call));
  read(
      call, [ref = call.ref, filter](Storyteller& teller) { return teller.tasks(ref, filter); },
      [this, call](std::vector<JobView> views) { answer_list(call, std::move(views)); });
  return {};
}

Result<void> Queries::task_list(const Call& call) {
  const TaskQuery query = SHEAF_TRY(call.body<TaskQuery>());
  if (std::ssize(query.jobs) > kMostIds)
    return invalid(fmt::format("at most {} jobs can be asked for at once", kMostIds));
  read(
      call, [query](Storyteller& teller) { return Result<TaskPage>(teller.page(query)); },
      [this, call](TaskPage page) {
        for (TaskRow& row : page.rows) add_reason(row, driver_.state(), site_);
        call.answer<TaskPage>(std::move(page));
      });
  return {};
}

void Queries::answer_list(const Call& call, std::vector<JobView> views) {
  for (JobView& view : views) add_reason(view, driver_.state(), site_);
  with_starts(std::move(views), [call](std::vector<JobView> all) {
    call.answer<std::vector<JobView>>(std::move(all));
  });
}

void Queries::with_starts(std::vector<JobView> views,
                          std::function<void(std::vector<JobView>)> then) {
  const auto waits_its_turn = [this](const JobView& view) {
    const core::SiteState& state = driver_.state();
    const auto* shape = state.backlog.shape_of(view.id.job);
    // Nobody knows how much of their pledges the running jobs will give back.
    if (shape == nullptr || shape->verdict.reason == Reason::allocation) return false;
    const core::Job& job = state.jobs.at(view.id.job);
    if (core::lodged_attempt(state, job, view.id.task) != nullptr) return false;
    return !view.id.task || view.id.task == job.first_eligible();
  };
  if (std::ranges::none_of(views, waits_its_turn)) return then(std::move(views));
  forecasts_.ask([this, views = std::move(views), then = std::move(then),
                  waits_its_turn](const sched::Forecast& starts) mutable {
    const Instant now = wall_clock();
    driver_.fold_soon();
    for (JobView& view : views) {
      const auto start = waits_its_turn(view) ? starts.find(view.id.job) : starts.end();
      if (start == starts.end()) continue;
      view.expected_start_time = std::max(start->second, now);
      driver_.foretell(view.id.job, *view.expected_start_time);
    }
    then(std::move(views));
  });
}

Result<void> Queries::history(const Call& call) {
  const Instant since = SHEAF_TRY(call.time("since")).value_or(Instant{});
  const auto after = SHEAF_TRY(call.number("after"));
  turnstile_.run(
      call,
      [this, since, after = static_cast<AttemptId>(after.value_or(0))] {
        return archive_.read([&](store::Reader& reader) -> Result<PastJobs> {
          return past_jobs(reader, since, after);
        });
      },
      [this, call, is_first = !after](Result<PastJobs> page) {
        if (page && is_first) {
          page->policy = driver_.state().policy();
          for (const auto& [id, host] : driver_.state().hosts) {
            if (host.is(NodeKind::engine) || host.pilot) continue;
            // A replay has no engines, so it runs their nodes itself.
            page->nodes.emplace_back(host).enrolment.kind = NodeKind::agent;
          }
        }
        call.answer(page);
      });
  return {};
}

Result<void> Queries::logs(const Call& call) {
  const TaskFilter filter = SHEAF_TRY(task_filter(call));
  read(
      call, [ref = call.ref, filter](Storyteller& teller) { return teller.logs(ref, filter); },
      // The client opens these paths, so their bytes must reach it unchanged.
      [call](const std::vector<LogFiles>& files) { call.answer_verbatim(to_json(files)); });
  return {};
}

Result<void> Queries::show(const Call& call) {
  read(
      call, [ref = call.ref](Storyteller& teller) { return teller.detail(ref); },
      [this, call](JobDetail detail) {
        add_reason(detail, driver_.state(), site_);
        for (StepView& step : detail.step_list) add_reason(step, driver_.state(), site_);
        for (StepView& child : detail.child_list) add_reason(child, driver_.state(), site_);
        const core::Job* job = driver_.state().find(detail.id.job);
        if (job != nullptr && detail.program && detail.group.empty()) {
          add_group(detail, {job->record, job->terms}, driver_.state().policy());
        }
        const bool open = !detail.attempt_list.empty() && !detail.attempt_list.back().end_time;
        const AttemptRecord* attempt = open ? driver_.state().attempt_of(detail.id) : nullptr;
        if (attempt == nullptr) {
          answer_detail(call, std::move(detail));
          return;
        }
        agents_.ask_usage(*attempt, [call, detail](std::optional<Usage> usage) mutable {
          detail.usage = detail.attempt_list.back().usage = usage;
          call.answer<JobDetail>(std::move(detail));
        });
      });
  return {};
}

void Queries::answer_detail(const Call& call, JobDetail detail) {
  const JobView view = detail;
  with_starts({view},
              [call, detail = std::move(detail)](const std::vector<JobView>& views) mutable {
                detail.expected_start_time = views.front().expected_start_time;
                call.answer<JobDetail>(std::move(detail));
              });
}

Result<void> Queries::why(const Call& call) {
  read(
      call,
      [ref = call.ref](Storyteller& teller) -> Result<JobDetail> {
        const JobView view = SHEAF_TRY(teller.view(ref));
        return view.tasks && view.tasks->failed > 0 ? teller.detail(ref) : JobDetail{view};
      },
      [this, call](const JobDetail& job) {
        Explanation why = explanation_of(job, driver_.state(), site_);
        for (const FailureGroup& group : job.failures) {
          why.details.push_back(fmt::format("{}: {}", counted(group.count, "task"), group.message));
        }
        with_starts({job}, [this, call, why](const std::vector<JobView>& views) mutable {
          if (!why.expected_start_time) why.expected_start_time = views.front().expected_start_time;
          answer_why(call, std::move(why));
        });
      });
  return {};
}

// Only the peer that has a task knows why it waits there.
void Queries::answer_why(const Call& call, Explanation why) {
  const core::SiteState& state = driver_.state();
  const core::Job* job = why.reason == Reason::peer ? state.find(why.id.job) : nullptr;
  const AttemptRecord* lodged =
      job != nullptr ? core::lodged_attempt(state, *job, why.id.task) : nullptr;
  agents_.ask_why(lodged,
                  [call, why = std::move(why)](const std::optional<std::string>& there) mutable {
                    if (there) why.details.insert(why.details.begin(), "that site says: " + *there);
                    call.answer<Explanation>(std::move(why));
                  });
}

void Queries::answer_from(const Call& call,
                          std::function<Result<std::string>(store::Reader&)> ask) {
  turnstile_.run(
      call, [this, ask = std::move(ask)] { return archive_.read(ask); },
      [call](const Result<std::string>& json) { call.answer_verbatim(json); });
}

void Queries::glance(const Call& call) {
  read(
      call, [ref = call.ref](Storyteller& teller) { return teller.view(ref); },
      [this, call](JobView view) {
        add_reason(view, driver_.state(), site_);
        call.answer<JobView>(std::move(view));
      });
}

}  // namespace sheaf::site
