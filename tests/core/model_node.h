// model_node.h: a node that keeps the promises of model/link.h, and notes what really ran on it.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "base/overloaded.h"
#include "core/rig.h"
#include "model/limits.h"

namespace sheaf::core {

class ModelNode {
 public:
  bool linked = false;
  std::deque<Message> inbox;
  std::deque<Input> outbox;
  std::set<AttemptId> succeeded;

  // Node 1 is the site's own. Node 2 shares its files, and the others share nothing.
  explicit ModelNode(NodeId id) : id_(id), spec_(node_spec(id)), enrolment_(kLocal) {
    if (id != kNode) enrolment_.name = spec_.name;
    if (raw(id) <= 2) return;
    enrolment_.domain.clear();
    spec_.rank = "RequestCpus";
  }

  void dial() {
    linked = true;
    link::Hello hello{.spec = spec_, .incarnation = std::to_string(boots_)};
    for (const auto& [id, attempt] : held_) hello.attempts.push_back(id);
    outbox.emplace_back(NodeJoined{id_, hello, enrolment_});
    for (const auto& [id, attempt] : held_) report(attempt);
  }

  void hang_up() {
    linked = false;
    inbox.clear();
    outbox.clear();
  }

  void reboot() {
    ++boots_;
    held_.clear();
  }

  void read_one() {
    if (inbox.empty()) return;
    std::visit(
        Overloaded{[](const link::Welcome&) {}, [](const auto& /*for_no_node*/) { ADD_FAILURE(); },
                   [&](const link::WatchReadings&) { outbox.emplace_back(ReadingsChanged{id_}); },
                   [&](const AttemptRecord& attempt) { launch(attempt); }, [](const Summons&) {},
                   [&](const link::Stored& stored) { held_.erase(stored.attempt); },
                   [&](const link::Steer& steer) {
                     const auto found = held_.find(steer.attempt);
                     if (found != held_.end()) found->second.orders = steer.orders;
                   }},
        inbox.front().body);
    inbox.pop_front();
  }

  // Ends one of the attempts that are not suspended, or perhaps only its staging.
  void end_one(std::size_t pick, std::optional<Reason> reason, Instant now) {
    std::vector<AttemptRecord*> running;
    for (auto& [id, attempt] : held_) {
      if (!attempt.outcome && !attempt.orders.suspend) running.push_back(&attempt);
    }
    if (running.empty()) return;
    AttemptRecord& attempt = *running[pick % running.size()];
    if (attempt.is_staging() && pick % 3 == 0) {
      attempt.run_time_from = now;
      report(attempt);
      return;
    }
    if (attempt.orders.stop && pick % 4 != 0) reason = Reason::cancelled;
    if (!reason) succeeded.insert(attempt.id);
    attempt.outcome = Outcome{
        .reason = reason, .message = reason ? "why" : "", .end_time = now, .results = "tree"};
    attempt.outcome->usage.run_time =
        std::min<Duration>(now - attempt.run_time_from.value_or(attempt.start_time),
                           attempt.request.time.value_or(kMaxTime));
    report(attempt);
  }

  [[nodiscard]] bool idle() const { return held_.empty(); }

 private:
  void launch(const AttemptRecord& order) {
    if (!held_.try_emplace(order.id, order).second) return;
    EXPECT_TRUE(begun_.insert(order.id).second) << "attempt " << raw(order.id) << " ran twice";
    EXPECT_TRUE(order.request.portable || enrolment_.domain == kSiteDomain);
    Resources used;
    std::set<std::string> gpus;
    for (const auto& [id, attempt] : held_) {
      if (attempt.outcome) continue;
      used = used + attempt.granted;
      // It may have been suspended to make room.
      if (attempt.orders.suspend || attempt.orders.stop) used.cpus -= attempt.granted.cpus;
      gpus.insert(attempt.gpu_ids.begin(), attempt.gpu_ids.end());
    }
    EXPECT_TRUE(spec_.capacity().covers(used));
    EXPECT_EQ(std::ssize(gpus), used.gpus);
  }

  void report(const AttemptRecord& attempt) {
    if (!linked) return;
    if (attempt.run_time_from) outbox.emplace_back(AttemptBegan{id_, attempt.id});
    if (attempt.outcome) outbox.emplace_back(AttemptEnded{id_, {attempt.id, *attempt.outcome}});
  }

  NodeId id_;
  NodeSpec spec_;
  Enrolment enrolment_;
  int boots_ = 0;
  std::map<AttemptId, AttemptRecord> held_;
  std::set<AttemptId> begun_;
};

}  // namespace sheaf::core
