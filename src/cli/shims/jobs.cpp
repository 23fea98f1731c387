#include "cli/shims/jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/enum.h"
#include "base/posix.h"
#include "base/text.h"
#include "cli/drafting.h"
#include "cli/output.h"
#include "cli/selection.h"
#include "cli/submit.h"
#include "cli/wait.h"
#include "formats/expressions.h"
#include "formats/paths.h"
#include "formats/values.h"
#include "model/policy_views.h"
#include "model/stand_ins.h"

namespace sheaf::cli::shims {
namespace {

Result<void> check_nothing_is_ignored(const Use& use, const Draft& draft) {
  for (const auto& [what, why, where] : draft.ignored) {
    // The last word of "the resource 'vmem'", and the first of "--constraint 'a*2'".
    const auto words = words_in(what, " '");
    const std::string_view name = what.starts_with("--") ? words.front() : words.back();
    if (use.may_ignore(name)) continue;
    const Error error{ErrorCode::invalid, fmt::format("{} is not supported: {}", what, why),
                      how_to_ignore(name)};
    return fail(where.empty() ? error : located(where, error));
  }
  return {};
}

// In place of a queue that it does not have, the site would choose another.
Result<void> check_queue(Client& client, const Use& use, const Draft& draft) {
  const std::string& name = draft.submission.terms.queue;
  if (name.empty() || use.may_ignore("queue") || use.may_ignore("partition")) return {};
  const auto queues = SHEAF_TRY(client.get<std::vector<QueueView>>("/v1/queues"));
  const auto is_known = [&](std::string_view it) { return find_named(queues, it) != nullptr; };
  if (std::ranges::any_of(words_in(name, ","), is_known)) return {};
  return fail(
      placed(draft, {.message = "invalid partition specified: " + name,
                     .hint = "`sheaf queues` lists them, and `sheaf shims DIR --ignore=queue` "
                             "lets the site choose",
                     .field = "queue"}));
}

void fit_to_srun(Submission& job) {
  // As sbatch does. The first rank's log is often the script's too.
  if (job.program.open_mode == OpenMode::append) job.environment.emplace_back("SLURM_OPEN_MODE=a");
  if (job.terms.request.portable || !is_stood_in_for("srun")) return;
  std::vector<NamedValue>& attributes = job.terms.request.attributes;
  std::erase_if(attributes, [](const NamedValue& it) { return it.name == "UsesSrun"; });
  set_attribute(attributes, {std::string(kUsesStandIns), "true"});
}

}  // namespace

Result<Submitted> submit(Client& client, const Use& use, Dialect dialect, ParsedWords words) {
  Submitter submitter = SHEAF_TRY(this_submitter(client));
  submitter.dialect = dialect;
  if (words.operands.empty() && !words.has("wrap")) words.operands = {"-"};
  Draft draft = SHEAF_TRY(draft_for(client, words, submitter));
  Submission& job = draft.submission;
  // condor_submit warns of what it passes over, and nobody reads its id from there.
  const bool warns = dialect == Dialect::htcondor || is_chatty();
  if (dialect != Dialect::htcondor) SHEAF_TRY(check_nothing_is_ignored(use, draft));
  SHEAF_TRY(check_queue(client, use, draft));
  if (job.program.script_name == "-" && job.terms.name == "stdin")
    job.terms.name = dialect == Dialect::slurm ? "sbatch" : "STDIN";
  if (dialect == Dialect::slurm) fit_to_srun(job);

  Submitted submitted{.is_trial = job.dry_run,
                      .must_wait = draft.wait,
                      .named_queue = !job.terms.queue.empty(),
                      .is_terse = draft.terse};
  submitted.job = SHEAF_TRY(warns ? queue_draft(client, draft, submitter)
                                  : send_draft(client, draft, submitter).map(&Receipt::job));
  return submitted;
}

std::string job_name_for(std::string_view shell_text) {
  const std::vector<std::string_view> words = words_in(shell_text);
  return std::string(words.empty() ? "sh" : base_name(words.front()));
}

Result<int> status_of(Client& client, const Submitted& submitted) {
  if (!submitted.must_wait || submitted.is_trial) return 0;
  std::ignore = std::fflush(stdout);
  const JobView job = SHEAF_TRY(await_end(client, submitted.job.id, {}, Progress::hidden));
  return job.state == State::completed ? 0 : std::max(job.exit_code.value_or(1), 1);
}

Result<std::vector<TaskRow>> list_rows(Client& client, TaskQuery query) {
  std::vector<TaskRow> rows;
  std::map<JobId, IndexSet> singles;
  do {
    TaskPage page = SHEAF_TRY(client.post<TaskPage>("/v1/task-list", query));
    for (TaskRow& row : page.rows) {
      if (row.id.task && !row.indices) singles[row.id.job].insert(row.id.task.value_or(0));
      rows.push_back(std::move(row));
    }
    query.from = page.next;
  } while (query.from);
  for (TaskRow& row : rows) {
    if (row.indices) row.indices->erase(singles[row.id.job]);
  }
  std::erase_if(rows, [](const TaskRow& row) { return row.indices && row.indices->empty(); });
  std::ranges::stable_sort(rows, {}, &TaskRow::id);
  return rows;
}

std::vector<TaskRow> one_by_one(const std::vector<TaskRow>& rows) {
  std::vector<TaskRow> all;
  for (const TaskRow& row : rows) {
    TaskRow single = row;
    single.indices.reset();
    if (!row.indices) {
      all.push_back(std::move(single));
      continue;
    }
    row.indices->for_each([&](TaskIndex task) { all.emplace_back(single).id.task = task; });
  }
  std::ranges::stable_sort(all, {}, &TaskRow::id);
  return all;
}

std::optional<std::string> the_only(const std::vector<std::string>& names) {
  return names.size() == 1 ? std::optional(names.front()) : std::nullopt;
}

bool is_among(const std::vector<std::string>& names, std::string_view name) {
  return names.empty() || std::ranges::count(names, name) > 0;
}

Result<void> add_tasks(std::string_view job, std::string_view range, std::vector<TaskRef>& ids) {
  const TaskRef id = SHEAF_TRY(parse_foreign_id(job));
  const IndexSet tasks = SHEAF_TRY(IndexSet::parse(range));
  if (tasks.empty()) ids.push_back(id);
  tasks.for_each([&](TaskIndex task) { ids.push_back({id.job, task}); });
  return {};
}

Result<ControlReceipt> act(Client& client, Action action, const TaskRef& id,
                           const ControlOptions& options) {
  return client.post<ControlReceipt>(job_path(id, name_of(action)), options);
}

bool says_gone(const Error& error) {
  return error.code == ErrorCode::not_found || error.code == ErrorCode::conflict;
}

Result<std::vector<TaskRef>> live_jobs(Client& client, const std::vector<std::string>& users) {
  std::vector<TaskRef> ids;
  for (const std::string& user : users) {
    for (const JobView& job : SHEAF_TRY(list_jobs(client, {{"user", user}}))) ids.push_back(job.id);
  }
  std::ranges::sort(ids, std::greater{});
  return ids;
}

Result<std::string> site_name(Client& client) {
  return client.get<SiteView>("/v1/site").map(&SiteView::name);
}

State shown_state(const JobView& job) {
  const bool is_imposed = job.reason == Reason::owner || job.reason == Reason::preempted;
  const bool runs = job.state == State::staging || (job.state == State::suspended && is_imposed);
  return runs ? State::running : job.state;
}

Seconds elapsed(const TaskRow& row) {
  if (!row.start_time || is_waiting(row.state)) return {};
  const Duration time =
      row.usage ? row.usage->run_time : row.end_time.value_or(wall_clock()) - *row.start_time;
  return std::chrono::floor<Seconds>(std::max(time, Duration{}));
}

std::string in_hours(Duration time) {
  const std::chrono::hh_mm_ss clock{time};
  return fmt::format("{:02}:{:02}:{:02}", clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count());
}

std::string one_word(const std::string& text) {
  std::string word = printable(text);
  std::ranges::replace(word, ' ', '_');
  return word;
}

std::string stepped(const IndexSet& tasks) {
  std::vector<std::string> runs;
  const std::string text = tasks.text();
  for (const std::string_view run : split(text, ',')) {
    const bool lacks_step =
        run.find('-') != std::string::npos && run.find(':') == std::string::npos;
    runs.push_back(std::string(run) + (lacks_step ? ":1" : ""));
  }
  return join(runs, ",");
}

}  // namespace sheaf::cli::shims
