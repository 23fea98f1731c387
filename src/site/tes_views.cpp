#include "site/tes_views.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::site {
namespace {

constexpr std::int64_t kTasksPerRead = 256;
// Past either, a page ends early.
constexpr std::int64_t kMostScanned = 10'000;
constexpr std::int64_t kMostRead = 32 * kMiB;

tes::Log own_log(const AttemptRecord& attempt) {
  return attempt.outcome ? tes::read<tes::Log>(attempt.outcome->task_log).value_or(tes::Log{})
                         : tes::Log{};
}

// The job's task, and what has become of it.
class Subject {
 public:
  Subject(store::Reader& reader, JobId id) : reader_(reader), job_(reader.job(id)) {}

  // Most questions need only its state, and a task may have megabytes of content.
  [[nodiscard]] const tes::Task& task() {
    if (job_.record.standing.reason != Reason::damaged_record && task_.executors.empty()) {
      const std::string script = reader_.payload(job_.record.id).script;
      bytes_read_ = std::ssize(script);
      task_ = tes::read<tes::Task>(script).value_or(tes::Task{});
    }
    return task_;
  }
  [[nodiscard]] std::int64_t bytes_read() const { return bytes_read_; }

  [[nodiscard]] std::string state() {
    const State state = job_.record.standing.state;
    if (job_.record.cancelled && !has_ended(state)) return "CANCELING";
    switch (state) {
      case State::pending:
      case State::held:
        return "QUEUED";
      case State::staging:
        return "INITIALIZING";
      case State::running:
        return "RUNNING";
      case State::suspended:
        return "PAUSED";
      case State::completed:
        return "COMPLETE";
      case State::cancelled:
        return "CANCELED";
      case State::failed:
        break;
    }
    return failure();
  }

  [[nodiscard]] tes::Task shown(TesView view) {
    tes::Task whole = view == TesView::minimal ? tes::Task{} : task();
    whole.id = std::to_string(raw(job_.record.id));
    whole.state = state();
    if (view == TesView::minimal) return whole;
    whole.creation_time = to_rfc3339(job_.record.submit_time);
    add_logs(whole);
    if (view == TesView::full) return whole;
    for (tes::Input& input : whole.inputs) input.content.clear();
    for (tes::Log& log : whole.logs) {
      log.system_logs.clear();
      for (tes::ExecutorLog& each : log.logs) each.stdout = each.stderr = "";
    }
    return whole;
  }

 private:
  [[nodiscard]] std::string failure() {
    const std::optional<Reason> reason = job_.record.standing.reason;
    if (reason == Reason::evicted || reason == Reason::preempted) return "PREEMPTED";
    if (reason == Reason::time_limit || reason == Reason::out_of_memory) return "EXECUTOR_ERROR";
    const std::vector<AttemptRecord> attempts = reader_.attempts(job_.record.id, 0);
    return !attempts.empty() && tes::has_failed(task(), own_log(attempts.back())) ? "EXECUTOR_ERROR"
                                                                                  : "SYSTEM_ERROR";
  }

  // The task comes with a log only if there were warnings when it was made.
  void add_logs(tes::Task& whole) {
    const std::vector<std::string> warnings =
        whole.logs.empty() ? std::vector<std::string>() : whole.logs.front().system_logs;
    whole.logs.clear();
    for (const AttemptRecord& attempt : reader_.attempts(job_.record.id, 0)) {
      if (attempt.is_queued()) continue;
      tes::Log& log = whole.logs.emplace_back(own_log(attempt));
      log.start_time = to_rfc3339(attempt.start_time);
      log.end_time = attempt.outcome ? to_rfc3339(attempt.outcome->end_time) : "";
      log.metadata = {{"node", join(attempt.nodes, ",")}};
      if (!attempt.site.empty()) log.metadata["site"] = attempt.site;
      if (!attempt.outcome || !attempt.outcome->reason) continue;
      // They were gathered, but may not have reached their URLs.
      log.outputs.clear();
      // After trouble of its own, the task's process exits with a code that is no executor's.
      if (log.system_logs.empty() || attempt.outcome->reason != Reason::exit_code)
        log.system_logs.push_back(attempt.outcome->message);
    }
    const Standing& standing = job_.record.standing;
    if (whole.logs.empty() && standing.reason)
      whole.logs.push_back({.system_logs = {standing.message}});
    if (warnings.empty()) return;
    whole.logs.resize(std::max<std::size_t>(whole.logs.size(), 1));
    std::vector<std::string>& lines = whole.logs.front().system_logs;
    lines.insert(lines.begin(), warnings.begin(), warnings.end());
  }

  store::Reader& reader_;
  StoredJob job_;
  tes::Task task_;
  std::int64_t bytes_read_ = 0;
};

bool matches(Subject& subject, const TesFilter& filter) {
  if (!filter.state.empty() && subject.state() != filter.state) return false;
  if (!filter.name_prefix.empty() && !subject.task().name.starts_with(filter.name_prefix))
    return false;
  return std::ranges::all_of(filter.tags, [&](const auto& wanted) {
    const tes::Texts& tags = subject.task().tags;
    const auto tag = tags.find(wanted.first);
    return tag != tags.end() && (wanted.second.empty() || tag->second == wanted.second);
  });
}

}  // namespace

Result<tes::Task> tes_task(store::Reader& reader, const User& user, const std::string& id,
                           TesView view) {
  const JobId job{static_cast<std::uint64_t>(parse_integer<std::int64_t>(id).value_or(0))};
  if (reader.tes_tasks(user, JobId{raw(job) + 1}, 1) != std::vector{job})
    return fail(ErrorCode::not_found, "you have no task " + in_quotes(id));
  return Subject(reader, job).shown(view);
}

tes::Page tes_page(store::Reader& reader, const User& user, const TesFilter& filter, TesView view) {
  tes::Page page;
  std::int64_t scanned = 0;
  std::int64_t bytes = 0;
  for (JobId before = filter.before;;) {
    const std::vector<JobId> ids = reader.tes_tasks(user, before, kTasksPerRead);
    if (ids.empty()) return page;
    for (const JobId id : ids) {
      Subject subject(reader, id);
      const bool is_wanted = matches(subject, filter);
      if ((is_wanted && std::ssize(page.tasks) == filter.page_size) || ++scanned > kMostScanned ||
          bytes > kMostRead) {
        page.next_page_token = std::to_string(raw(before));
        return page;
      }
      if (is_wanted) page.tasks.push_back(subject.shown(view));
      bytes += subject.bytes_read();
      before = id;
    }
  }
}

}  // namespace sheaf::site
