// engine.h: all that Sheaf asks of a batch system. An adapter answers through the system's public
// commands, and may block. Each poll and each command gets a new one, so it keeps no state.
//
// Only an error that is `invalid` is the engine's refusal, and it is in the engine's own words. Any
// other is taken to pass: the engine is down, slow or full, and is asked again later.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engines/commands.h"
#include "exec/spool.h"
#include "model/engine.h"

namespace sheaf::engines {

inline constexpr std::string_view kTagStart = "sheaf-";

// A job to submit. None of it is a user's text.
struct Ticket {
  // Its name in the engine: kTagStart, then small letters, digits, - and _. Up to 58 in all.
  std::string tag;
  std::string command;  // One line for /bin/sh, which needs no directory, input or output.
  Request request;      // Only its amounts, `time`, `exclusive` and `all_memory` are set.
  Resources each;       // On each node, with `exclusive` and `all_memory` worked out. 0 if unasked.
  std::string gpu_model;  // As the inventory names it. Empty for any.
  EngineTarget target;
  // Both empty if any node will do. Otherwise they divide the partition's nodes between them.
  std::vector<std::string> only;
  std::vector<std::string> never;
  std::string reservation;  // The engine's id for it, if the job is to run in one.
  std::string folder;       // The attempt's, in the spool.
};
BOOST_DESCRIBE_STRUCT(Ticket, (),
                      (tag, command, request, each, gpu_model, target, only, never, reservation,
                       folder))

// An engine may give an id out again, so act by tag wherever it can. The id may be empty.
struct Handle {
  std::string id;
  std::string tag;
};
BOOST_DESCRIBE_STRUCT(Handle, (), (id, tag))

enum class Phase : std::uint8_t {
  waiting,  // For its turn.
  held,     // For something else: a person, a limit, another job.
  running,
  suspended,
  broken,  // The engine has given up on it, but keeps it until it is cancelled.
  ended,
};

enum class Ending : std::uint8_t {
  other,  // It exited or failed.
  removed,
  time_limit,
  out_of_memory,
  evicted,  // Through no fault of its own, as when its node fails.
};

struct Job {
  std::string id;
  std::string name;   // Of one of ours: all of its tag, in the same letter case.
  std::string owner;  // Exactly the login name. With any other, it is not taken for ours.
  Phase phase = Phase::waiting;
  Ending ending = Ending::other;
  std::string reason;      // Why it waits or has ended, in the engine's words.
  std::string partition;   // Empty if it may get any. May be several, with commas.
  std::int64_t cpus = 1;   // Over all its nodes.
  std::int64_t tasks = 1;  // For the waiting part of an array.
  std::optional<Seconds> limit;
  std::optional<Instant> start;    // When it began, or when the engine expects it to.
  std::vector<std::string> nodes;  // As the inventory names them.
};

// For memory or scratch space that the engine does not count. 0 would keep out all who ask for any.
inline constexpr std::int64_t kUncounted = std::int64_t{1} << 30;

struct Node {
  std::string name;  // The node is passed over unless is_node_name() holds.
  Resources has;     // Without `gpus`.
  Resources used;    // All that the engine has given out, to Sheaf's jobs too.
  std::vector<Gpu> gpus;
  std::vector<std::string> features;
  std::vector<std::string> partitions;  // All that it is in, the default one too.
  std::string fault;                    // Why it starts nothing.
};

struct Inventory {
  std::vector<Node> nodes;
  std::vector<Partition> partitions;  // Without `freed`.
};

struct Reservation {
  std::string name;  // As a tag.
  std::string user;
  std::string partition;
  int nodes = 1;
  int cpus_per_node = 1;
  Instant start{};
  Seconds length{};
  std::vector<std::string> only;  // The nodes that would do. Empty if any will.
  int gpus_per_node = 0;
};
BOOST_DESCRIBE_STRUCT(Reservation, (),
                      (name, user, partition, nodes, cpus_per_node, start, length, only,
                       gpus_per_node))

class Engine {
 public:
  virtual ~Engine() = default;

  // Gives the engine's id. The engine must never run the job a second time by itself, and one that
  // has no launcher must refuse several nodes. After an error the job may exist all the same.
  // Ids that are numbers up to any dot must rise: one that does not is taken for a crash.
  [[nodiscard]] virtual Result<std::string> submit(const Ticket& ticket) = 0;
  // When it would start. Empty if the engine cannot say.
  [[nodiscard]] virtual Result<std::optional<Instant>> estimate(const Ticket& /*ticket*/) {
    return std::nullopt;
  }
  // Everybody's jobs, the next to start first. Nothing is left out: what is missing has gone.
  // It may list jobs that have ended.
  [[nodiscard]] virtual Result<std::vector<Job>> poll() = 0;
  // How jobs that poll() no longer shows have ended: `name`, `owner`, `phase`, `ending` and
  // `reason`. A killed job whose end neither gives counts as evicted, and may run again, even if
  // an operator has removed it.
  [[nodiscard]] virtual std::vector<Job> aftermath(const std::vector<Handle>& jobs) = 0;
  // Follows each poll(), whose answer is discarded if this fails.
  [[nodiscard]] virtual Result<Inventory> inventory() = 0;

  // Its result is ignored. A job that later polls still show is cancelled again.
  [[nodiscard]] virtual Result<void> cancel(const Handle& job) = 0;
  // Both may refuse: the keeper stops the job by itself, and these only spare the engine's clock.
  [[nodiscard]] virtual Result<void> suspend(const Handle& job) = 0;
  [[nodiscard]] virtual Result<void> resume(const Handle& job) = 0;

  // Called only for a kind that traits_of() says can reserve. Gives the engine's id, once it has
  // granted all of it.
  [[nodiscard]] virtual Result<std::string> reserve(const Reservation& /*wanted*/) {
    return invalid("this kind of engine makes no reservations");
  }
  // By its name, not that id. It succeeds if there is none.
  [[nodiscard]] virtual Result<void> release(const std::string& /*name*/) { return {}; }

  // How a job finds out, on its node, what it has been given, and the launcher that reaches its
  // other nodes. Neither this nor the constructor may run a command: the site's loop calls them.
  [[nodiscard]] virtual spool::Allocation allocation() const = 0;
};

// `commands` must outlast the engine.
[[nodiscard]] std::unique_ptr<Engine> make_engine(EngineKind kind, Commands& commands,
                                                  const TesService& service = {});

}  // namespace sheaf::engines
