// spool.h: what a site and a keeper inside an engine leave each other on a shared file system.
//
// Each attempt has a folder that belongs to the account that runs it. Nothing in it is trusted.
//
//   order      What to run. Written before the job is submitted, and removed before all else.
//   claim      Made by link(2), which only one can win: a keeper, to run the attempt, or the site,
//              to make sure that none ever does.
//   steering   What the site wants of the attempt now. Without it, the keeper stops.
//   report     How it is going, and in the end the outcome. Its `beat` shows that the keeper lives.
//   calls, answers    The frames of the job's calls to its site, one on each line.
//   log        The keeper's own complaints.
//   output, error, results/    A portable attempt's logs so far, and the blobs that it brings back.
//
// The keeper is the site's own version, which the site has copied to the spool.
#pragma once

#include <boost/describe.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "exec/protocol.h"

namespace sheaf::spool {

inline constexpr int kVersion = 1;
inline constexpr Seconds kBeat{10};

// A variable in which an engine names a job's nodes.
struct NodeList {
  enum class Form : std::uint8_t {
    ranges,  // "c[01-03],gpu1"
    file,    // A file's path. Each line begins with a node.
    pairs,   // "c01 4 c02 4"
  };
  BOOST_DESCRIBE_NESTED_ENUM(Form, ranges, file, pairs)

  std::string variable;
  Form form = Form::ranges;
};
BOOST_DESCRIBE_STRUCT(NodeList, (), (variable, form))

// Variables are given by how their assignments begin: "SLURM_", or "JOB_ID=".
struct Allocation {
  std::vector<NodeList> nodes;  // The first that is set. With none, it has this machine.
  // The engine's variables that an in-place job gets, in place of Sheaf's imitations, so that srun
  // and mpirun find the allocation.
  std::vector<std::string> passed;
  std::vector<std::string> but;      // Except these, which describe the job rather than its place.
  std::vector<std::string> dropped;  // Imitations that would mislead those programs.
  // With a node's name and a command after it, runs that there as a part of the job. Empty for
  // an engine whose jobs have one node.
  std::vector<std::string> launcher;
};
BOOST_DESCRIBE_STRUCT(Allocation, (), (nodes, passed, but, dropped, launcher))

struct Order {
  int version = kVersion;
  keeper::Start start;  // Its sandbox names the strongest isolation to try.
  Allocation allocation;
  std::vector<std::string> stand_ins;  // Text in the Start for each node's name.
  bool must_confine = false;
  std::vector<std::string> logs;  // A portable attempt's output and error, in its keeper's folder.
};
BOOST_DESCRIBE_STRUCT(Order, (), (version, start, allocation, stand_ins, must_confine, logs))

struct Steering {
  Orders orders;
  std::int64_t snapshot = 0;  // A new number asks for a portable attempt's results so far.
  Roster roster;              // Of all the parts of a co-allocation, once they are ready.

  bool operator==(const Steering&) const = default;
};
BOOST_DESCRIBE_STRUCT(Steering, (), (orders, snapshot, roster))

// An outcome of `cancelled` that the site has not asked for means that the engine ended the job.
struct Report {
  std::int64_t beat = 0;
  std::vector<std::string> nodes;
  Instant start_time{};
  bool began = false;  // As in keeper::Status.
  bool suspended = false;
  Roster contacts;  // Of a co-allocation's part that is ready.
  Usage usage;
  std::int64_t snapshot = 0;  // The last that was asked for, once `peek` answers it.
  Outcome peek;
  Digest checkpoint;  // The latest, among its results.
  std::optional<Outcome> outcome;
};
BOOST_DESCRIBE_STRUCT(Report, (),
                      (beat, nodes, start_time, began, suspended, contacts, usage, snapshot, peek,
                       checkpoint, outcome))

enum class Claimant : std::uint8_t { nobody, keeper, site };
BOOST_DESCRIBE_ENUM(Claimant, nobody, keeper, site)

class Folder {
 public:
  explicit Folder(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string order() const { return path_ + "/order"; }
  [[nodiscard]] std::string steering() const { return path_ + "/steering"; }
  [[nodiscard]] std::string report() const { return path_ + "/report"; }
  [[nodiscard]] std::string calls() const { return path_ + "/calls"; }
  [[nodiscard]] std::string answers() const { return path_ + "/answers"; }
  [[nodiscard]] std::string log() const { return path_ + "/log"; }
  [[nodiscard]] std::string results() const { return path_ + "/results"; }
  [[nodiscard]] std::string job_log(bool error_stream) const {
    return path_ + (error_stream ? "/error" : "/output");
  }

  // Says whether this very call has won. The claim is on the disk when it returns.
  [[nodiscard]] Result<bool> claim(Claimant who) const;
  // `not_found` if there is no folder. It also makes an NFS client look at the folder afresh.
  [[nodiscard]] Result<Claimant> claimant() const;

 private:
  std::string path_;
};

// A link, a pipe, and more than `limit` bytes are `invalid`. A `system` error may pass.
[[nodiscard]] Result<std::string> read(const std::string& path, std::int64_t limit);

// Both may lose frames, which ends their calls. The second reads some of those from `offset` on,
// and moves that past them. A negative one moves to the end.
void append_frames(const std::string& path, const std::vector<Frame>& frames);
[[nodiscard]] std::vector<Frame> read_frames(const std::string& path, std::int64_t& offset);

}  // namespace sheaf::spool
