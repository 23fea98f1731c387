#include "store/reader.h"

#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "model/folding.h"
#include "store/purge.h"

namespace sheaf::store {
namespace {

template <class T>
T intact(Result<T> value) {
  if (!value) throw Damage(value.error().message);
  return *std::move(value);
}

template <class T>
T decoded(const std::optional<std::string>& json) {
  if (!json) throw Damage("part of it is missing");
  return intact(from_json<T>(*json));
}

std::optional<std::string> states_of(const JobFilter& filter) {
  std::optional<std::string> states;
  for (const State state : filter.states) {
    states = fmt::format("{}{},", states.value_or(","), name_of(state));
  }
  return states;
}

Standing standing_in(Rows& rows) {
  return {rows.get<State>(), rows.get<std::optional<Reason>>(), rows.get<std::string>(),
          rows.get<std::optional<int>>()};
}

std::vector<JobId> ids_in(Rows rows) {
  std::vector<JobId> found;
  while (rows.next()) found.push_back(rows.get<JobId>());
  return found;
}

std::vector<TaskRecord> tasks_in(Rows rows) {
  std::vector<TaskRecord> found;
  while (rows.next()) {
    found.push_back({rows.get<JobId>(),
                     rows.get<TaskIndex>(),
                     rows.get<JobId>(),
                     standing_in(rows),
                     rows.get<int>(),
                     rows.get<int>(),
                     rows.get<int>(),
                     rows.get<AttemptId>(),
                     {rows.get<std::string>(), rows.get<Duration>()}});
  }
  return found;
}

}  // namespace

std::optional<TaskRef> Reader::resolve(const TaskRef& ref) {
  if (db_.one<bool>("SELECT 1 FROM jobs WHERE id = ?", ref.job)) return ref;
  Rows rows = db_.query("SELECT job, task FROM tasks WHERE number = ?", ref.job);
  if (ref.task || !rows.next()) return std::nullopt;
  return TaskRef{rows.get<JobId>(), rows.get<TaskIndex>()};
}

std::optional<JobId> Reader::job_with_key(const User& user, const std::string& key) {
  return db_.one<JobId>("SELECT job FROM job_content WHERE key = ?", scoped_key(user, key));
}

std::vector<JobId> Reader::children(JobId parent, JobId after, std::int64_t limit) {
  return ids_in(
      db_.query("SELECT job FROM job_content WHERE parent = ? AND job > ? ORDER BY job LIMIT ?",
                parent, after, limit));
}

std::vector<JobId> Reader::tes_tasks(const User& user, JobId before, std::int64_t limit) {
  return ids_in(
      db_.query("SELECT job FROM job_content INDEXED BY tes_tasks JOIN jobs ON id = job "
                "WHERE is_tes AND job < ? AND user_site = ? AND uid = ? ORDER BY job DESC LIMIT ?",
                before, user.site, user.uid, limit));
}

StoredJob Reader::intact_job(JobId id) {
  Rows rows = db_.query(
      "SELECT record, terms, name, revision, submit_time, freed_time "
      "FROM jobs JOIN job_terms ON job = id WHERE id = ?",
      id);
  if (!rows.next()) throw Damage("part of it is missing");
  StoredJob job{decoded<JobRecord>(rows.get<std::string>()),
                decoded<Terms>(rows.get<std::string>())};
  if (job.record.tasks.total == 0 && job.record.steps.empty()) throw Damage("it has no tasks");
  put_particulars({id, rows.get<std::string>(), rows.get<std::uint64_t>(), rows.get<Instant>(),
                   rows.get<std::optional<Instant>>()},
                  job.record, job.terms);
  return job;
}

StoredJob Reader::job(JobId id) {
  try {
    return intact_job(id);
  } catch (const Damage& damage) {
    return damaged_job(id, damage.what());
  }
}

// One statement for each case, so that it can use the index of live jobs, and need not sort.
#define SHEAF_SELECT_JOBS(what, condition, rest)                                       \
  "SELECT " what " FROM jobs LEFT JOIN job_terms ON job = id WHERE id > ?1 " condition \
  " AND (?2 IS NULL OR instr(?2, ',' || state || ',')) AND (?3 IS NULL OR user = ?3)"  \
  " AND (?4 IS NULL OR name = ?4 OR name GLOB replace(?4, '[', '[[]'))"                \
  " AND (?5 IS NULL OR id = ?5 OR instr(lower(name || ' ' || user), lower(?5)))"       \
  " AND (?6 IS NULL OR NOT ended OR end_time >= ?6) " rest
#define SHEAF_SELECT_SOME(what, rest)                    \
  (filter.with_ended ? SHEAF_SELECT_JOBS(what, "", rest) \
                     : SHEAF_SELECT_JOBS(what, "AND NOT ended", rest))

std::vector<StoredJob> Reader::jobs(const JobFilter& filter) {
  const char* sql = filter.newest_first
                        ? SHEAF_SELECT_SOME("id", "ORDER BY id DESC LIMIT ?7 OFFSET ?8")
                        : SHEAF_SELECT_SOME("id", "ORDER BY id LIMIT ?7 OFFSET ?8");
  std::vector<StoredJob> found;
  for (Rows rows = db_.query(sql, filter.after, states_of(filter), filter.user, filter.name,
                             filter.search, filter.ended_since, filter.limit, filter.offset);
       rows.next();) {
    found.push_back(job(rows.get<JobId>()));
  }
  return found;
}

std::int64_t Reader::count_jobs(const JobFilter& filter) {
  return db_
      .one<std::int64_t>(SHEAF_SELECT_SOME("count(*)", ""), filter.after, states_of(filter),
                         filter.user, filter.name, filter.search, filter.ended_since)
      .value_or(0);
}

#undef SHEAF_SELECT_SOME
#undef SHEAF_SELECT_JOBS

StoredJob Reader::damaged_job(JobId id, const std::string& problem) {
  StoredJob job{.record = {.id = id, .tasks = {.total = 1, .failed = 1}}};
  job.record.standing = {.state = State::failed,
                         .reason = Reason::damaged_record,
                         .message = "its record was damaged: " + problem};
  Rows rows = db_.query(
      "SELECT user_site, user, uid, name FROM jobs LEFT JOIN job_terms ON job = id WHERE id = ?",
      id);
  if (rows.next()) {
    job.record.user = {rows.get<std::string>(), rows.get<std::string>(), rows.get<std::uint32_t>()};
    job.terms.name = rows.get<std::string>();
  }
  return job;
}

StoredJob Reader::whole_job(JobId id) {
  StoredJob whole = job(id);
  if (whole.record.standing.reason != Reason::damaged_record || whole.terms.array) {
    try {
      whole.ranges = ranges(id);
      whole.tasks = tasks(id);
      return whole;
    } catch (const Damage& damage) {
      whole = damaged_job(id, damage.what());
    }
  }
  whole.ranges = {{.job = id, .tasks = IndexSet(0), .standing = whole.record.standing}};
  return whole;
}

std::vector<RangeRecord> Reader::ranges(JobId job) {
  std::vector<RangeRecord> found;
  for (Rows rows = db_.query("SELECT tasks, state, reason, message, exit_code FROM ranges "
                             "WHERE job = ? ORDER BY rowid",
                             job);
       rows.next();) {
    found.push_back({job, intact(IndexSet::parse(rows.get<std::string>())), standing_in(rows)});
  }
  return found;
}

std::optional<TaskRecord> Reader::task(JobId job, TaskIndex index) {
  auto found = tasks_in(db_.query("SELECT * FROM tasks WHERE job = ? AND task = ?", job, index));
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

std::vector<TaskRecord> Reader::tasks(JobId job, std::optional<State> only) {
  return tasks_in(
      db_.query("SELECT * FROM tasks WHERE job = ?1 AND (?2 IS NULL OR state = ?2) ORDER BY task",
                job, only));
}

std::vector<TaskRecord> Reader::started_tasks(JobId job, TaskIndex from, std::int64_t limit) {
  return tasks_in(db_.query(
      "SELECT * FROM tasks WHERE job = ? AND task >= ? AND attempts > 0 ORDER BY task LIMIT ?", job,
      from, limit));
}

std::vector<AttemptRecord> Reader::attempts(JobId job, TaskIndex task) {
  std::vector<AttemptRecord> found;
  for (Rows rows = db_.query("SELECT record FROM attempts WHERE job = ? AND task = ? ORDER BY id",
                             job, task);
       rows.next();) {
    // One damaged attempt should not hide the rest of the story.
    auto attempt = from_json<AttemptRecord>(rows.get<std::string>());
    // One that waits in an engine may yet be withdrawn, and is no part of the story until it
    // starts.
    if (attempt && !attempt->is_queued() && attempt->fate != Fate::rehearsal)
      found.push_back(*std::move(attempt));
  }
  return found;
}

std::vector<AttemptRecord> Reader::ended_attempts(Instant since, AttemptId after,
                                                  std::int64_t limit) {
  std::vector<AttemptRecord> found;
  for (Rows rows = db_.query("SELECT record FROM attempts WHERE id > ? AND ended AND "
                             "json_valid(record) AND record ->> 'start_time' >= ? ORDER BY id",
                             after, to_rfc3339(since));
       std::ssize(found) < limit && rows.next();) {
    auto attempt = from_json<AttemptRecord>(rows.get<std::string>());
    if (attempt && attempt->outcome) found.push_back(*std::move(attempt));
  }
  return found;
}

std::optional<Usage> Reader::overall_usage(JobId job) {
  Rows rows = db_.query(
      "SELECT max(run_ms), sum(cpu_ms), max(peak_kib) FROM attempts WHERE job = ? AND ended "
      "GROUP BY job",
      job);
  if (!rows.next()) return std::nullopt;
  return Usage{rows.get<Duration>(), rows.get<Duration>(), rows.get<std::int64_t>()};
}

std::vector<Event> Reader::events(const TaskRef& ref) {
  std::vector<Event> found;
  for (Rows rows = db_.query(
           "SELECT task, time, kind, message, rowid FROM events WHERE job = ?1 AND task IS NULL "
           "UNION ALL SELECT task, time, kind, message, rowid FROM events WHERE job = ?1 AND "
           "task = ?2 ORDER BY 5",
           ref.job, ref.task);
       rows.next();) {
    found.push_back({ref.job, rows.get<std::optional<TaskIndex>>(), rows.get<Instant>(),
                     rows.get<std::string>(), rows.get<std::string>()});
  }
  return found;
}

Program Reader::program(JobId job) {
  return decoded<Program>(
      db_.one<std::string>("SELECT program FROM job_content WHERE job = ?", job));
}

Payload Reader::payload(JobId job) {
  Rows rows = db_.query(
      "SELECT s.bytes, e.bytes FROM job_content JOIN blobs s ON s.id = script "
      "JOIN blobs e ON e.id = environment WHERE job = ?",
      job);
  if (!rows.next()) throw Damage("its script or environment is missing");
  Payload payload{.script = rows.get<std::string>()};
  const auto environment = rows.get<std::string>();
  for (const std::string_view variable : split(environment, '\0')) {
    if (!variable.empty()) payload.environment.emplace_back(variable);
  }
  return payload;
}

SweepRow Reader::sweep_row(JobId job, TaskIndex task) {
  return decoded<SweepRow>(
      db_.one<std::string>("SELECT row FROM sweep_rows WHERE job = ? AND task = ?", job, task));
}

bool Reader::any_row_differs(JobId job, std::size_t column, const std::string& value) {
  return db_.query("SELECT 1 FROM sweep_rows WHERE job = ? AND row ->> ? != ?", job, column, value)
      .next();
}

std::vector<TreeUse> Reader::trees_of(const User& user, Instant since) {
  std::vector<TreeUse> uses;
  for (Rows jobs = db_.query(
           "SELECT id, inputs, ended AND id NOT IN (SELECT job FROM visits) AND NOT EXISTS "
           "(SELECT 1 FROM jobs whole WHERE whole.id = workflow AND NOT whole.ended) AS over, "
           "envelope, "
           "home_site NOT IN (SELECT id FROM site) "
           "FROM job_content INDEXED BY portable_jobs JOIN jobs ON id = job "
           "WHERE inputs IS NOT NULL AND user_site = ? AND uid = ? "
           "AND (NOT over OR end_time >= ?)",
           user.site, user.uid, since);
       jobs.next();) {
    const auto job = jobs.get<JobId>();
    const TreeUse inputs{
        .tree = jobs.get<std::string>(), .job_ended = jobs.get<bool>(), .has_copy = true};
    uses.push_back(inputs);
    if (auto envelope = jobs.get<std::optional<std::string>>())
      uses.push_back({*std::move(envelope), inputs.job_ended, true});
    // Its visit is over only once its results are home.
    const bool is_visitor = jobs.get<bool>();
    for (Rows rows = db_.query("SELECT record FROM attempts WHERE job = ? AND ended", job);
         rows.next();) {
      const auto outcome =
          from_json<AttemptRecord>(rows.get<std::string>()).value_or(AttemptRecord{}).outcome;
      if (!outcome || outcome->results.empty()) continue;
      uses.push_back({outcome->results, inputs.job_ended, outcome->delivered || is_visitor});
    }
    for (Rows rows =
             db_.query("SELECT checkpoint FROM tasks WHERE job = ? AND checkpoint != ''", job);
         rows.next();) {
      uses.push_back({rows.get<std::string>(), inputs.job_ended, false});
    }
  }
  return uses;
}

std::vector<ReservationRecord> Reader::ended_reservations(ReservationId last, std::int64_t limit) {
  std::vector<ReservationRecord> found;
  for (Rows rows = db_.query(
           "SELECT record FROM reservations WHERE ended AND id <= ? ORDER BY id DESC LIMIT ?", last,
           limit);
       rows.next();) {
    auto record = from_json<ReservationRecord>(rows.get<std::string>());
    if (record) found.push_back(*std::move(record));
  }
  return found;
}

bool Reader::has_work_for(const Purge& purge) { return has_work(db_, purge); }

bool Reader::is_open(AttemptId attempt) {
  return db_.query("SELECT 1 FROM attempts WHERE id = ? AND NOT ended", attempt).next();
}

std::optional<std::string> Reader::flaw() {
  auto verdict = db_.one<std::string>("PRAGMA quick_check(1)");
  return verdict == "ok" ? std::nullopt : verdict;
}

Result<Archive> Archive::open(const std::string& path) try {
  return Archive(path);
} catch (const Failure& failure) {
  return fail(ErrorCode::storage,
              fmt::format("cannot open the store {}: {}", path, failure.what()));
}

std::optional<std::string> scoped_key(const User& user, const std::string& key) {
  if (key.empty()) return std::nullopt;
  return fmt::format("{}/{}/{}", user.site, user.uid, key);
}

}  // namespace sheaf::store
