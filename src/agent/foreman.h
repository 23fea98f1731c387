// foreman.h: the agent's decisions: which keeper runs an attempt, on which cores, and what the site
// is told. Pure: it reads no clock, disk or socket, and acts only through its Outbox.
//
// It stores nothing, either. After a restart it learns all that it needs from the keepers, and says
// nothing to the site until it has heard from each.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/access.h"
#include "agent/guardian.h"
#include "exec/protocol.h"
#include "model/link.h"

namespace sheaf::agent {

using KeeperName = std::string;

// None of these may call back into the Foreman before it returns.
class Outbox {
 public:
  virtual ~Outbox() = default;
  virtual void tell_site(const link::ToSite& message) = 0;
  virtual void tell_keeper(const KeeperName& keeper, const keeper::Command& command) = 0;
  // A new keeper for this job, with the Setup that its first Start must carry.
  virtual Result<std::pair<KeeperName, keeper::Setup>> hire(const link::Launch& launch,
                                                            const Payload& payload) = 0;
  // Runs a new keeper on the journal of one that died.
  virtual Result<void> revive(const KeeperName& keeper) = 0;
  virtual void dismiss(const KeeperName& keeper) = 0;
  // Answered by Foreman::health_checked.
  virtual void check_health(AttemptId attempt) = 0;
  // Answered by Foreman::gpus_checked.
  virtual void check_gpus(AttemptId attempt) = 0;
  // Why the machine's owner will not have it now, if not.
  virtual std::optional<std::string> refusal(const link::Launch& /*launch*/) { return {}; }
  // An attempt that ran has ended, and the site has stored that.
  virtual void note_gift(const keeper::Tenancy& /*tenancy*/, const Usage& /*usage*/) {}
  // These two answer the site themselves.
  virtual void read_log(const KeeperName& keeper, const link::AskLog& ask) = 0;
  virtual void send_results(const KeeperName& keeper, const link::AskResults& ask) = 0;
};

struct Machine {
  NodeSpec spec;
  std::string incarnation;
  std::vector<int> cores;  // To pin attempts to. Empty for no pinning.
  Confinement confinement;
  // Of its owner's, before every job. Without one, only a job that musters waits for a check.
  bool has_health_check = false;
  // For a job that names no amount, where the owner has capped it.
  std::optional<std::int64_t> most_memory_mib;
  std::optional<std::int64_t> most_tmp_mib;
};

class Foreman {
 public:
  Foreman(Outbox& outbox, Machine machine, const std::vector<KeeperName>& survivors);

  void linked();
  void unlinked();
  // Stops every attempt, since the site runs them elsewhere and would refuse their results.
  void removed();
  void from_site(link::ToAgent message, Instant now);
  void from_keeper(const KeeperName& name, const keeper::Status& status, Instant now);
  void keeper_gone(const KeeperName& name, Instant now);
  // A keeper that it has dismissed has left its folders and cgroups behind.
  void litter_found(const KeeperName& name, Instant now);
  // `fault` is empty if the node is well.
  void health_checked(AttemptId attempt, const std::string& fault, Instant now);
  void gpus_checked(AttemptId attempt, const std::set<std::string>& in_use, Instant now);
  // Trouble is looked at again from time to time, for as long as there is any.
  void rechecked(const std::string& fault, const std::set<std::string>& gpus_in_use);

  // For the owner's policy.
  [[nodiscard]] std::vector<Guest> guests() const;
  void yield(AttemptId attempt, const keeper::Yield& yield);
  void ask_vitals();

  // An idle keeper is worth keeping for a moment, because its job's next task usually follows the
  // word that the last one is stored.
  [[nodiscard]] bool has_idle() const { return !idle_.empty(); }
  void dismiss_idle();
  [[nodiscard]] bool has_attempts() const { return !attempts_.empty(); }

  // Those that have an attempt or a keeper here. Empty until every keeper has said what it holds.
  [[nodiscard]] std::optional<std::set<JobId>> jobs() const;

  [[nodiscard]] bool has_heard_all() const;
  [[nodiscard]] const NodeSpec& spec() const { return machine_.spec; }
  [[nodiscard]] const Health& health() const { return health_; }

 private:
  struct Keeper {
    bool heard = true;  // False until a keeper that we did not start has said what it holds.
    bool known = true;  // False until it has done so for the first time.
    int revivals = 0;
    JobId job{};
    std::optional<AttemptId> attempt;
  };

  struct Attempt {
    keeper::Tenancy tenancy;
    std::optional<KeeperName> keeper;
    bool began = false;  // It had to stage or muster, and its program has started.
    std::optional<Contact> contact;
    bool suspended = false;
    std::optional<keeper::Yield> yield;  // That its keeper is known to have.
    std::string frozen;
    std::string leaving;
    std::string terminal;
    Usage usage;
    keeper::Vitals vitals;
    std::optional<Outcome> outcome;
    // Kept only while the node or its GPUs are being checked.
    std::optional<link::Launch> launch;
    std::shared_ptr<const Payload> payload;
  };

  void on(link::Launch& launch, Instant now);
  void on(const link::Steer& steer, Instant now);
  void on(const link::Stored& stored, Instant now);
  void on(const link::AskUsage& ask, Instant now);
  void on(const link::AskLog& ask, Instant now);
  void on(const link::AskResults& ask, Instant now);
  void on(link::Go& go, Instant now);
  void on(link::Relay& relay, Instant now);
  void on(const auto& /*other*/, Instant /*now*/) {}

  void tell_keeper_of(AttemptId attempt, const keeper::Command& command);
  void inherit(const KeeperName& name, const keeper::Status& status, Instant now);
  void start(Attempt& attempt, link::Launch launch, const Payload& payload, Instant now);
  void end(Attempt& attempt, Outcome outcome);
  void greet();
  void report(Health health);
  void end_idleness(const KeeperName& name);
  void drop_keeper(const KeeperName& name);
  [[nodiscard]] bool has_tenant(const std::string& gpu) const;
  [[nodiscard]] std::vector<int> quietest_cores(int count) const;

  Outbox& outbox_;
  Machine machine_;
  Health health_;
  bool linked_ = false;
  bool greeted_ = false;
  std::shared_ptr<const Payload> payload_;
  std::map<KeeperName, Keeper> keepers_;
  std::multimap<JobId, KeeperName> idle_;
  std::map<AttemptId, Attempt> attempts_;
};

}  // namespace sheaf::agent
