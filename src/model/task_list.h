// task_list.h: jobs as other batch systems list them, with a row for each task that has started.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/views.h"

namespace sheaf {

// An empty member stands for any.
struct TaskQuery {
  std::vector<TaskRef> jobs;  // Ids that mean nothing are passed over.
  std::optional<std::string> user;
  std::optional<std::string> name;  // A pattern with * and ?.
  // Tasks that ended before this are left out. Empty leaves out all that have ended.
  std::optional<Instant> since;
  std::optional<TaskRef> from;  // The `next` of the page before.
};
BOOST_DESCRIBE_STRUCT(TaskQuery, (), (jobs, user, name, since, from))

// A job that is no array, one task, or those tasks of an array that have not started and are in
// one state. `id` is then that of the first.
struct TaskRow : JobView {
  std::optional<IndexSet> indices;  // Of such a group.
  JobId number{};                   // SLURM_JOB_ID. The array's own id, for a group.
  std::uint32_t uid = 0;
  std::string account;
  int throttle = 0;
  bool requeue = true;
  std::vector<Dependency> dependencies;  // Those that are still open.
  std::optional<Usage> usage;            // Once it has ended.
  // Only for its owner and administrators.
  std::string comment;
  std::string directory;
  std::vector<std::string> command;  // The script's name or the program, and its arguments.
};
BOOST_DESCRIBE_STRUCT(TaskRow, (JobView),
                      (indices, number, uid, account, throttle, requeue, dependencies, usage,
                       comment, directory, command))

// An array's groups come before its other rows, so a task that starts between two pages may be
// on both, but is never on neither.
struct TaskPage {
  std::vector<TaskRow> rows;
  std::optional<TaskRef> next;
};
BOOST_DESCRIBE_STRUCT(TaskPage, (), (rows, next))

}  // namespace sheaf
