// records.h: what a site remembers, and the changes that bring the store up to date.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/accounting.h"
#include "model/allocation.h"
#include "model/engine.h"
#include "model/execution.h"
#include "model/grid.h"
#include "model/lending.h"
#include "model/monitoring.h"
#include "model/node.h"
#include "model/reservation.h"
#include "model/state.h"
#include "model/submission.h"

namespace sheaf {

struct Standing {
  State state = State::pending;
  std::optional<Reason> reason;  // Stored only for an end: a wait is explained when asked about.
  std::string message;
  std::optional<int> exit_code;
  bool operator==(const Standing&) const = default;
};
BOOST_DESCRIBE_STRUCT(Standing, (), (state, reason, message, exit_code))

struct TaskCounts {
  std::int64_t total = 0;
  std::int64_t pending = 0;
  std::int64_t held = 0;
  std::int64_t staging = 0;
  std::int64_t running = 0;
  std::int64_t suspended = 0;
  std::int64_t completed = 0;
  std::int64_t failed = 0;
  std::int64_t cancelled = 0;

  [[nodiscard]] std::int64_t ended() const { return completed + failed + cancelled; }
  bool operator==(const TaskCounts&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskCounts, (),
                      (total, pending, held, staging, running, suspended, completed, failed,
                       cancelled))

// Who has put a whole job on hold, or suspended it. An administrator's word outranks the owner's.
enum class Restraint : std::uint8_t { none, owner, admin };
BOOST_DESCRIBE_ENUM(Restraint, none, owner, admin)

// What a workflow knows of one of its steps, which may have left memory.
struct StepRecord {
  std::string name;
  JobId job{};
  State state = State::pending;
  std::optional<Parentage> parent;
  bool is_unclaimed = false;  // Its parent has started again, and not yet submitted it again.

  bool operator==(const StepRecord&) const = default;
};
BOOST_DESCRIBE_STRUCT(StepRecord, (), (name, job, state, parent, is_unclaimed))

// The part of a job that changes as it runs.
struct JobRecord {
  JobId id{};
  User user;
  std::uint64_t revision = 0;  // Rises with every change.
  Standing standing;
  TaskCounts tasks;
  std::int64_t attempts = 0;
  std::vector<std::string> nodes;  // Of the latest attempt.
  std::string engine;              // Likewise.
  std::string site;                // Likewise, if it was not this one.
  Instant submit_time{};
  std::optional<Instant> freed_time;  // When a hold or a dependency last let it go.
  std::optional<Instant> start_time;
  std::optional<Instant> end_time;
  std::vector<Dependency> blockers;  // The dependencies that are still open.
  Restraint held = Restraint::none;
  Restraint suspended = Restraint::none;
  IndexSet restrained_by_admin;     // Tasks that an administrator has held or suspended singly.
  bool cancelled = false;           // As a whole.
  std::optional<Standing> setback;  // The end of the task that speaks for an array that went wrong.
  // Of a workflow, which has no tasks and runs nothing itself. Each comes after those it needs.
  std::vector<StepRecord> steps;
  std::int64_t children = 0;  // That its attempts have submitted.
  bool in_doubt = false;      // It is held because the site was restored from a backup.

  bool operator==(const JobRecord&) const = default;
};
BOOST_DESCRIBE_STRUCT(JobRecord, (),
                      (id, user, revision, standing, tasks, attempts, nodes, engine, site,
                       submit_time, freed_time, start_time, end_time, blockers, held, suspended,
                       restrained_by_admin, cancelled, setback, steps, children, in_doubt))

struct TermsRecord {
  JobId job{};
  Terms terms;
};

// Where tasks stand that have no record of their own. A later range overrides an earlier one.
struct RangeRecord {
  JobId job{};
  IndexSet tasks;
  Standing standing;
};

// Made when a task first starts.
struct TaskRecord {
  JobId job{};
  TaskIndex index = 0;
  JobId number{};  // From the same sequence as job ids, and accepted in place of "12_3".
  Standing standing;
  int attempts = 0;
  int retries_used = 0;
  int losses = 0;
  AttemptId latest{};
  Resumption resumption;
  bool operator==(const TaskRecord&) const = default;
};

// What becomes of a task when its attempt ends.
enum class Fate : std::uint8_t {
  outcome,    // The outcome decides.
  cancel,     // It was stopped for good.
  requeue,    // It was stopped to run again.
  preempt,    // It was stopped to make room, and runs again unless it had ended by itself.
  abandoned,  // Nothing: the task has moved on without waiting for the node.
  missing,    // Its node is down. The task waits to run again, but would still take it back.
  rehearsal,  // Nothing: it only stages the task's inputs ahead of a reservation.
};
BOOST_DESCRIBE_ENUM(Fate, outcome, cancel, requeue, preempt, abandoned, missing, rehearsal)

struct AttemptRecord {
  AttemptId id{};
  JobId job{};
  TaskIndex task = 0;
  JobId task_number{};
  int number = 1;  // Counted for each task.
  NodeId lead{};   // The node that runs the script.
  std::vector<std::string> nodes;
  std::string engine;              // That it runs in, if only through a pilot.
  std::optional<Lodging> lodging;  // If an engine or a peer has it, which is then `lead`.
  std::optional<Passage> passage;  // If a peer has.
  std::string site;                // That runs it, if that is not this one.
  std::optional<Delivery> offer;   // What was expected of it, at a site that has peers,
  std::optional<Delivery> actual;  // and what came of that.
  Request request;
  std::string queue;
  std::string group;
  Resources granted;  // On the lead node, as are the GPUs.
  std::vector<std::string> gpu_ids;
  int gpu_permille = kWholeGpu;
  std::vector<Allotment> further;  // On its other nodes.
  Instant ready_time{};            // When its wait began.
  Instant start_time{};
  std::optional<Instant> run_time_from;  // When its program began, after staging or mustering.
  Orders orders;
  std::optional<Seconds> longest_limit;  // That it has had: its node may have missed a shorter one.
  // It is suspended while a person says so, and while another job has its CPUs.
  bool paused = false;
  std::optional<JobId> yielded_to;
  std::string frozen;  // And for this reason, while a node's owner holds it still.
  std::optional<Instant> suspended_since;
  Duration suspended_for{};
  Fate fate = Fate::outcome;
  std::optional<Instant> unheard_since;  // Once it has been given up with its node.
  std::string stopped_by;
  std::optional<Outcome> blame;  // Why it is being stopped, if for another node's or part's sake.
  std::vector<AttemptId> companions;  // Of each part that it was started with, itself included.
  Resumption resumption;              // What it starts from.
  std::optional<Duration> saved;      // How long it had run at the checkpoint that its task has.
  std::optional<Outcome> outcome;
  Payer payer;
  Provision provision;
  std::optional<Instant> foretold;  // The first estimate of its start that anybody was given.
  std::optional<Duration> at_home;  // How long its own site would have taken, if it is a passage.

  // Whether its task stands or falls with it.
  [[nodiscard]] bool is_current() const { return fate < Fate::abandoned; }
  [[nodiscard]] bool is_suspended() const { return orders.suspend || !frozen.empty(); }
  [[nodiscard]] bool is_queued() const { return lodging && lodging->queued; }
  // Where the node stands in `nodes`, if the attempt holds it.
  [[nodiscard]] std::optional<int> place_of(NodeId node) const {
    if (node == lead) return 0;
    for (int at = 0; at < std::ssize(further); ++at) {
      if (further[at].node == node) return at + 1;
    }
    return std::nullopt;
  }
  [[nodiscard]] bool is_staging() const { return request.portable && !run_time_from; }
};
BOOST_DESCRIBE_STRUCT(AttemptRecord, (),
                      (id, job, task, task_number, number, lead, nodes, engine, lodging, passage,
                       site, offer, actual, request, queue, group, granted, gpu_ids, gpu_permille,
                       further, ready_time, start_time, run_time_from, orders, longest_limit,
                       paused, yielded_to, frozen, suspended_since, suspended_for, fate,
                       unheard_since, stopped_by, blame, companions, resumption, saved, outcome,
                       payer, provision, foretold, at_home))

struct Event {
  JobId job{};
  std::optional<TaskIndex> task;  // Set when it concerns one task of an array.
  Instant time{};
  std::string kind;
  std::string message;
};

struct NodeRecord {
  NodeId id{};
  NodeSpec spec;
  std::string incarnation;  // See link::Hello.
  Enrolment enrolment;
  std::optional<std::string> drained;  // By whom and why. It then starts nothing.
  bool moved = false;  // An administrator chose its pool, whatever it is enrolled with.
  bool removed = false;
  std::optional<Pilot> pilot;
  Lending lending;
  Steadiness steadiness;

  [[nodiscard]] bool is(NodeKind kind) const { return enrolment.kind == kind; }
  bool operator==(const NodeRecord&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeRecord, (),
                      (id, spec, incarnation, enrolment, drained, moved, removed, pilot, lending,
                       steadiness))

// The highest ids given out so far.
struct Counters {
  JobId job{};
  AttemptId attempt{};
  ReservationId reservation{};
  std::optional<Instant> backup_time;  // Set in a backup: the site may have given out more since.

  bool operator==(const Counters&) const = default;
};

// The parts of a job that the core does not keep. They change only when a sealed job is opened, or
// one inherits results.
struct JobContent {
  JobId job{};
  User user;
  std::shared_ptr<const Submission> submission;
};

// An attempt that its node handed back before anything ran.
struct AttemptWithdrawn {
  AttemptId attempt{};
};

// What a user has had of the site through one group, in CPU seconds that decay.
struct UsageRecord {
  std::string group;
  std::string user;
  Instant time{};      // At which the amounts hold.
  double at_home = 0;  // On the group's own pools.
  double elsewhere = 0;
};

// A job that ran, as prediction remembers it.
struct Run {
  std::int64_t limit_s = 0;  // 0 for none.
  int cpus = 0;
  std::uint32_t name = 0;  // A hash.
  double took_s = 0;
  std::int64_t results_bytes = 0;
};

struct RunRecord {
  std::string user;
  Run run;
};

// The store keeps this many of each user's.
inline constexpr std::size_t kRunsRemembered = 32;

// Deletes some of the oldest jobs and accounts, of those that ended before these times.
struct Purge {
  Instant jobs_before{};
  Instant accounts_before{};
};

using Change =
    std::variant<JobRecord, TermsRecord, JobContent, RangeRecord, TaskRecord, AttemptRecord,
                 AttemptWithdrawn, Event, NodeRecord, Counters, UsageRecord, RunRecord, PeerRecord,
                 VisitRecord, ReservationRecord, SlotRecord, UseRecord, AllocationRecord, Sample,
                 Thinning, SubscriptionRecord, NoticeRecord, NoticesSent, AlarmRecord, AuditEntry,
                 Purge>;

struct StoredJob {
  JobRecord record;
  Terms terms;
  std::vector<RangeRecord> ranges;  // Oldest first.
  std::vector<TaskRecord> tasks;
};

// What sets a waiting job apart from many others. See folding.h.
struct Particulars {
  JobId id{};
  std::string name;
  std::uint64_t revision = 0;
  Instant submit_time{};
  std::optional<Instant> freed_time;
};

// A job with its particulars left blank.
struct Mould {
  JobRecord record;
  Terms terms;
};

struct FoldedJob {
  std::shared_ptr<const Mould> mould;
  Particulars own;
};

// All that the core needs to carry on: what has not ended.
struct Snapshot {
  Counters counters;
  std::vector<NodeRecord> nodes;
  std::vector<StoredJob> jobs;
  std::vector<FoldedJob> folded_jobs;  // The rest of them, by id.
  std::vector<AttemptRecord> attempts;
  std::vector<UsageRecord> usage;
  std::vector<RunRecord> runs;  // Oldest first.
  std::vector<PeerRecord> peers;
  std::vector<VisitRecord> visits;
  std::vector<ReservationRecord> reservations;
  std::vector<SlotRecord> slots;
  std::vector<AllocationRecord> allocations;
};

}  // namespace sheaf
