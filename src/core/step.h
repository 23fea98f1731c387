// step.h: the site's state machine. From an input and the time, it says what to store and send.
//
// It reads no clock, disk, socket or random source. The caller commits `changes` first and sends
// `messages` and the reply afterwards: after a crash a launch can be repeated, but never taken
// back. If the commit fails, the caller must discard the state and restore it from the store.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "base/result.h"
#include "core/site_state.h"
#include "model/control.h"
#include "model/grid_views.h"
#include "model/link.h"
#include "model/node_control.h"
#include "model/records.h"
#include "model/reservation_views.h"

namespace sheaf::core {

// Stored jobs that an input refers to, from the caller. The copy in memory wins, if there is one.
using History = std::vector<StoredJob>;

struct Submit {
  Actor actor;
  std::shared_ptr<const Submission> submission;  // Has passed check().
  History history;                               // The jobs that it depends on.
  std::vector<Submission> steps;  // If it is the head of a workflow, which has passed ordered().
};

struct Control {
  Actor actor;
  Action action = Action::cancel;
  TaskRef target;
  ControlOptions options;
  History history;         // The target; for a requeue, also its steps and all that it depends on.
  bool from_home = false;  // It is a visitor's, and its sender's.
  // Of a requeue: this attempt has submitted the target again, which then runs only if it must.
  std::optional<Parentage> claimant;
};

struct ControlNode {
  Actor actor;
  NodeAction action = NodeAction::drain;
  std::string name;
  NodeOptions options;
};

struct NodeJoined {
  NodeId node{};
  link::Hello hello;
  Enrolment enrolment;
};

struct NodeLeft {
  NodeId node{};
};

struct HealthChanged {
  NodeId node{};
  Health health;
};

struct ReadingsChanged {
  NodeId node{};
  Readings readings;
};

struct AttemptBegan {
  NodeId node{};
  AttemptId attempt{};
};

struct AttemptMustered {
  NodeId node{};
  link::Mustered mustered;
};

struct OfferingChanged {
  NodeId node{};
  link::Offering offering;
};

struct AttemptFrozen {
  NodeId node{};
  link::Frozen news;
};

// The site has all of these, the inputs that resume the attempt's task.
struct Checkpointed {
  AttemptId attempt{};
  Digest inputs;
  Duration run_time{};
};

struct AttemptEnded {
  NodeId node{};
  link::Ended ended;
};

// Follows every restore. An engine is known from then on by the id of its own record.
struct SetEngines {
  std::vector<EngineTerms> engines;
};
struct EnginePolled {
  NodeId engine{};
  Result<std::shared_ptr<const EngineReport>> report;
};
struct EngineQueued {
  NodeId engine{};
  AttemptId attempt{};
  EngineWait wait;
};
// A keeper has claimed the attempt. This comes before any other news of its run.
struct EngineStarted {
  NodeId engine{};
  AttemptId attempt{};
  std::string id;
  std::vector<std::string> nodes;
  Instant time{};
};

// Follows every restore, and adds any peers that are new.
struct SetGrid {
  std::string id;
  std::string name;
  std::string certificate;
  std::vector<std::pair<NodeId, std::string>> peers;
};
struct PeerLinked {
  NodeId peer{};
};
struct PeerLeft {
  NodeId peer{};
};
struct PeerSaid {
  NodeId peer{};
  peer::Message message;
  std::optional<Actor> account;   // The one that the policy gives the user of an Ask or an Offer.
  std::int64_t cached_bytes = 0;  // Of an Ask's cargo.
};
struct LinkMeasured {
  NodeId peer{};
  LinkSpeed link;
};
// Answers FetchInputs. With a submission, if the job was sealed and has been opened.
struct InputsFetched {
  JobId job{};
  Result<std::shared_ptr<const Submission>> opened;
};
struct RemovePeer {
  NodeId peer{};
  bool force = false;  // Although it may still be running jobs of ours, which then run again.
};
// Answered by Planned, unless it is refused.
struct Plan {
  std::uint64_t number = 0;
  Actor actor;
  PlanRequest request;
};

struct Reserve {
  Actor actor;
  std::shared_ptr<const ReservationRequest> request;
};

struct ControlReservation {
  Actor actor;
  std::string name;
  bool accept = false;  // Otherwise cancel.
  std::string site;     // Whose offer is accepted. Empty for the best.
};

// Answers a SlotRecord that was sent to an engine.
struct EngineReserved {
  SlotKey slot;
  AttemptId ticket{};
  SlotPhase phase = SlotPhase::placing;
  Result<std::string> id;
};

// Answers Inherit.
struct Inherited {
  JobId job{};
  Result<std::shared_ptr<const Submission>> submission;
};

// Running jobs carry on, and waiting ones keep their age.
struct SetPolicy {
  std::shared_ptr<const Policy> policy;
};

// Starts what can start. The caller sends one after other inputs, and at next_alarm().
struct Schedule {};

// Cancels every job that has a task running, and starts nothing more.
struct WindDown {
  Actor actor;
};

// For a store that comes from a backup, before any other input: takes the next few jobs after this
// one in hand. The reply names the last. Counters::backup_time is cleared when there are no more.
struct Resume {
  JobId after{};
};

using Input =
    std::variant<Submit, Control, ControlNode, NodeJoined, NodeLeft, HealthChanged, ReadingsChanged,
                 AttemptBegan, AttemptMustered, OfferingChanged, AttemptFrozen, Checkpointed,
                 AttemptEnded, SetEngines, EnginePolled, EngineQueued, EngineStarted, SetGrid,
                 PeerLinked, PeerLeft, PeerSaid, LinkMeasured, InputsFetched, RemovePeer, Plan,
                 Reserve, ControlReservation, EngineReserved, Inherited, SetPolicy, Schedule,
                 WindDown, Resume>;

using peer::Recall;

// For a node after the first: launch its share of the attempt, or stop that.
struct Summons {
  AttemptId attempt{};
  bool stop = false;
};

struct FetchInputs {
  JobId job{};
};
struct Planned {
  std::uint64_t number = 0;
  std::vector<OfferView> offers;
};

// Talks have come to an end, or to offers.
struct Negotiated {
  ReservationView view;
};

// Add the results of the jobs that this one depends on to its inputs.
struct Inherit {
  JobId job{};
};

struct Wake {
  std::string node;
  std::string mac;
  std::string command;
};

// An AttemptRecord orders its launch; the caller adds the program from the store. Only an engine
// gets a Recall, the NodeRecord that orders a pilot, or a SlotRecord. Those after peer::Message are
// for the shell.
struct Message {
  NodeId node{};
  std::variant<link::Welcome, AttemptRecord, link::Steer, link::Stored, link::WatchReadings,
               link::Go, Summons, Recall, NodeRecord, SlotRecord, peer::Message, FetchInputs,
               Planned, Negotiated, Inherit, Wake>
      body;
};

struct Reply {
  JobId job{};
  std::int64_t tasks = 0;        // How many the input changed.
  State state = State::pending;  // Of a Control's target, afterwards.
  std::vector<Error> warnings;
  std::shared_ptr<const Terms> terms;  // Of a dry run: as the job would be queued.
  std::string reservation;             // The id that its Negotiated will have.
};

struct Effects {
  std::vector<Change> changes;
  std::vector<Message> messages;
  Result<Reply> reply;  // An input that is refused changes nothing.
};

[[nodiscard]] Effects step(SiteState& state, const Input& input, Instant now);

// Fills an empty state. The effects settle whatever waited for a job that has been set aside.
[[nodiscard]] Effects restore(SiteState& state, const Snapshot& snapshot,
                              std::shared_ptr<const Policy> policy, Instant now);

// Now that these changes are on disk, drops ended jobs and tasks, and folds waiting jobs.
void forget_stored(SiteState& state, std::span<const Change> stored);

[[nodiscard]] std::optional<Instant> next_alarm(const SiteState& state);

}  // namespace sheaf::core
