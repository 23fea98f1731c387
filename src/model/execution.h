// execution.h: an attempt as a node sees it: what to run, within which limits, and how it ended.
#pragma once

#include <algorithm>
#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/time.h"
#include "model/checkpoint.h"
#include "model/container.h"
#include "model/luggage.h"
#include "model/parallel.h"
#include "model/state.h"
#include "model/warning_signal.h"

namespace sheaf {

// What all of a job's attempts share. It can be large, so links send it only when it changes.
struct Payload {
  std::string script;
  std::vector<std::string> environment;  // NAME=value
};
BOOST_DESCRIBE_STRUCT(Payload, (), (script, environment))

// Where a program's standard streams lead. Pipes and a terminal lead to its client.
enum class Streams : std::uint8_t { files, pipes, terminal };
BOOST_DESCRIBE_ENUM(Streams, files, pipes, terminal)

// One attempt's process, with every pattern and placeholder filled in.
struct Invocation {
  std::string label;  // "12" or "12_3", for messages.
  // With an interpreter, runs: interpreter, a copy of the script, arguments. Without, the arguments
  // are the command, which is looked up on the job's own PATH.
  std::vector<std::string> interpreter;
  std::vector<std::string> arguments;
  std::vector<std::string> variables;  // NAME=value. These win over the payload's environment.
  std::string directory;
  // Absolute paths. No input means /dev/null; no error file means that it shares the output.
  std::string input;
  std::string output;
  std::string error;
  bool append = false;
  unsigned umask = 022;
  // Variables that get the path of a file with these lines, as PBS_NODEFILE does.
  std::vector<std::string> node_file_variables;
  std::vector<std::string> node_file_lines;
  std::vector<std::string> software;
  // Variables that get the path of a portable attempt's directory, which only its node knows.
  std::vector<std::string> directory_variables;
  // For a portable attempt, whose node chooses `directory`. Its `input` is relative to that, and
  // `output` and `error` are their paths in the results. /dev/null stays as it is.
  std::optional<Luggage> luggage;
  TaskIndex task = 0;
  // Shell text from its queue, which runs before and after the program, as that does.
  std::string prolog;
  std::string epilog;

  Seat seat;
  Streams streams = Streams::files;
  Containers containers;
};
BOOST_DESCRIBE_STRUCT(Invocation, (),
                      (label, interpreter, arguments, variables, directory, input, output, error,
                       append, umask, node_file_variables, node_file_lines, software,
                       directory_variables, luggage, task, prolog, epilog, seat, streams,
                       containers))

// For a node after the first, which waits to be given ranks. Its results only add to the first's.
[[nodiscard]] Invocation for_further_node(Invocation invocation, int node, std::string name);

struct Limits {
  int cpus = 1;
  std::optional<std::int64_t> memory_mib;
  std::optional<std::int64_t> tmp_mib;
  std::optional<WarningSignal> signal;
  std::optional<Checkpointing> checkpoint;
  Duration spent{};  // Of its time limit, before the checkpoint that it starts from.

  [[nodiscard]] bool is_cradled() const { return checkpoint && checkpoint->transparent; }
};
BOOST_DESCRIBE_STRUCT(Limits, (), (cpus, memory_mib, tmp_mib, signal, checkpoint, spent))

// For a step that is not the job's program.
[[nodiscard]] inline Limits for_a_helper(const Limits& limits) {
  return {limits.cpus, limits.memory_mib, limits.tmp_mib};
}

// What the site wants of an attempt that has been launched. It is a state, not a command, so
// sending it twice is harmless.
struct Orders {
  std::optional<Seconds> time_limit;  // Of running time: suspension does not count.
  bool suspend = false;
  bool stop = false;
  bool kill = false;     // With `stop`: there is no grace, or no more of it.
  bool save = false;     // With `stop`: it is to checkpoint first, if it can.
  std::string eviction;  // With `stop`: why its node wants it gone. Only keepers set this.
  std::vector<WarningSignal> signals;  // All that its user has sent, each to be passed on once.
  bool operator==(const Orders&) const = default;
};
BOOST_DESCRIBE_STRUCT(Orders, (), (time_limit, suspend, stop, kill, save, eviction, signals))

struct Usage {
  Duration run_time{};  // Without suspensions.
  Duration cpu_time{};
  std::int64_t peak_memory_kib = 0;

  // Of other processes, whose memory was on another node or at another time.
  void add_work(const Usage& other) {
    cpu_time += other.cpu_time;
    peak_memory_kib = std::max(peak_memory_kib, other.peak_memory_kib);
  }
  bool operator==(const Usage&) const = default;
};
BOOST_DESCRIBE_STRUCT(Usage, (), (run_time, cpu_time, peak_memory_kib))

struct Outcome {
  std::optional<Reason> reason;  // Empty when it exited with 0 within its limits.
  std::string message;           // "used more than its 512 MiB of memory"
  std::optional<int> exit_code;  // 128 plus the number, for a signal.
  Instant end_time{};
  Usage usage;
  Digest results;          // The Tree that a portable attempt has left with the site, logs and all.
  bool delivered = false;  // The site has written them to the job's directory.
  std::int64_t results_bytes = 0;
  std::string culprit;  // Of several nodes, the one where the trouble began. The message names it.
  std::optional<Duration> saved;  // How long it had run when it last saved its work.
  std::string task_log;           // Of a TES task: a tes::Log, as the task's own process wrote it.
  bool operator==(const Outcome&) const = default;
};
BOOST_DESCRIBE_STRUCT(Outcome, (),
                      (reason, message, exit_code, end_time, usage, results, delivered,
                       results_bytes, culprit, saved, task_log))

// For a program that brings no PATH.
inline constexpr const char* kUsualPath = "/usr/local/bin:/usr/bin:/bin";

// For results that have not all reached their place.
inline void add_complaint(Outcome& outcome, const std::string& complaint) {
  outcome.message += (outcome.reason ? "; and " : "") + complaint;
  if (!outcome.reason) outcome.reason = Reason::stage_out;
}

}  // namespace sheaf
