// pace.h: how many times as long a job takes on a node as on the machine that its benchmark names.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "sched/matchmaker.h"

namespace sheaf::sched {

[[nodiscard]] std::optional<double> score_in(const std::vector<Score>& scores,
                                             std::string_view name);

// 1 where there is no such score.
[[nodiscard]] double pace_with(const std::vector<Score>& scores, const Benchmark& benchmark);

// That of the slowest node that could run the job, since the plan must hold on any of them.
[[nodiscard]] double pace_among(const Prospects& prospects, const Hosts& hosts,
                                const Benchmark& benchmark);

// How much less than its planned `length` the job takes on this node. Zero with no benchmark.
[[nodiscard]] Duration saved_on(const Host& node, const Request& request, Duration length);

// What a node must save if the job, started there now, is to finish no later than elsewhere.
struct Bar {
  Duration length{};
  Duration least_saved{};

  [[nodiscard]] bool is_met_by(const Host& node, const Request& request) const {
    return saved_on(node, request, length) >= least_saved;
  }
};

// Scales the limit too, rounded up to a second. Leaves a request with no benchmark alone.
void set_pace(Request& request, double pace);

// From zero to the longest time limit, whatever the numbers are.
[[nodiscard]] Duration scaled(Duration duration, double factor);

}  // namespace sheaf::sched
