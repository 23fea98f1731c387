// rig.h: the core on a real store, wired as the site's driver wires them, on a clock of our own.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/step.h"
#include "store/reader.h"
#include "store/scratch_store.h"
#include "store/store.h"

namespace sheaf::core {

using namespace std::chrono_literals;

inline const Actor kAnn{.user = {"here", "ann", 1000, 1000}};
inline const Actor kBob{.user = {"here", "bob", 1001, 1001}};
inline const Actor kRoot{.user = {"here", "root", 0, 0}, .admin = true};
inline constexpr NodeId kNode{1};

inline const Enrolment kLocal{.pool = "default", .domain = "site", .owner = "root"};

// 4 CPUs, 1000 MiB and two GPUs.
[[nodiscard]] NodeSpec node_spec(NodeId node);
// Two nodes, c1 and c2, each of 4 CPUs and 1000 MiB.
[[nodiscard]] std::shared_ptr<const EngineReport> engine_report(Instant free_from);
[[nodiscard]] Submit submitting(const Actor& actor, Terms terms);

// Checks the state's invariants after every input, and that a refused one changed nothing.
class Site {
 public:
  SiteState state;
  Instant now{500'000h};
  store::ScratchStore disk;
  std::shared_ptr<const Policy> policy = std::make_shared<Policy>();

  // Adds the history that the input needs.
  Result<Reply> apply(Input input);
  // Schedules, and starts to write what has been decided. Inputs may still come before land().
  void seal();
  // Finishes that write. Gives its changes, and the messages that had to wait for it.
  Effects land();
  // Forgets what has not landed, and expects the store to give back all that has.
  void crash();
  void reload();

  [[nodiscard]] StoredJob stored(JobId job);
  [[nodiscard]] std::size_t unsent() const { return next_.messages.size(); }

 private:
  struct Moment {
    Instant time{};
    std::string portrait;
  };

  void recall(JobId job, History& history);
  void recall_parents(const Terms& terms, History& history);
  void gather(const Effects& effects);

  Effects next_;
  Effects writing_;
  Moment sealed_;
  Moment landed_;
};

// A site with one node, where every input is stored and acted on at once. Jobs and tasks are named
// as users name them.
class Scenario : public testing::Test {
 protected:
  Scenario() { hello(); }
  // Wherever a scenario stops, a restart must find the same.
  void TearDown() override { site.crash(); }

  // Gives the new id, or the refusal as "code: message".
  std::string submit(Terms terms = {}, const Actor& actor = kAnn);
  std::string array(TaskIndex tasks, Terms terms = {});
  // Gives the number of tasks changed, or the refusal.
  std::string act(Action action, const std::string& ref, const ControlOptions& options = {},
                  const Actor& actor = kAnn);
  std::string apply(const Input& input);
  void set_policy(Policy policy);

  // The node reports the end of the task's attempt.
  void end(const std::string& ref, std::optional<Reason> reason = {});
  void hello(std::vector<AttemptId> held = {}, const std::string& incarnation = "first");
  // Another node, which has joined with a token.
  void join(NodeId node, const NodeSpec& spec, Enrolment enrolment = {},
            std::vector<AttemptId> held = {});
  void wait(Duration time);

  // "running", "pending dependency", "failed exit_code"
  std::string status(const std::string& ref);
  // The message that goes with it.
  std::string why(const std::string& ref);
  // All that `sheaf why` is told of a job that waits.
  [[nodiscard]] Explanation explain(const std::string& job) const;
  // A letter for each task: Pending, Held, sTaging, Running, Suspended, Completed, Failed, X for
  // cancelled.
  std::string tasks(const std::string& job);
  [[nodiscard]] AttemptRecord attempt(const std::string& ref) const;

  Site site;
  // What the latest input led to.
  std::vector<std::string> sent;  // "launch 1", "steer 1 stop", "stored 1"
  std::vector<std::string> warnings;
  ReservationView negotiated;  // By whichever input last ended some talks.

 private:
  Standing standing(const std::string& ref);
};

// A number from the environment.
[[nodiscard]] unsigned setting(const char* name, unsigned otherwise);
[[nodiscard]] TaskRef task_ref(const std::string& text);
[[nodiscard]] Terms waiting(DependencyKind kind, const std::vector<std::string>& parents);

}  // namespace sheaf::core
