// rig.h: plays the agent to a real keeper, in a folder of its own.
#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/posix.h"
#include "exec/protocol.h"

namespace sheaf::keeper {

inline constexpr uid_t kNobody = 65534;

// Waits until the condition holds. Returns false if it never does.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

// The letter that ps shows for the process's state, or 0 if there is no such process.
[[nodiscard]] char state_of(pid_t pid);
[[nodiscard]] bool is_alive(pid_t pid);

enum class Mode : std::uint8_t { subreaper, cgroups };

// Each test ends by checking that its keeper exits and leaves nothing behind.
class Rig : public testing::Test {
 protected:
  [[nodiscard]] virtual Mode mode() const = 0;
  void SetUp() override;
  void TearDown() override;

  void spawn();
  // Returns the keeper's greeting.
  Status connect();
  void disconnect();
  void kill_keeper();
  // Starts a new keeper on the journal of a killed one, and returns its greeting.
  Status revive();
  // Ends this keeper in good order, so that the next attempt gets a new one.
  void dismiss();

  void send(const Command& command);
  void send_bytes(std::string_view bytes);
  Status receive();
  Status ask();

  // These start `next`, on a new keeper if there is none, first releasing the attempt before.
  void start_command(std::vector<std::string> words);
  void start(const std::string& shell_text) { start_command({"sh", "-c", shell_text}); }
  Outcome outcome();
  Outcome run(const std::string& shell_text);
  Outcome stop();

  [[nodiscard]] std::string in_work(const std::string& name) const { return work + "/" + name; }
  [[nodiscard]] std::string output() const;
  [[nodiscard]] bool prints(const std::string& text) const;
  // The numbers that the job has printed, once it has also printed "ready".
  [[nodiscard]] std::vector<pid_t> printed_pids() const;
  void create(const std::string& name, std::string_view text = "", mode_t mode = 0644) const;

  std::string root;
  std::string work;  // Where jobs start.
  std::string journal;
  keeper::Setup setup;
  Start next;
  uid_t keeper_uid = geteuid();
  pid_t keeper_pid = 0;
  std::function<void()> before_keeper;  // Runs in the process that is about to become it.

 private:
  Fd connection_;
  std::string received_;
  bool holds_attempt_ = false;
  bool has_setup_ = false;
};

class Keeper : public Rig, public testing::WithParamInterface<Mode> {
 protected:
  [[nodiscard]] Mode mode() const override { return GetParam(); }
};

}  // namespace sheaf::keeper

#define SKIP_UNLESS_ROOT(why) \
  if (geteuid() != 0) GTEST_SKIP() << "needs root " why
