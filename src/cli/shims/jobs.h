// jobs.h: how every stand-in submits, lists and controls jobs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/client.h"
#include "cli/shims/stand_in.h"
#include "formats/draft.h"
#include "model/control.h"
#include "model/task_list.h"

namespace sheaf::cli::shims {

struct Submitted {
  JobDetail job;
  bool is_trial = false;
  bool must_wait = false;
  bool named_queue = false;
  bool is_terse = false;  // An option, perhaps in the script, asks for the id alone.
};

// `words` are options of that dialect, and a script, which is standard input if they have none.
// Refuses an option that would have no effect. Other warnings appear only on a terminal, since
// programs take all that they get for the id.
[[nodiscard]] Result<Submitted> submit(Client& client, const Use& use, Dialect dialect,
                                       ParsedWords words);

// What to call a job that is given as shell text: "make", for "/usr/bin/make -j 4".
[[nodiscard]] std::string job_name_for(std::string_view shell_text);

// 0 at once, unless it must be waited for. Then the job's exit code.
[[nodiscard]] Result<int> status_of(Client& client, const Submitted& submitted);

// By job, and then by task.
[[nodiscard]] Result<std::vector<TaskRow>> list_rows(Client& client, TaskQuery query);

// With a row for each task of a group.
[[nodiscard]] std::vector<TaskRow> one_by_one(const std::vector<TaskRow>& rows);

// A query takes one user or name. With several it asks for all, and the caller picks them out.
[[nodiscard]] std::optional<std::string> the_only(const std::vector<std::string>& names);
// An empty list stands for any name.
[[nodiscard]] bool is_among(const std::vector<std::string>& names, std::string_view name);

// Adds an id for each task in `range`, such as "1-9:2", or the job's own if that is empty.
[[nodiscard]] Result<void> add_tasks(std::string_view job, std::string_view range,
                                     std::vector<TaskRef>& ids);

[[nodiscard]] Result<ControlReceipt> act(Client& client, Action action, const TaskRef& id,
                                         const ControlOptions& options = {});
// Whether `act` has failed because there is no such job, or it is past that action.
[[nodiscard]] bool says_gone(const Error& error);

// The jobs of these users that have not ended, youngest first, so that cancelling one does not
// make room for the next.
[[nodiscard]] Result<std::vector<TaskRef>> live_jobs(Client& client,
                                                     const std::vector<std::string>& users);

[[nodiscard]] Result<std::string> site_name(Client& client);

// A pause that the job's user did not ask for reads as running: several programs take a suspended
// job for one that has ended.
[[nodiscard]] State shown_state(const JobView& job);
[[nodiscard]] Seconds elapsed(const TaskRow& row);
// For a name in a table: a space would shift the columns that programs count.
[[nodiscard]] std::string one_word(const std::string& text);
// "26:00:05"
[[nodiscard]] std::string in_hours(Duration time);
// "1-3:1,5": every range has its step.
[[nodiscard]] std::string stepped(const IndexSet& tasks);

}  // namespace sheaf::cli::shims
