// probes.h: runs an owner's commands from time to time, off the loop, and keeps what they last
// said.
#pragma once

#include <map>
#include <string>

#include "base/result.h"
#include "classad/value.h"
#include "model/owner.h"
#include "net/loop.h"

namespace sheaf::agent {

class Probes {
 public:
  // `on_change` is called when one has said something new.
  Probes(net::Loop& loop, net::Task on_change) : loop_(loop), on_change_(std::move(on_change)) {}

  // Its last output. Runs it again if that is due. An error until it has succeeded.
  [[nodiscard]] const Result<std::string>& read(const Probe& probe, Duration uptime);

 private:
  // Each has a thread, so that one that hangs holds up no other.
  struct Runner {
    explicit Runner(net::Loop& loop) : worker(loop) {}
    Result<std::string> output = invalid("it has not answered yet");
    std::optional<Duration> began;
    bool is_running = false;
    net::Worker worker;
  };

  net::Loop& loop_;
  net::Task on_change_;
  std::map<std::string, Runner> runners_;
};

// A number, true or false if the output reads as one, and otherwise text.
[[nodiscard]] classad::Value value_in(std::string_view output);

}  // namespace sheaf::agent
