// host.h: one node as the scheduler sees it: what it has, who holds what, and until when.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/time.h"
#include "classad/ad.h"
#include "model/records.h"

namespace sheaf::sched {

struct Hold {
  Resources resources;
  std::vector<std::string> gpu_ids;
  std::optional<Instant> until;  // Empty when nothing says that it will end.
};

// The first moment at which a request fits, if nothing else starts.
struct Opening {
  std::optional<Instant> time;  // Empty when it waits for a hold with no end.
  Resources spare;              // What is left over beside it then.
};

// Whether a node reports its readings as they change. Otherwise they may be of any age.
enum class Watch : std::uint8_t { off, asked, on };

class Host : public NodeRecord {
 public:
  Health health;
  bool connected = false;
  Instant down_since{};  // Or since the site came up, if that was later.
  Readings readings;
  Watch watch = Watch::off;
  // The Matchmaker keeps these two.
  classad::Ad ad;
  std::uint64_t read_at = 0;

  [[nodiscard]] bool usable() const { return connected && !drained && health.fault.empty(); }
  [[nodiscard]] const Resources& allocated() const { return allocated_; }
  [[nodiscard]] const std::map<AttemptId, Hold>& holds() const { return holds_; }

  // Adds a hold, or replaces it.
  void take(AttemptId attempt, Hold hold);
  void release(AttemptId attempt);

  // Both count only the GPUs that suit the request.
  [[nodiscard]] Resources free_for(const Request& request) const;
  [[nodiscard]] std::vector<std::string> free_gpus(const Request& request) const;

  // Empty when it would not fit even after every hold has ended.
  [[nodiscard]] std::optional<Opening> opening_for(const Request& request) const;

 private:
  std::map<AttemptId, Hold> holds_;
  Resources allocated_;
  std::set<std::string> held_gpus_;
};

using Hosts = std::map<NodeId, Host>;

}  // namespace sheaf::sched
