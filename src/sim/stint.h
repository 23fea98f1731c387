// stint.h: what one attempt of a simulated job gets done, and keeps.
#pragma once

#include <algorithm>
#include <optional>

#include "base/time.h"

namespace sheaf::sim {

struct Saving {
  Seconds every{};
  Seconds cost{};  // Of each checkpoint, and of resuming from one.
};

struct Stint {
  std::optional<Saving> saving;
  bool resumes = false;

  [[nodiscard]] Duration time_for(Duration work) const {
    return saving ? setup() + work + work / saving->every * saving->cost : work;
  }

  // After running for so long. With warning it saves once more, which the caller pays for.
  [[nodiscard]] Duration kept_after(Duration time, bool was_warned) const {
    if (!saving || time <= setup()) return {};
    const Duration round = saving->every + saving->cost;
    const Duration rest = std::min<Duration>((time - setup()) % round, saving->every);
    return (time - setup()) / round * saving->every + (was_warned ? rest : Duration{});
  }

  [[nodiscard]] Duration setup() const { return saving && resumes ? saving->cost : Seconds{}; }
};

}  // namespace sheaf::sim
