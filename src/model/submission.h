// submission.h: a job as its user describes it.
//
// Terms are what scheduling needs, and stay in memory while the job lives. The rest is read from
// the store when an attempt is launched.
#pragma once

#include <algorithm>
#include <boost/describe.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "model/index_set.h"
#include "model/luggage.h"
#include "model/parallel.h"
#include "model/request.h"
#include "model/slot_key.h"
#include "model/task_ref.h"
#include "model/warning_signal.h"

namespace sheaf {

enum class DependencyKind : std::uint8_t {
  after,       // The other job has started, or ended without starting.
  afterok,     // It has completed: every task, for an array.
  afternotok,  // It has failed or been cancelled.
  afterany,    // It has ended.
  aftercorr,   // Task by task: the other array's task with the same index has completed.
  singleton,   // The user's earlier jobs with this name have ended.
};
BOOST_DESCRIBE_ENUM(DependencyKind, after, afterok, afternotok, afterany, aftercorr, singleton)

struct Dependency {
  DependencyKind kind = DependencyKind::afterany;
  TaskRef on;  // Unused for singleton.
  bool operator==(const Dependency&) const = default;
};
BOOST_DESCRIBE_STRUCT(Dependency, (), (kind, on))

// Whether the site may put ranks on several nodes if no one node holds them, and if so what the
// job's memory was asked for.
enum class Spread : std::uint8_t { never, memory_per_node, memory_per_rank };
BOOST_DESCRIBE_ENUM(Spread, never, memory_per_node, memory_per_rank)

// The mail that a job itself asks for.
struct Mailing {
  bool on_begin = false;
  bool on_end = false;
  bool on_failure = false;
  std::string to;  // Empty for its user's account.

  [[nodiscard]] bool is_wanted() const { return on_begin || on_end || on_failure; }

  bool operator==(const Mailing&) const = default;
};
BOOST_DESCRIBE_STRUCT(Mailing, (), (on_begin, on_end, on_failure, to))

// A step that has to complete before another.
struct Forerunner {
  std::string name;
  bool gives_input = false;  // Its output/ becomes the other's input/NAME/.
  JobId job{};               // The site sets it.
  bool is_implied = false;   // It descends from one that the step has named.

  bool operator==(const Forerunner&) const = default;
};
BOOST_DESCRIBE_STRUCT(Forerunner, (), (name, gives_input, job, is_implied))

// A job's place in a workflow.
struct Step {
  std::string name;
  std::vector<Forerunner> after;
  JobId workflow{};  // The site sets it.

  [[nodiscard]] bool takes_inputs() const {
    return std::ranges::any_of(after, &Forerunner::gives_input);
  }

  bool operator==(const Step&) const = default;
};
BOOST_DESCRIBE_STRUCT(Step, (), (name, after, workflow))

// The latest attempt that has submitted a job.
struct Parentage {
  JobId job{};
  TaskIndex task = 0;
  int attempt = 1;

  bool operator==(const Parentage&) const = default;
};
BOOST_DESCRIBE_STRUCT(Parentage, (), (job, task, attempt))

struct Terms {
  std::string name;
  std::string queue;
  bool routed = false;  // The site chose the queue, and may choose again.
  std::string account;
  Request request;
  bool cpus_unsaid = false;  // So its queue's default applies.
  Spread spread = Spread::never;
  std::optional<IndexSet> array;
  int throttle = 0;  // The most tasks that may run at once; 0 for any number.
  std::vector<Dependency> dependencies;
  bool any_dependency = false;  // One is enough.
  std::optional<Instant> begin;
  int retries = 0;
  bool requeue = true;  // May run again if its node loses it.
  bool hold = false;
  std::vector<std::string> groups;     // The submitter's. The site sets them.
  std::string peer;                    // That has sent it, if it is a visitor. Likewise.
  std::optional<Company> company;      // Likewise.
  std::string reservation;             // "7", "7.2" or a name, which the site turns into a number.
  std::optional<SlotKey> slot;         // The site sets it from that.
  std::vector<std::string> own_sites;  // Its SiteWishes::only, while the slot's site has that.
  bool inherits = false;  // The results of an earlier part or step have yet to join its inputs.
  std::string project;    // That pays for it. The site sets it from `account`.
  std::optional<Mailing> mail;
  std::optional<Step> step;
  std::optional<Parentage> parent;  // The site sets it.

  bool operator==(const Terms&) const = default;
};
BOOST_DESCRIBE_STRUCT(Terms, (),
                      (name, queue, routed, account, request, cpus_unsaid, spread, array, throttle,
                       dependencies, any_dependency, begin, retries, requeue, hold, groups, peer,
                       company, reservation, slot, own_sites, inherits, project, mail, step,
                       parent))

// Whose directives the script has, which decides the variables that the job sees.
enum class Dialect : std::uint8_t { none, slurm, pbs, lsf, gridengine, htcondor, xrsl, tes };
BOOST_DESCRIBE_ENUM(Dialect, none, slurm, pbs, lsf, gridengine, htcondor, xrsl, tes)

enum class OpenMode : std::uint8_t {
  fresh,  // The first attempt empties the output files, and later ones add to them.
  truncate,
  append,
};
BOOST_DESCRIBE_ENUM(OpenMode, fresh, truncate, append)

// What a visitor is at its home site, whose variables and file names it gets.
struct Origin {
  std::string site_id;
  JobId job{};
  std::optional<IndexSet> array;
  TaskIndex task = 0;
  JobId task_number{};
  int attempt = 1;
  std::string user;
  Duration spent{};  // See Resumption.
};
BOOST_DESCRIBE_STRUCT(Origin, (), (site_id, job, array, task, task_number, attempt, user, spent))

struct Program {
  Dialect dialect = Dialect::none;
  std::vector<std::string> interpreter;  // What runs the script. Empty when there is no script.
  std::string script_name;               // As the user typed it.
  std::vector<std::string> arguments;    // The script's arguments, or the whole command.
  // Absolute: where the job starts, or where a portable job's results belong.
  std::string directory;
  // From another machine: the site's `directory` is the same folder only if it has this inode.
  std::optional<std::uint64_t> directory_inode;
  bool has_own_folder = false;  // Its results go into folder_of_child() in there.
  std::string submit_directory;
  std::string submit_host;
  // Patterns in sbatch's notation, whatever the dialect; relative ones start from `directory`.
  std::string input;  // Empty for none.
  std::string output;
  std::string error;  // Empty to share the output file.
  OpenMode open_mode = OpenMode::fresh;
  unsigned umask = 022;
  std::optional<WarningSignal> signal;
  bool terminal = false;             // Of an interactive job: it gets one, rather than pipes.
  bool no_kill = false;              // See Seat.
  std::vector<std::string> columns;  // The names of a sweep's values.
  std::string comment;
  std::optional<Luggage> luggage;   // Set when the request is portable.
  std::vector<std::string> images;  // See Containers.
  std::optional<Origin> origin;
  Digest envelope;  // The Tree of a sealed job. Until that is opened, it stands for the inputs too.

  [[nodiscard]] bool is_closed() const {
    return luggage && !envelope.empty() && luggage->inputs == envelope;
  }
};
BOOST_DESCRIBE_STRUCT(Program, (),
                      (dialect, interpreter, script_name, arguments, directory, directory_inode,
                       has_own_folder, submit_directory, submit_host, input, output, error,
                       open_mode, umask, signal, terminal, no_kill, columns, comment, luggage,
                       images, origin, envelope))

// "job-12"
[[nodiscard]] std::string folder_of_child(JobId child);
[[nodiscard]] std::string directory_of(const Program& program, JobId job);

// Sets what follows from the program's luggage and images.
void note_needs(Request& request, const Program& program);

using Environment = std::vector<std::string>;  // NAME=value
using SweepRow = std::vector<std::string>;     // One value for each column.

struct Submission {
  std::string key;  // Made by the client: sending the same key again gives the same job.
  bool dry_run = false;
  Terms terms;
  Program program;
  std::string script;
  Environment environment;
  std::vector<SweepRow> rows;  // One for each task of a sweep, from first_row_task() on.
  // Of a job in a batch, inside the site: what has its script and environment.
  std::shared_ptr<const Submission> common;
};
BOOST_DESCRIBE_STRUCT(Submission, (), (key, dry_run, terms, program, script, environment, rows))

// What `update` and `requeue` change. An empty member stays as it is.
struct Amendment {
  std::optional<std::string> name;
  std::optional<std::string> queue;  // Empty text lets the site choose.
  std::optional<int> ranks;
  std::optional<int> cpus_per_rank;
  std::optional<std::int64_t> memory_mib;  // 0 for all of the node's.
  std::optional<int> gpus;                 // On each node.
  std::optional<int> job_gpus;  // Over all of them, rounded up to the same number on each.
  std::optional<std::string> gpu_type;
  std::optional<int> gpu_permille;
  std::optional<std::int64_t> gpu_memory_mib;  // 0 for any.
  std::optional<std::vector<NamedCount>> licences;
  std::optional<std::int64_t> tmp_mib;  // 0 for no limit.
  std::optional<Seconds> time;          // 0 for no limit.
  std::optional<Seconds> extra_time;    // Added to the present limit.
  std::optional<int> throttle;
  std::optional<int> retries;
  std::optional<Instant> begin;
  std::optional<std::string> requirements;
  std::optional<std::string> rank;
  std::optional<std::vector<std::string>> sites;  // Each of these replaces a list of SiteWishes.
  std::optional<std::vector<std::string>> excluded_sites;
  std::optional<std::vector<std::string>> preferred_sites;
  bool operator==(const Amendment&) const = default;
};
BOOST_DESCRIBE_STRUCT(Amendment, (),
                      (name, queue, ranks, cpus_per_rank, memory_mib, gpus, job_gpus, gpu_type,
                       gpu_permille, gpu_memory_mib, licences, tmp_mib, time, extra_time, throttle,
                       retries, begin, requirements, rank, sites, excluded_sites, preferred_sites))

// Refuses what is malformed or passes limits.h. Error::field names the part at fault.
[[nodiscard]] Result<void> check(const Terms& terms);
[[nodiscard]] Result<void> check(const Submission& submission);

[[nodiscard]] Result<Terms> amended(Terms terms, const Amendment& amendment);

}  // namespace sheaf
