// reader.h: questions to a site's database. Readers never delay the writer, or one another.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/records.h"
#include "store/accounts.h"
#include "store/database.h"
#include "store/tidings.h"

namespace sheaf::store {

struct JobFilter {
  bool with_ended = false;
  std::vector<State> states;  // Empty for any.
  std::optional<std::string> user;
  std::optional<std::string> name;  // A pattern with * and ?.
  JobId after{};
  std::int64_t limit = 0;
  std::optional<std::string> search;  // An id, or part of a name or a user, in any case.
  bool newest_first = false;
  std::int64_t offset = 0;
  std::optional<Instant> ended_since;  // With `with_ended`.
};

// A tree of files that a job refers to.
struct TreeUse {
  Digest tree;
  bool job_ended = false;  // And so has its workflow, whose later steps may need the files.
  bool has_copy = false;   // The user has it too: it is the job's inputs, or has been delivered.
};

// Valid inside Archive::read, where all answers come from one moment.
class Reader {
 public:
  explicit Reader(Database& database) : db_(database) {}

  // What an id means: a job, or the task that was given this number.
  [[nodiscard]] std::optional<TaskRef> resolve(const TaskRef& ref);
  [[nodiscard]] std::optional<JobId> job_with_key(const User& user, const std::string& key);

  // The oldest first. A negative limit is none.
  [[nodiscard]] std::vector<JobId> children(JobId parent, JobId after = {},
                                            std::int64_t limit = -1);
  // The newest first.
  [[nodiscard]] std::vector<JobId> tes_tasks(const User& user, JobId before, std::int64_t limit);

  // These give a damaged job as damaged_job() does. Only whole_job() reads ranges and tasks.
  [[nodiscard]] StoredJob job(JobId id);
  [[nodiscard]] StoredJob whole_job(JobId id);
  [[nodiscard]] std::vector<StoredJob> jobs(const JobFilter& filter);
  // Throws Damage instead.
  [[nodiscard]] StoredJob intact_job(JobId id);
  // A failed job, with as much of its user and name as can be read.
  [[nodiscard]] StoredJob damaged_job(JobId id, const std::string& problem);

  [[nodiscard]] std::int64_t count_jobs(const JobFilter& filter);

  [[nodiscard]] std::vector<RangeRecord> ranges(JobId job);
  [[nodiscard]] std::optional<TaskRecord> task(JobId job, TaskIndex index);
  [[nodiscard]] std::vector<TaskRecord> tasks(JobId job, std::optional<State> only = {});
  [[nodiscard]] std::vector<TaskRecord> started_tasks(JobId job, TaskIndex from,
                                                      std::int64_t limit);
  [[nodiscard]] std::vector<AttemptRecord> attempts(JobId job, TaskIndex task);
  // The CPU time of all of a job's attempts, and the most time and memory that any one took.
  [[nodiscard]] std::optional<Usage> overall_usage(JobId job);
  // The job's own events, with those of one task if it is given.
  [[nodiscard]] std::vector<Event> events(const TaskRef& ref);

  [[nodiscard]] Program program(JobId job);
  [[nodiscard]] Payload payload(JobId job);
  [[nodiscard]] SweepRow sweep_row(JobId job, TaskIndex task);
  [[nodiscard]] bool any_row_differs(JobId job, std::size_t column, const std::string& value);

  // Attempts that have ended, by id, of those that started at `since` or later.
  [[nodiscard]] std::vector<AttemptRecord> ended_attempts(Instant since, AttemptId after,
                                                          std::int64_t limit);

  // The latest of those that have ended, up to the id `last`.
  [[nodiscard]] std::vector<ReservationRecord> ended_reservations(ReservationId last,
                                                                  std::int64_t limit);

  // Of the user's portable jobs that have not ended, or did so at `since` or later.
  [[nodiscard]] std::vector<TreeUse> trees_of(const User& user, Instant since);
  [[nodiscard]] bool is_open(AttemptId attempt);
  [[nodiscard]] bool has_work_for(const Purge& purge);

  [[nodiscard]] Accounts accounts() { return Accounts(db_); }
  [[nodiscard]] Tidings tidings() { return Tidings(db_); }
  // What SQLite finds wrong with the file, if anything. It reads all of it.
  [[nodiscard]] std::optional<std::string> flaw();

 private:
  Database& db_;
};

// A connection that only reads.
class Archive {
 public:
  [[nodiscard]] static Result<Archive> open(const std::string& path);

  // `ask` takes a Reader, and returns a Result.
  template <class Ask>
  [[nodiscard]] auto read(Ask ask) {
    Reader reader(database_);
    return database_.transaction([&] { return ask(reader); })
        .map_error([](Error error) { return located("cannot read the store", std::move(error)); })
        .and_then([](auto answer) { return answer; });
  }

 private:
  explicit Archive(const std::string& path) : database_(path, Database::Access::read) {}

  Database database_;
};

// Keys are chosen by clients, so one user's must not collide with another's.
[[nodiscard]] std::optional<std::string> scoped_key(const User& user, const std::string& key);

}  // namespace sheaf::store
