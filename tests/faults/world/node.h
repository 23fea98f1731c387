// node.h: a machine with the agent's real Foreman, and keepers that keep the promises of
// exec/protocol.h.
#pragma once

#include <map>
#include <optional>

#include "agent/foreman.h"
#include "faults/world/judge.h"

namespace sheaf::faults {

class Node final : public agent::Outbox {
 public:
  static constexpr int kCpus = 4;

  Node(Agenda& agenda, Judge& judge, Bug bug, std::string name);

  // The world sets these.
  std::function<void(link::ToSite)> send;
  Task hang_up;

  [[nodiscard]] bool is_up() const { return foreman_.has_value(); }
  [[nodiscard]] bool is_idle() const { return keepers_.empty(); }
  void linked(bool is_linked);
  void hear(link::ToAgent message);

  // --- Faults ---
  void kill_agent(Duration downtime);
  void reboot(Duration downtime);
  void kill_a_keeper();
  void evict();
  void set_clock(Duration skew) { skew_ = skew; }

  void tell_site(const link::ToSite& message) override { send(message); }
  void tell_keeper(const agent::KeeperName& name, const keeper::Command& command) override;
  Result<std::pair<agent::KeeperName, keeper::Setup>> hire(const link::Launch& launch,
                                                           const Payload& payload) override;
  Result<void> revive(const agent::KeeperName& name) override;
  void dismiss(const agent::KeeperName& name) override { keepers_.erase(name); }
  // No job here has several nodes or a GPU, and nobody asks for logs.
  void check_health(AttemptId /*attempt*/) override {
    judge_.breach("a health check was asked for");
  }
  void check_gpus(AttemptId /*attempt*/) override { judge_.breach("GPUs were asked about"); }
  void read_log(const agent::KeeperName& /*keeper*/, const link::AskLog& /*ask*/) override {}
  void send_results(const agent::KeeperName& /*keeper*/, const link::AskResults& /*ask*/) override {
  }

 private:
  struct Keeper {
    keeper::Status status;
    Orders orders;
    bool is_dead = false;
    bool is_staging = false;
    std::string run;  // Once its program has begun.
    Duration length{};
    std::optional<Instant> running_since;
    std::uint64_t alarm = 0;  // Only the latest counts.

    [[nodiscard]] bool is_busy() const { return status.tenancy && !status.outcome && !is_dead; }
  };

  void start_agent();
  void start(const agent::KeeperName& name, const keeper::Start& order);
  void begin(const agent::KeeperName& name);
  void steer(const agent::KeeperName& name, const Orders& orders);
  void end(const agent::KeeperName& name, std::optional<Reason> reason);
  void stop_clock(Keeper& keeper);
  void later(const agent::KeeperName& name, Duration delay, Task task);
  void report(const agent::KeeperName& name);
  // To the agent that there is now, after all that it has been told before.
  void tell_agent(Task task);
  [[nodiscard]] std::optional<agent::KeeperName> any_busy_keeper();
  [[nodiscard]] Instant clock() const { return agenda_.now() + skew_; }

  Agenda& agenda_;
  Judge& judge_;
  Bug bug_;
  std::string name_;
  Duration skew_{};
  int boots_ = 0;
  std::uint64_t serial_ = 0;
  Life life_;  // The agent's.
  Instant last_told_{};
  std::optional<agent::Foreman> foreman_;
  std::map<agent::KeeperName, Keeper> keepers_;
};

}  // namespace sheaf::faults
