// board.h: all that the scheduler knows: the policy, the nodes, who waits, and who has had what.
//
// An attempt takes its nodes, its part of the limits and its charge in one call, so they cannot
// disagree.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "sched/backlog.h"
#include "sched/census.h"
#include "sched/rules.h"
#include "sched/shares.h"
#include "sched/slot.h"

namespace sheaf::sched {

// A user in one group, project and queue, and from one site.
struct Party {
  std::size_t person = 0;
  AccountId account = 0;
  const Queue* queue = nullptr;  // Null if the policy has dropped it.
  std::vector<std::string> lineage;
  std::vector<QuotaId> quotas;
  const PeerPolicy* peer = nullptr;  // For a visitor.

  [[nodiscard]] bool takes_leftovers() const {
    return peer != nullptr && peer->share != Sharing::equal;
  }
  // By the hours of its queue, and of its site if it is a visitor.
  [[nodiscard]] std::optional<Instant> first_start(const Request& request, Instant now) const;
  [[nodiscard]] bool preempts() const { return queue != nullptr && queue->preempts(); }
  [[nodiscard]] Clout clout_on(const Host& host) const {
    return preempts() ? Clout::deadline : clout_in(host.pool, lineage);
  }
};

struct Person {
  Habits habits;
  JobId oldest{};                    // Of their jobs that wait their turn.
  std::optional<Instant> overtaken;  // When a younger job first started ahead of that one.
};

// An attempt, as it is given to the board.
struct Lease {
  JobId job{};
  std::vector<std::pair<NodeId, Hold>> holds;  // The lead node first.
  Instant since{};                             // Its start, moved on by the time it was suspended.
  std::uint32_t name = 0;
  bool suspended = false;
  std::optional<Instant> yielded;  // Since when another job has had its CPUs.
  bool leaving = false;            // It has been told to stop.
  bool queued = false;             // In an engine, where it has not started.
};

struct Tenant : Lease {
  PartyId party = 0;
  bool requeue = true;
  std::optional<SlotKey> slot;
  Run kind;
  Charge charge;
  Draws draws;
  mutable Prediction prediction;  // See expected_end().
  mutable std::uint64_t predicted_at = 0;
};

// In CPU seconds: what an attempt has had of its slot by then.
[[nodiscard]] double use_of(const Tenant& tenant, const Slot& slot, Instant end);

// What is being kept for a job on one node.
struct Booking {
  NodeId node{};
  Instant from{};
  Hold hold;
};

// The part of a Board that is cheap to copy.
class Books {
 public:
  Hosts hosts;
  std::map<NodeId, Engine> engines;  // By the host that is each one's own record.
  std::map<JobId, Duration> stays;   // See review_lodgers().
  Matchmaker matchmaker;
  Census census;
  std::map<AttemptId, Instant> notices;  // When each attempt was told that it must make room.
  std::map<JobId, std::vector<Booking>> diary;  // Kept only by conservative backfill.

  [[nodiscard]] const Policy& policy() const { return *policy_; }
  // Null if the policy has dropped it.
  [[nodiscard]] const Queue* queue_of(const Profile& job) const {
    return find_named(policy_->queues, job.queue);
  }
  [[nodiscard]] const Rules& rules() const { return rules_; }
  [[nodiscard]] const Shares& shares() const { return shares_; }
  [[nodiscard]] const Quotas& quotas() const { return quotas_; }
  [[nodiscard]] Quotas& quotas() { return quotas_; }
  [[nodiscard]] const std::map<AttemptId, Tenant>& tenants() const { return tenants_; }
  [[nodiscard]] const std::set<AttemptId>& yielded() const { return yielded_; }

  [[nodiscard]] const Slots& slots() const { return slots_; }
  // Null unless jobs can use it.
  [[nodiscard]] const Slot* kept_slot(const std::optional<SlotKey>& key) const;
  [[nodiscard]] bool is_in_slot(const Tenant& tenant) const {
    return kept_slot(tenant.slot) != nullptr;
  }
  // Adds it, or replaces it. One that is over is taken out.
  void set_slot(Slot slot);

  // Must follow each change to a node's record.
  void node_changed(Host& host);
  void remove_node(NodeId node);

  // A new party moves the others, so references to them must not be kept across this.
  [[nodiscard]] PartyId party_of(const Profile& job);
  [[nodiscard]] const Party& party(PartyId id) const { return parties_[id]; }
  [[nodiscard]] Person& person_of(PartyId id) { return people_[parties_[id].person]; }
  [[nodiscard]] const Person& person_of(PartyId id) const { return people_[parties_[id].person]; }

  [[nodiscard]] const Habits& habits_of(const std::string& user) {
    return people_[person_named(user)].habits;
  }

  // Adds an attempt, or replaces it.
  void admit(AttemptId attempt, const Profile& job, PartyId party, Lease lease);
  // Neither charges for it nor learns from it.
  Tenant release(AttemptId attempt);
  void set_yielded(AttemptId attempt, bool yielded, Instant now);
  void set_leaving(AttemptId attempt) { tenants_.at(attempt).leaving = true; }

  UsageRecord charge(const Tenant& ended, Instant end);
  // For what the slot's jobs have left idle from its start until then, if anything.
  std::optional<UsageRecord> charge_idle(const Slot& slot, const Profile& user, Instant end);
  void learn(const RunRecord& record) {
    people_[person_named(record.user)].habits.learn(record.run);
  }

 protected:
  void start_afresh(std::shared_ptr<const Policy> policy, const std::vector<UsageRecord>& usage);

 private:
  [[nodiscard]] std::size_t person_named(const std::string& user);
  void seat(AttemptId attempt, Tenant tenant);

  std::shared_ptr<const Policy> policy_ = std::make_shared<Policy>();
  Rules rules_{*policy_};
  Shares shares_{*policy_};
  Quotas quotas_{*policy_};
  std::vector<Party> parties_;
  std::map<std::tuple<std::string, std::string, std::string, std::string, std::string>, PartyId,
           std::less<>>
      party_ids_;
  std::vector<Person> people_;
  std::map<std::string, std::size_t> person_ids_;
  std::map<AttemptId, Tenant> tenants_;
  std::set<AttemptId> yielded_;
  Slots slots_;
};

struct Board : Books {
  Backlog backlog;

  // Forgets every attempt and waiting job, which the caller must give it again.
  void set_policy(std::shared_ptr<const Policy> policy, const std::vector<UsageRecord>& usage) {
    backlog = {};
    start_afresh(std::move(policy), usage);
  }
};

}  // namespace sheaf::sched
