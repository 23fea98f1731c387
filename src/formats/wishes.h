// wishes.h: what a job's options have said so far, in terms that belong to no dialect.
//
// Options come in any order and later ones win, so whatever depends on several of them (memory for
// each CPU, an array's output names) is only noted here, and settled after the last.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/draft.h"
#include "formats/inputs.h"
#include "formats/paths.h"

namespace sheaf {

enum class Source : std::uint8_t { script, environment, command_line };
enum class Per : std::uint8_t { job, node, rank, cpu, gpu };

struct Share {
  std::int64_t amount = 0;  // Bytes, or a number of GPUs.
  Per per = Per::node;
  Source source = Source::script;
};

struct WrittenPath {
  std::string text;
  Dialect notation = Dialect::slurm;
};

enum class Join : std::uint8_t { unsaid, apart, into_output, into_error };
// `usual` is everything for a job that runs in place, and nothing for a portable one.
enum class Inherit : std::uint8_t { usual, everything, login, nothing };

// A file that an option sends with a job or brings back. Both ends are patterns.
struct Transfer {
  std::string from;
  std::string to;     // Empty if the option leaves it to Sheaf.
  std::string base;   // Where a relative path on this machine starts.
  std::string place;  // For messages: "job.sh:3: --stage-in".
};

struct Wishes {
  explicit Wishes(const Submitter& who) : submitter(who), base(who.directory) {}

  // Both add the place that is being read.
  void warn(const std::string& message);
  [[nodiscard]] Error placed(Error error) const;
  // Remembers that this place set a field of Draft::origins.
  void claim(std::string_view field);

  const Submitter& submitter;
  Source source = Source::script;
  std::string where;  // "job.sh:3" or a variable's name; empty on the command line.
  std::string base;   // Where a relative path that is written there starts.
  std::vector<std::string> warnings;
  std::vector<Ignored> ignored;
  std::map<std::string, std::string, std::less<>> origins;
  std::set<std::string, std::less<>> typed_fields;  // Those that the command line set.
  std::set<const void*> typed_lists;                // Likewise, for lists that share a field.

  Terms terms;
  Program program;
  std::string script;
  bool names_directory = false;

  std::optional<int> nodes;
  std::optional<int> ranks;
  std::optional<int> ranks_per_node;
  std::optional<int> ranks_per_gpu;
  std::optional<int> cpus_per_gpu;
  int least_cpus_per_node = 1;
  bool pack = false;  // All that was asked for each node, on one node.
  // By the name it was asked under. Dialects have several, and the largest is what the job needs.
  std::map<std::string, Share, std::less<>> memory;
  Share gpus;
  Share tmp;
  std::optional<Seconds> soft_time;

  WrittenPath input;
  WrittenPath output;
  WrittenPath error;
  Join join = Join::unsaid;
  bool torque_array = false;
  std::set<OpenMode> lsf_open_modes;

  Inherit inherit = Inherit::usual;
  std::map<std::string, std::optional<std::string>> variables;  // No value removes one.
  std::string shell;

  // Parts of the requirements, by the option that gave each, and what --prefer adds to the rank.
  std::map<std::string, std::string, std::less<>> conditions;
  std::string preference;

  Luggage luggage;
  Inputs inputs;
  std::vector<Transfer> stage_in;
  std::vector<Transfer> stage_out;
  Transfer conda;
  Transfer container;          // Its place is that of a submit file's universe that needs an image.
  bool names_results = false;  // The dialect has said what comes back.

  std::string each;
  std::string each_base;
  bool each_file = false;  // The rows are those of files, not of a table.
  std::vector<SweepRow> rows;
  bool wait = false;
  bool terse = false;
  bool dry_run = false;
};

// Works out terms.request from the counts and shares.
[[nodiscard]] Result<void> settle_request(Wishes& wishes);

}  // namespace sheaf
