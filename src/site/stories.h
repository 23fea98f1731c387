// stories.h: builds the API's views from the store. Runs on any thread that has a Reader.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/task_list.h"
#include "model/views.h"
#include "store/reader.h"

namespace sheaf::site {

struct TaskFilter {
  std::vector<State> states;  // Empty for any.
  TaskIndex from = 0;
  std::int64_t limit = 0;
  IndexSet skip;
};

// Whether it went wrong, and its parent has since run afresh without submitting it again.
[[nodiscard]] bool is_left_behind(store::Reader& reader, const StoredJob& child);

// Whatever could show a job's command, paths or inputs is for its owner and administrators only.
class Storyteller {
 public:
  Storyteller(store::Reader& reader, const Actor& actor, const std::string& site)
      : reader_(reader), actor_(actor), site_(site) {}

  [[nodiscard]] std::vector<JobView> list(const store::JobFilter& filter);
  [[nodiscard]] std::vector<JobView> list_children(const TaskRef& parent, JobId after,
                                                   std::int64_t limit);
  [[nodiscard]] Result<JobView> view(const TaskRef& ref);
  [[nodiscard]] Result<JobDetail> detail(const TaskRef& ref);
  [[nodiscard]] Result<std::vector<JobView>> tasks(const TaskRef& ref, const TaskFilter& filter);
  [[nodiscard]] Result<std::vector<TaskGroup>> states(const TaskRef& ref);
  [[nodiscard]] TaskPage page(const TaskQuery& query);
  // Only for tasks that have started.
  [[nodiscard]] Result<std::vector<LogFiles>> logs(const TaskRef& ref, const TaskFilter& filter);

 private:
  struct Subject {
    TaskRef ref;
    StoredJob job;
  };

  [[nodiscard]] Result<Subject> find(const TaskRef& given);
  [[nodiscard]] std::vector<StoredJob> children(const TaskRef& parent, JobId after,
                                                std::int64_t limit);
  // For a task, these need the job's ranges.
  [[nodiscard]] JobView view(const StoredJob& job, std::optional<TaskIndex> task);
  // Each id with the tasks that are wanted of it, or with none for all.
  [[nodiscard]] std::map<JobId, IndexSet> jobs_for(const TaskQuery& query);
  void add_rows(TaskPage& page, JobId id, const IndexSet& wanted, const TaskQuery& query);
  [[nodiscard]] Standing standing_of(const StoredJob& job, TaskIndex task);
  [[nodiscard]] static IndexSet candidates(const Subject& subject, const TaskFilter& filter);
  [[nodiscard]] std::vector<TaskIndex> select(const Subject& subject, const TaskFilter& filter);
  [[nodiscard]] std::vector<NamedValue> input_of(JobId job, const Program& program, TaskIndex task);
  [[nodiscard]] std::vector<FailureGroup> failures(const StoredJob& job, const Program& program);
  void add_inputs(FailureGroup& group, JobId job, const Program& program);

  store::Reader& reader_;
  const Actor& actor_;
  const std::string& site_;
};

}  // namespace sheaf::site
