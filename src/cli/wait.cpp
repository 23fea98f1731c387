#include "cli/wait.h"

#include <deque>
#include <thread>

#include "cli/children.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/selection.h"

namespace sheaf::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration kRedrawPause = 100ms;
constexpr Duration kAnswerAllowance = 5s;

void draw_progress(const TaskRef& id, const TaskCounts& counts) {
  draw_bar("job " + id.text(), counts.ended(), counts.total,
           fmt::format("{}/{}: {}", counts.ended(), counts.total, in_words(counts)));
}

// The site answers when the job ends, when it has moved on from `seen`, or at the deadline.
Result<JobView> await_news(Client& client, const TaskRef& id, const JobView* seen,
                           Deadline deadline) {
  net::Query query;
  Persistence how{.patience = std::nullopt, .retry_for = kRestartAllowance};
  if (seen != nullptr) query["progress"] = std::to_string(progress_of(*seen));
  if (deadline) {
    const auto left = std::max(Duration{}, std::chrono::ceil<Duration>(*deadline - Clock::now()));
    query["timeout_ms"] = std::to_string(left.count());
    how = {.patience = left + kAnswerAllowance, .retry_for = std::min(how.retry_for, left)};
  }
  return client.get<JobView>(job_path(id, "wait"), query, how);
}

Result<Deadline> deadline_in(const ParsedWords& words) {
  auto text = words.last("timeout");
  if (!text) return Deadline();
  if (text->find_first_not_of("0123456789.") == std::string::npos) *text += 's';
  const auto timeout = parse_duration(*text);
  if (!timeout) return fail(ErrorCode::usage, timeout.error().message, timeout.error().hint);
  return Clock::now() + *timeout;
}

Result<Exit> wait(const ParsedWords& words) {
  const Deadline deadline = SHEAF_TRY(deadline_in(words));
  Client client;
  const std::vector<TaskRef> ids = SHEAF_TRY(chosen_jobs(client, words, true));
  if (ids.empty()) warn("no job matches");
  // A mistyped id should not come to light only after the jobs before it have ended.
  for (std::size_t i = 1; i < ids.size() && !words.operands.empty(); ++i) {
    SHEAF_TRY(glance(client, ids[i]));
  }
  std::vector<JobView> jobs;
  Exit exit = Exit::success;
  for (const TaskRef& id : ids) {
    jobs.push_back(SHEAF_TRY(await_end(client, id, deadline)));
    exit = std::max(
        {exit, verdict_on(jobs.back()), SHEAF_TRY(await_children(client, jobs.back(), deadline))});
  }
  if (words.has("json")) print_json(jobs);
  return exit;
}

}  // namespace

Result<JobView> glance(Client& client, const TaskRef& id, Duration pause) {
  return client.get<JobView>(job_path(id, "wait"), {{"timeout_ms", std::to_string(pause.count())}},
                             {.retry_for = kRestartAllowance});
}

Result<JobView> await_end(Client& client, const TaskRef& id, Deadline deadline, Progress progress) {
  const bool chatty = progress == Progress::on_a_terminal && is_chatty();
  JobView job = SHEAF_TRY(chatty ? glance(client, id) : await_news(client, id, nullptr, deadline));
  const bool with_bar = chatty && job.tasks;
  while (!has_ended(job.state) && (!deadline || Clock::now() < *deadline)) {
    if (with_bar && job.tasks) {
      draw_progress(job.id, *job.tasks);
      std::this_thread::sleep_for(kRedrawPause);
    }
    job = SHEAF_TRY(await_news(client, id, with_bar ? &job : nullptr, deadline));
  }
  if (with_bar && job.tasks) {
    draw_progress(job.id, *job.tasks);
    fmt::print(stderr, "\n");
  }
  return job;
}

Result<Exit> await_children(Client& client, const JobView& job, Deadline deadline) {
  Exit exit = Exit::success;
  for (std::deque parents{job}; !parents.empty(); parents.pop_front()) {
    if (!has_ended(parents.front().state)) continue;
    for (JobView& child : SHEAF_TRY(children_of(client, parents.front()))) {
      if (!has_ended(child.state)) child = SHEAF_TRY(await_end(client, child.id, deadline));
      exit = std::max(exit, verdict_on(child));
      parents.push_back(std::move(child));
    }
  }
  return exit;
}

Exit verdict_on(const JobView& job) {
  if (job.state == State::completed) return Exit::success;
  const std::string news = headline(job.id, job.state, job.message.value_or(""));
  fmt::print(stderr, "sheaf: {}{}\n", has_ended(job.state) ? "" : "timed out; ", news);
  if (job.state == State::failed) chat(fmt::format("  `sheaf show {}` says more.", job.id.text()));
  return Exit::failure;
}

Command wait_command() {
  constexpr Option kTimeout{"timeout", 0, "TIME",
                            "give up after this long: 90s, 2h30m; a bare number is seconds"};
  return {
      .name = "wait",
      .summary = "wait for jobs to end",
      .forms = {"[OPTIONS] ID...", "[OPTIONS] --name PATTERN | --user USER | --state STATE"},
      .about =
          "Exits with 0 if every job and its children completed, and with 1 if one did not or "
          "the\ntime ran out. On a terminal it shows an array's progress. It outlasts a restart.",
      .options = selection_options({&kTimeout, 1}),
      .run = wait};
}

}  // namespace sheaf::cli
