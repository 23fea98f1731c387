// draft.h: turns a `sheaf submit` command line, with its script's directives, into a Submission.
//
// The command line beats SBATCH_* variables, which beat the script. Every directive is honoured,
// warned about or refused, and every message about one names its file and line.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "formats/options.h"
#include "model/submission.h"

namespace sheaf {

// Who submits, where and when.
struct Submitter {
  std::string user;
  std::string home;
  std::string shell;
  std::string host;
  std::string directory;
  Environment environment;
  unsigned umask = 022;
  Instant now{};
  // The site's unit for bare LSF memory numbers, in bytes, if it has set one. Called only for a
  // script that has such a number, because it costs a round trip.
  std::function<std::optional<std::int64_t>()> lsf_memory_unit;
  // Set by a stand-in for that system's command: the options are its own, and so is the script.
  Dialect dialect = Dialect::none;
};

// A file or folder of the submitter's, and its place in a portable job's directory.
struct LocalInput {
  std::string source;  // Absolute. A link here is followed; one inside a folder travels as a link.
  std::string path;    // "." for a folder that is the directory itself.
  std::optional<IndexSet> tasks;     // Those that get it. Empty for all.
  std::vector<std::string> without;  // Names at the top of the folder that stay behind.
  bool executable = false;           // Whatever its mode is here.
};

// An option that is known, and has no effect.
struct Ignored {
  std::string what;  // "--qos"
  std::string why;
  std::string where;  // "job.sh:3", or empty.
};

struct Draft {
  Submission submission;
  // They exist. The client sends them, and then sets Luggage::inputs.
  std::vector<LocalInput> inputs;
  std::vector<std::string> warnings;
  std::vector<Ignored> ignored;  // Each has a warning too, but for another dialect's directives.
  // Where the script set a field, such as "memory" -> "job.sh:3", to place the site's objections.
  // The keys are those of Error::field.
  std::map<std::string, std::string, std::less<>> origins;
  bool wait = false;   // --wait, or a directive that means it.
  bool terse = false;  // --parsable or -terse.
};

// The options that describe a job, with --wait and --dry-run.
[[nodiscard]] std::span<const Option> submit_options();

// `words` were parsed with submit_options(), and perhaps more: unknown names are passed over.
// Reads the script ("-" is standard input) and the sweep. The result passes check().
[[nodiscard]] Result<Draft> draft_job(const ParsedWords& words, const Submitter& submitter);

// The options of `update` and `requeue`, spelled as for `submit`.
[[nodiscard]] std::span<const Option> amend_options();
[[nodiscard]] Result<Amendment> read_amendment(const ParsedWords& words, Instant now);

}  // namespace sheaf
