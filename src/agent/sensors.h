// sensors.h: reads what a machine says of its load, memory, power and sessions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "agent/senses.h"
#include "base/time.h"

namespace sheaf::agent {

// Guests are as nice as can be, so what is not nice is the owner's. The kernel's own time is
// divided in the same proportion.
class LoadMeter {
 public:
  explicit LoadMeter(double guess) : load_(guess) {}
  // From the text of /proc/stat. In CPUs, smoothed over a few seconds.
  [[nodiscard]] Result<double> read(std::string_view stat, Duration uptime);

 private:
  struct Ticks {
    Duration uptime{};
    std::int64_t plain = 0;
    std::int64_t nice = 0;
    std::int64_t kernel = 0;
  };

  double load_;
  std::optional<Ticks> last_;
};

class Sensors {
 public:
  // `root` stands before each of the system's paths.
  explicit Sensors(std::string root = "");

  void read(Senses& senses, Duration uptime);

 private:
  void read_memory(Senses& senses) const;
  [[nodiscard]] Result<classad::Value> on_battery() const;
  [[nodiscard]] Result<classad::Value> logged_in_users() const;

  std::string root_;
  LoadMeter load_;
};

}  // namespace sheaf::agent
