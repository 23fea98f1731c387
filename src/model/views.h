// views.h: the JSON that the API serves and `--json` prints. Fields may be added, never changed.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/control.h"
#include "model/records.h"

namespace sheaf {

// The most items that a list route gives at once.
inline constexpr std::int64_t kPageSize = 1000;

// A job, or one task of an array.
struct JobView {
  TaskRef id;
  std::string name;
  std::string user;
  std::string queue;
  State state = State::pending;
  std::optional<Reason> reason;
  std::optional<std::string> message;
  std::optional<int> exit_code;
  std::int64_t attempts = 0;
  std::string site;
  std::optional<std::string> engine;
  std::vector<std::string> nodes;
  Request request;
  std::optional<TaskCounts> tasks;
  Instant submit_time{};
  std::optional<Instant> start_time;
  std::optional<Instant> end_time;
  std::optional<Instant> expected_start_time;  // Of a job that waits, or of an array's next task.
  std::optional<std::string> reservation;
  std::optional<TaskCounts> steps;  // Of a workflow.
  std::optional<TaskRef> workflow;  // Of a step.
  std::optional<TaskRef> parent;    // The job that has submitted it.
  std::int64_t children = 0;
};
BOOST_DESCRIBE_STRUCT(JobView, (),
                      (id, name, user, queue, state, reason, message, exit_code, attempts, site,
                       engine, nodes, request, tasks, submit_time, start_time, end_time,
                       expected_start_time, reservation, steps, workflow, parent, children))

// Where a portable attempt's results went: to the job's directory, or only as far as the site.
enum class ResultsPlace : std::uint8_t { directory, site };
BOOST_DESCRIBE_ENUM(ResultsPlace, directory, site)

struct AttemptView {
  int number = 1;
  std::string site;
  std::optional<std::string> site_job;  // The id that the peer has given it, if one has it.
  std::vector<std::string> nodes;
  std::optional<std::string> engine;
  std::optional<std::string> engine_job;  // The engine's own id for it.
  Request request;
  std::vector<std::string> gpu_ids;
  Instant start_time{};
  std::optional<Instant> end_time;
  std::optional<Reason> reason;
  std::optional<std::string> message;
  std::optional<int> exit_code;
  std::optional<Usage> usage;
  std::optional<ResultsPlace> results;
  std::optional<Delivery> offer;
  std::optional<Delivery> actual;
  std::optional<Duration> resumed_after;  // The running time of the checkpoint that it began with.
  std::optional<Duration> saved;          // How long it had run at its last.
};
BOOST_DESCRIBE_STRUCT(AttemptView, (),
                      (number, site, site_job, nodes, engine, engine_job, request, gpu_ids,
                       start_time, end_time, reason, message, exit_code, usage, results, offer,
                       actual, resumed_after, saved))

struct EventView {
  Instant time{};
  std::string kind;
  std::string message;
};
BOOST_DESCRIBE_STRUCT(EventView, (), (time, kind, message))

struct TaskInput {
  TaskIndex task = 0;
  std::vector<NamedValue> values;
};
BOOST_DESCRIBE_STRUCT(TaskInput, (), (task, values))

// The tasks of an array that failed in the same way.
struct FailureGroup {
  std::optional<Reason> reason;
  std::optional<int> exit_code;
  std::string message;
  std::int64_t count = 0;
  IndexSet tasks;
  std::vector<TaskInput> inputs;   // Of the first few, in a sweep.
  std::vector<NamedValue> common;  // Values that they all share, and not every task has.
};
BOOST_DESCRIBE_STRUCT(FailureGroup, (), (reason, exit_code, message, count, tasks, inputs, common))

struct StepView : JobView {
  std::string step;
  std::vector<std::string> after;
  std::vector<std::string> inputs;  // Those of them whose output it gets.
};
BOOST_DESCRIBE_STRUCT(StepView, (JobView), (step, after, inputs))

// A job with its story. Only its owner and administrators get more than the JobView.
struct JobDetail : JobView {
  std::string account;
  std::string group;
  std::string project;
  std::optional<IndexSet> array;
  int throttle = 0;
  int retries = 0;
  std::vector<Dependency> dependencies;
  std::optional<Instant> begin_time;
  std::optional<Mailing> mail;
  std::optional<Program> program;
  std::vector<NamedValue> input;  // A sweep task's values.
  // The latest attempt's. For an array: the CPU time of all, and the most that any one used.
  std::optional<Usage> usage;
  std::vector<AttemptView> attempt_list;
  std::vector<FailureGroup> failures;
  std::vector<EventView> events;
  std::vector<StepView> step_list;   // Each comes after those that it needs.
  std::vector<StepView> child_list;  // The first kPageSize.
};
BOOST_DESCRIBE_STRUCT(JobDetail, (JobView),
                      (account, group, project, array, throttle, retries, dependencies, begin_time,
                       mail, program, input, usage, attempt_list, failures, events, step_list,
                       child_list))

struct TaskGroup {
  State state = State::pending;
  IndexSet tasks;
};
BOOST_DESCRIBE_STRUCT(TaskGroup, (), (state, tasks))

struct Receipt {
  JobDetail job;
  std::vector<Error> warnings;
};
BOOST_DESCRIBE_STRUCT(Receipt, (), (job, warnings))

struct ControlReceipt {
  TaskRef id;
  Action action = Action::cancel;
  std::int64_t tasks = 0;  // How many it changed.
  State state = State::pending;
  std::vector<std::string> notes;
};
BOOST_DESCRIBE_STRUCT(ControlReceipt, (), (id, action, tasks, state, notes))

// One of the things that a job asks of a node.
struct Condition {
  std::string text;
  std::int64_t nodes = 0;       // That meet it.
  std::int64_t nodes_left = 0;  // That meet it and all those before it.
};
BOOST_DESCRIBE_STRUCT(Condition, (), (text, nodes, nodes_left))

// A group or a user in the tree of shares. Both per cents are of what its siblings have together.
struct ShareView {
  std::string name;
  std::string parent;
  bool is_user = false;
  int share = 1;
  double share_percent = 0;
  double usage_percent = 0;
  double usage_cpu_hours = 0;  // Decayed.
  double running_cpus = 0;     // With GPUs and memory counted as CPUs.
};
BOOST_DESCRIBE_STRUCT(ShareView, (),
                      (name, parent, is_user, share, share_percent, usage_percent, usage_cpu_hours,
                       running_cpus))

// The parts of a priority, weightiest first. Each decides only where those above it are equal.
struct PriorityView {
  std::int64_t place = 0;  // From 1. Jobs of one user that ask for the same count once.
  std::int64_t places = 0;
  bool preempts = false;
  bool overdue = false;
  int queue = 0;  // This and the next are added together.
  double rules = 0;
  bool newcomer = false;
  std::vector<ShareView> fair_share;  // From the top group down to the user.
  bool aged = false;
  double urgency = 0;
  Seconds waited{};
  std::optional<Seconds> predicted_time;
};
BOOST_DESCRIBE_STRUCT(PriorityView, (),
                      (place, places, preempts, overdue, queue, rules, newcomer, fair_share, aged,
                       urgency, waited, predicted_time))

struct Explanation {
  TaskRef id;
  State state = State::pending;
  std::optional<Reason> reason;
  std::string message;
  std::vector<std::string> details;
  std::optional<Instant> expected_start_time;
  std::optional<PriorityView> priority;
  std::vector<Condition> conditions;
  std::vector<std::string> suggestions;  // Changes that would let it start.
};
BOOST_DESCRIBE_STRUCT(Explanation, (),
                      (id, state, reason, message, details, expected_start_time, priority,
                       conditions, suggestions))

// Where one task writes.
struct LogFiles {
  TaskRef id;
  State state = State::pending;
  Instant start_time{};  // Of its first attempt.
  int attempt = 1;       // The latest.
  std::string output;
  std::string error;      // Empty when it shares the output file.
  bool portable = false;  // Then they are written on its node, and only the site can serve them.
  bool resumed = false;   // They begin with what earlier attempts wrote up to a checkpoint.
};
BOOST_DESCRIBE_STRUCT(LogFiles, (),
                      (id, state, start_time, attempt, output, error, portable, resumed))

// The same, with what the client found in them.
struct Logs : LogFiles {
  std::string output_text;
  std::string error_text;
};
BOOST_DESCRIBE_STRUCT(Logs, (LogFiles), (output_text, error_text))

enum class NodeState : std::uint8_t { idle, busy, drained, down, owner };
BOOST_DESCRIBE_ENUM(NodeState, idle, busy, drained, down, owner)

// What a reservation has of one node, now or the next time.
struct NodeSlot {
  std::string id;
  ReservationKind kind = ReservationKind::personal;
  Instant start_time{};
  Instant end_time{};
  Resources resources;
};
BOOST_DESCRIBE_STRUCT(NodeSlot, (), (id, kind, start_time, end_time, resources))

struct NodeView : NodeSpec {
  std::string pool;
  std::string domain;
  Readings readings;
  NodeState state = NodeState::down;
  std::optional<std::string> message;
  Resources allocated;
  std::int64_t running = 0;
  std::vector<std::string> busy_gpus;
  NodeKind kind = NodeKind::agent;
  std::optional<std::string> engine;
  std::vector<std::string> partitions;
  std::optional<EngineView> engine_state;  // For an engine's own entry.
  std::vector<NodeSlot> reservations;
  // Of a lent node: its present or next hours, and how long it tends to be left to jobs.
  std::optional<Spell> hours;
  std::optional<Seconds> expected_availability;
  std::optional<std::string> mac;
  std::vector<Symptom> failing_checks;
};
BOOST_DESCRIBE_STRUCT(NodeView, (NodeSpec),
                      (pool, domain, readings, state, message, allocated, running, busy_gpus, kind,
                       engine, partitions, engine_state, reservations, hours, expected_availability,
                       mac, failing_checks))

struct SiteView {
  std::string name;
  std::string id;
  std::string version;
  std::string owner;
  std::optional<std::string> address;  // Where other machines reach it, if it listens.
  bool shared = false;                 // Serves every local user.
  bool writable = true;                // False while it cannot store anything.
  std::optional<std::int64_t> lsf_memory_unit_bytes;
  std::vector<std::string> notices;  // Trouble that an administrator should hear of.
};
BOOST_DESCRIBE_STRUCT(SiteView, (),
                      (name, id, version, owner, address, shared, writable, lsf_memory_unit_bytes,
                       notices))

// What `sheaf down` did.
struct Shutdown {
  bool was_up = false;
  std::vector<TaskRef> cancelled;
  std::vector<TaskRef> left_running;
};
BOOST_DESCRIBE_STRUCT(Shutdown, (), (was_up, cancelled, left_running))

[[nodiscard]] JobView view_of(const StoredJob& job, const std::string& site);
void set_standing(JobView& view, const Standing& standing);

// Adds what was submitted, but not what has happened since.
[[nodiscard]] JobDetail detail_of(JobView view, const Terms& terms, Program program);

[[nodiscard]] StepView step_view_of(JobView view, const Terms& terms);

// A number that changes whenever an attempt starts or a task of an array ends.
[[nodiscard]] std::int64_t progress_of(const JobView& view);

}  // namespace sheaf
