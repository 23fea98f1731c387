// protocol.h: what an agent and a keeper say to each other, as one JSON object a line.
//
// The agent makes a listening Unix socket, connects to it, and runs `sheaf-keeper JOURNAL` with the
// socket as descriptor 3. The keeper serves one connection at a time and answers each new one with
// a Status, after it has acted on all that the previous one sent. So an agent that restarts learns
// exactly what was started.
//
// A keeper holds one attempt from Start until Release, and then may be given another of the same
// job. It exits, leaving nothing behind, when it holds none and its connection closes.
//
// For a portable attempt it has a porter, which errand.h describes.
//
// The journal is written before a process starts and before an outcome is told. A keeper started on
// the journal of one that died ends what is left of its attempt, and holds it as ended: with the
// saved outcome if there is one, else as lost. A power cut can leave a journal empty, so such a
// keeper also gets a Setup as its second argument, which says where else to look.
//
// `sheaf-keeper --try START` runs one program to its end, and prints what went wrong, if anything.
// `sheaf-keeper --cradle CRIU COMMAND...` runs inside a sandbox: see cradle/cradle.h.
// `sheaf-keeper --container COMMAND...` and `--enter` do too: see containers/container.h.
// `sheaf-keeper --spool FOLDER` is a job of an engine's: see spool.h.
#pragma once

#include <sys/types.h>

#include <boost/describe.hpp>
#include <boost/describe/enum.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/ids.h"
#include "exec/containment.h"
#include "exec/sandbox.h"
#include "model/execution.h"
#include "model/frame.h"
#include "model/named_value.h"
#include "model/request.h"

namespace sheaf::keeper {

inline constexpr int kVersion = 1;
inline constexpr int kListenFd = 3;

// What the keeper whose journal is NAME.journal calls its cgroups, and its folder in the scratch.
[[nodiscard]] inline std::string title_of(const std::string& name) { return "keeper-" + name; }

// Looked up by the agent, because a static program cannot use NSS.
struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};
BOOST_DESCRIBE_STRUCT(Account, (), (uid, gid, groups))

// The same for every attempt that a keeper serves.
struct Setup {
  std::optional<Account> account;  // Empty to run as the keeper's own user.
  Payload payload;
  Containment containment;
  std::string scratch;  // The keeper makes its private folders inside this one.
  Seconds grace{10};    // Between SIGTERM and SIGKILL.
  // For a portable job: the program that moves its files, and what that needs to know.
  std::string porter;
  std::string posting;

  std::string address;   // For the job's other nodes. Empty for any of the machine's.
  std::string topology;  // A file with hwloc's XML of the machine, if there is one.
  // Its attempts give way to everything else, and do not run while no agent watches for the owner.
  bool is_lent = false;
};
BOOST_DESCRIBE_STRUCT(Setup, (),
                      (account, payload, containment, scratch, grace, porter, posting, address,
                       topology, is_lent))

// What the agent must know about an attempt. The keeper hands it back in each Status.
struct Tenancy {
  AttemptId attempt{};
  JobId job{};
  std::vector<int> cores;  // The attempt is pinned to these, if there are any.
  std::vector<std::string> gpu_ids;
  // For the node's owner, and the owner's policy.
  std::string label;
  std::string user;
  int cpus = 0;
  std::vector<NamedValue> ad;
  std::optional<CpuShare> min_cpu_share;
};
BOOST_DESCRIBE_STRUCT(Tenancy, (),
                      (attempt, job, cores, gpu_ids, label, user, cpus, ad, min_cpu_share))

struct Start {
  static constexpr std::string_view kType = "start";
  std::optional<Setup> setup;  // Only with a keeper's first attempt.
  Tenancy tenancy;
  Invocation invocation;
  Limits limits;
  Orders orders;
  std::optional<Sandbox> sandbox;  // Empty for an in-place attempt.
};
BOOST_DESCRIBE_STRUCT(Start, (), (setup, tenancy, invocation, limits, orders, sandbox))

struct Steer {
  static constexpr std::string_view kType = "steer";
  Orders orders;
};
BOOST_DESCRIBE_STRUCT(Steer, (), (orders))

// Asks for a Status now, to learn a running attempt's usage.
struct Ask {
  static constexpr std::string_view kType = "ask";
  bool vitals = false;
};
BOOST_DESCRIBE_STRUCT(Ask, (), (vitals))

enum class Retreat : std::uint8_t { none, freeze, vacate, vanish };
BOOST_DESCRIBE_ENUM(Retreat, none, freeze, vacate, vanish)

// What the node's owner wants of the attempt, on all of its nodes. It outranks the site's orders,
// and from `vacate` there is no way back.
struct Yield {
  static constexpr std::string_view kType = "yield";
  Retreat how = Retreat::none;
  std::string why;
  Seconds notice{300};  // After which `vacate` becomes `vanish`.
  bool operator==(const Yield&) const = default;
};
BOOST_DESCRIBE_STRUCT(Yield, (), (how, why, notice))

// The site has stored the outcome.
struct Release {
  static constexpr std::string_view kType = "release";
};
BOOST_DESCRIBE_STRUCT(Release, (), ())

// See model/parallel.h.
struct Go {
  static constexpr std::string_view kType = "go";
  Roster roster;
};
BOOST_DESCRIBE_STRUCT(Go, (), (roster))

// From an interactive attempt's client, or from the site for a call.
struct Relay {
  static constexpr std::string_view kType = "relay";
  Frame frame;
};
BOOST_DESCRIBE_STRUCT(Relay, (), (frame))

using Command = std::variant<Start, Steer, Ask, Release, Go, Relay, Yield>;

// Of an attempt's processes on this node.
struct Vitals {
  std::int64_t memory_kib = 0;
  Duration cpu_time{};
  Duration waited{};  // For a CPU, by the threads that there are now.
  bool is_runnable = false;
};
BOOST_DESCRIBE_STRUCT(Vitals, (), (memory_kib, cpu_time, waited, is_runnable))

// Sent on a new connection, when asked, when `began`, `stopped` or `frozen` changes, when it has a
// contact, frames or a checkpoint, and when the attempt has ended.
struct Status {
  int version = kVersion;
  std::optional<Tenancy> tenancy;  // Empty when the keeper holds no attempt.
  std::optional<Outcome> outcome;  // Set once every process is gone and the scratch space cleared.
  Usage usage;                     // So far.
  bool began = false;              // It had to stage or muster, and its program has started.
  bool stopped = false;  // It was told to stop and has, and only its files are left to send.
  std::optional<Contact> contact;  // Once it is ready for its other nodes or parts.
  std::vector<Frame> frames;       // For its client, or of its calls.
  std::string frozen;              // Why an owner holds it still, if one does.
  std::string leaving;             // Why this node's owner has sent it away, if so.
  std::string terminal;            // The device that its client types at.
  Digest checkpoint;               // The latest that its porter has sent.
  std::optional<Vitals> vitals;
};
BOOST_DESCRIBE_STRUCT(Status, (),
                      (version, tenancy, outcome, usage, began, stopped, contact, frames, frozen,
                       leaving, terminal, checkpoint, vitals))

}  // namespace sheaf::keeper
