// gauges.h: tells the site this machine's load and free disk space.
//
// It looks only when the site asks, or while the site watches, so an idle node need never wake.
#pragma once

#include <functional>
#include <string>

#include "model/link.h"
#include "net/loop.h"

namespace sheaf::agent {

[[nodiscard]] Readings readings_of(const std::string& scratch);

// Whether the site should hear of the change.
[[nodiscard]] bool differ_materially(const Readings& told, const Readings& present);

class Gauges {
 public:
  Gauges(net::Loop& loop, std::string scratch, std::function<void(link::ReadingsReport)> report)
      : scratch_(std::move(scratch)), report_(std::move(report)), next_look_(loop) {}

  // Passes over the messages that do not concern it.
  void hear(const link::ToAgent& message);

 private:
  [[nodiscard]] Readings look() const { return readings_of(scratch_); }
  void tell(const Readings& readings);
  void watch();

  std::string scratch_;
  std::function<void(link::ReadingsReport)> report_;
  Readings told_;
  net::Timer next_look_;
};

}  // namespace sheaf::agent
