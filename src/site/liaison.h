// liaison.h: is to one engine what an agent is to a machine. It takes the core's orders, does what
// each attempt's Case asks for through deputies, and tells the core what has happened.
//
// It stores nothing, so a new one can take over at any moment.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "site/deputies.h"
#include "site/driver.h"
#include "site/engine_orders.h"
#include "site/engine_watch.h"
#include "site/staging.h"

namespace sheaf::site {

class Liaison : public std::enable_shared_from_this<Liaison> {
 public:
  struct Parts {
    net::Loop& loop;
    Driver& driver;
    store::Archive& archive;
    Deputies& deputies;
    Storage& storage;
    Staging& staging;
    std::function<void(core::AttemptEnded)> on_ended;
    std::function<void(NodeId, link::Relay)> on_call;
    net::Task on_poll;
  };

  Liaison(Parts parts, const EngineSettings& settings, const engines::Tags& tags,
          EngineOrders orders, bool shared);

  // The id of the engine's own record, which it needs before the loop's next turn.
  void set_node(NodeId node) { node_ = node; }
  // Once it has heard of every attempt that the engine may have.
  void start() { watch_.start(); }
  // `is_fresh` if no earlier liaison can have had it.
  void hear(const core::Message& message, bool is_fresh);
  [[nodiscard]] bool refresh() { return watch_.refresh(); }

  [[nodiscard]] std::optional<Usage> usage_of(AttemptId attempt) const;
  void ask_log(AttemptId attempt, const link::AskLog& ask,
               std::function<void(link::LogPiece)> then);
  void ask_results(AttemptId attempt, std::function<void(link::ResultsSoFar)> then);
  // A frame of a call that the attempt has made.
  void answer(AttemptId attempt, Frame frame);

 private:
  using Then = std::function<void(const Result<engines::Reply>&)>;
  struct Entry {
    engines::Case state;
    std::string tag;
    Accounts accounts;
    std::optional<Resources> each;  // Empty for a pilot.
    std::optional<JobId> inputs_of;
    std::int64_t calls_read = 0;
    std::vector<Frame> answers;
    bool is_answering = false;
    bool is_following = false;
    bool is_busy = false;
    std::optional<engines::Moment> cancel_deadline;
    // What the core has heard.
    EngineWait told_wait;
    bool told_start = false;
    bool told_muster = false;
    bool told_began = false;
    Digest checkpoint;  // The latest that has been sent for.
    std::vector<std::function<void(link::ResultsSoFar)>> peekers;
  };
  // One account's work, which goes a piece at a time and holds up no other account's.
  struct Desk {
    User user;
    bool is_looking = false;
    bool is_writing = false;
    bool is_submitting = false;
    bool is_backing_off = false;  // From a failed submit until the next poll.
    std::uint64_t last_id = 0;    // That a submission was given.
    Duration look_cost{};
    std::set<std::string> to_discard;
  };

  void take(const AttemptRecord& attempt, bool is_fresh);
  void take(const NodeRecord& pilot, bool is_fresh);
  void take(const SlotRecord& slot);
  void add(AttemptId id, Entry entry);
  void forget(AttemptId id);
  [[nodiscard]] Desk& desk_of(const User& user);
  [[nodiscard]] std::string folder_of(const Entry& entry) const;

  void tick();
  void look(Desk& desk, const std::vector<AttemptId>& ids);
  void tidy(Desk& desk);
  void advance_all();
  void advance(AttemptId id);
  [[nodiscard]] bool begin(AttemptId id, Entry& entry, engines::Step step);
  void prepare(AttemptId id, Entry& entry);
  void submit(AttemptId id, Entry& entry);
  void collect(AttemptId id, const Entry& entry, const Digest& results, bool final,
               std::function<void(const Result<Digest>&)> then);
  void tell_core(AttemptId id, Entry& entry);
  void answer_peekers(AttemptId id, Entry& entry);
  void collect_checkpoint(AttemptId id, Entry& entry);
  [[nodiscard]] Then finishing(AttemptId id, engines::Step step);
  void run(const User& user, const char* lane, engines::Errand errand, Then then,
           Deputy::Transfer transfer = {});

  [[nodiscard]] EngineWatch::Interest interest() const;
  void polled(const Result<EngineWatch::Poll>& poll);
  void follow(AttemptId id, Entry& entry, engines::Job& task);
  void write_answers(AttemptId id);
  void note_crash();
  void cancel_strays(const std::vector<const engines::Job*>& strays);
  void note_leftovers(const engines::Premises& premises);
  [[nodiscard]] bool engine_answers() const { return report_ && report_->has_value(); }

  Parts the_;
  engines::Case::Terms terms_;
  engines::Tags tags_;
  EngineOrders orders_;
  NodeId node_{};
  std::map<AttemptId, Entry> entries_;
  std::map<std::uint32_t, Desk> desks_;
  std::string programs_;
  std::optional<Result<std::shared_ptr<const EngineReport>>> report_;
  bool is_watched_ = false;
  std::set<std::string> strays_;  // At the last poll.
  engines::Moment shaken_until_{};
  net::Timer ticker_;
  EngineWatch watch_;
};

}  // namespace sheaf::site
