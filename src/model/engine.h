// engine.h: an existing batch system that a site hands jobs to, as the site's core sees it.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/time.h"
#include "model/node.h"

namespace sheaf {

enum class EngineKind : std::uint8_t { slurm, htcondor, gridengine, pbs, lsf, tes };
BOOST_DESCRIBE_ENUM(EngineKind, slurm, htcondor, gridengine, pbs, lsf, tes)

// What the site must know of a kind without asking its adapter.
struct EngineTraits {
  bool reserves = false;
  bool reserves_whole_nodes = false;
  bool spans_nodes = true;  // One job can have several.
  bool suspends = true;
  bool runs_as_root = true;
};

[[nodiscard]] constexpr EngineTraits traits_of(EngineKind kind) {
  switch (kind) {
    case EngineKind::slurm:
      return {.reserves = true, .reserves_whole_nodes = true};
    case EngineKind::htcondor:
      return {.spans_nodes = false, .runs_as_root = false};
    case EngineKind::gridengine:
      return {.reserves = true};
    case EngineKind::tes:
      return {.suspends = false};
    case EngineKind::pbs:
    case EngineKind::lsf:
      break;
  }
  return {};
}

// A foreign Task Execution Service. It says nothing of its size, so its administrator does.
struct TesService {
  std::string url;  // Up to and with /ga4gh/tes/v1.
  std::string token_file;
  std::string token;                         // That file's text, for a deputy that may not read it.
  std::string spool;                         // A folder of this machine's,
  std::string storage;                       // and the URL by which the service knows it.
  std::string image = "debian:stable-slim";  // For jobs that name none.
  int cpus = 64;
  std::int64_t memory_mib = 262'144;
  bool operator==(const TesService&) const = default;
};
BOOST_DESCRIBE_STRUCT(TesService, (),
                      (url, token_file, token, spool, storage, image, cpus, memory_mib))

// Where in an engine jobs go. What is empty is left to the engine.
struct EngineTarget {
  std::string name;  // The engine's.
  std::string partition;
  std::string account;
  std::vector<std::string> options;  // For its submit command.

  bool operator==(const EngineTarget&) const = default;
};
BOOST_DESCRIBE_STRUCT(EngineTarget, (), (name, partition, account, options))

struct PilotTerms {
  int most = 0;
  std::optional<int> cpus;  // By default, those of the engine's smallest node.
  Seconds time = std::chrono::hours{1};
  Seconds idle{30};
  Seconds longest_task = std::chrono::minutes{15};

  bool operator==(const PilotTerms&) const = default;
};
BOOST_DESCRIBE_STRUCT(PilotTerms, (), (most, cpus, time, idle, longest_task))

// Its target is for the queues that have none of their own.
struct EngineTerms : EngineTarget {
  EngineKind kind = EngineKind::slurm;
  int max_queued = 100;
  PilotTerms pilots;

  bool operator==(const EngineTerms&) const = default;
};
BOOST_DESCRIBE_STRUCT(EngineTerms, (EngineTarget), (kind, max_queued, pilots))

struct EngineNode {
  NodeSpec spec;
  std::vector<std::string> partitions;
  Resources used;      // By everybody, Sheaf included.
  Resources borrowed;  // Sheaf's part of that.
  std::string fault;   // Why it starts nothing.
};

struct FreedCpus {
  Instant time{};
  std::int64_t cpus = 0;
};

struct Partition {
  std::string name;
  bool is_default = false;  // If none is, a job that names none may get any node.
  std::optional<Seconds> max_time;
  // When its CPUs come free, once the engine's own users have had what they are waiting for.
  std::vector<FreedCpus> freed;
};

// What one poll has shown.
struct EngineReport {
  std::vector<EngineNode> nodes;
  std::vector<Partition> partitions;  // The one with no name stands for a job that names none.
  std::int64_t others_waiting = 0;
  std::int64_t others_running = 0;
};

// What an engine says of a job of ours that it has not started.
struct EngineWait {
  std::string id;      // The engine's own.
  std::string reason;  // Empty until a poll has shown it waiting.
  std::optional<Instant> start;

  bool operator==(const EngineWait&) const = default;
};

// An attempt's life as a job of an engine's.
struct Lodging {
  std::uint32_t uid = 0;  // Its user's, which must be known even if its job's record is not.
  std::string id;
  bool queued = true;     // Its task is pending all the while.
  bool recalled = false;  // It is to be withdrawn, unless it has started after all.
};
BOOST_DESCRIBE_STRUCT(Lodging, (), (uid, id, queued, recalled))

// An agent that a site has submitted to an engine, for one user's short tasks in one queue.
struct Pilot {
  AttemptId ticket{};  // From the attempts' sequence, so that it is never given out again.
  std::string user;
  std::uint32_t uid = 0;
  std::string queue;
  Request request;
  std::optional<Instant> until;  // By when its tasks must have ended. Known once it has dialled.
  bool leaving = false;

  bool operator==(const Pilot&) const = default;
};
BOOST_DESCRIBE_STRUCT(Pilot, (), (ticket, user, uid, queue, request, until, leaving))

struct EngineView {
  EngineKind kind = EngineKind::slurm;
  std::int64_t queued = 0;
  std::int64_t max_queued = 0;
  std::int64_t pilots = 0;
  std::int64_t others_waiting = 0;
  std::int64_t others_running = 0;
  std::optional<Instant> poll_time;
};
BOOST_DESCRIBE_STRUCT(EngineView, (),
                      (kind, queued, max_queued, pilots, others_waiting, others_running, poll_time))

}  // namespace sheaf
