#include "sched/pace.h"

#include <algorithm>
#include <cmath>

#include "model/limits.h"

namespace sheaf::sched {
namespace {

constexpr double kFurthestPace = 1e6;

}  // namespace

std::optional<double> score_in(const std::vector<Score>& scores, std::string_view name) {
  const auto found = std::ranges::find(scores, name, &Score::name);
  if (found == scores.end() || !is_score(found->score)) return std::nullopt;
  return found->score;
}

double pace_with(const std::vector<Score>& scores, const Benchmark& benchmark) {
  const double pace = benchmark.score / score_in(scores, benchmark.name).value_or(benchmark.score);
  return std::clamp(pace, 1 / kFurthestPace, kFurthestPace);
}

double pace_among(const Prospects& prospects, const Hosts& hosts, const Benchmark& benchmark) {
  double slowest = 0;
  for (const auto* candidates : {&prospects.candidates, &prospects.in_engines}) {
    for (const Candidate& candidate : *candidates) {
      slowest = std::max(slowest, pace_with(hosts.at(candidate.node).spec.benchmarks, benchmark));
    }
  }
  return slowest > 0 ? slowest : 1;
}

Duration saved_on(const Host& node, const Request& request, Duration length) {
  if (!request.benchmark) return {};
  return length -
         scaled(length, pace_with(node.spec.benchmarks, *request.benchmark) / request.pace());
}

void set_pace(Request& request, double pace) {
  if (!request.benchmark) return;
  request.benchmark->pace = pace;
  if (const auto asked = request.benchmark->time) {
    request.time = std::max(std::chrono::ceil<Seconds>(scaled(*asked, pace)), Seconds{1});
  }
}

Duration scaled(Duration duration, double factor) {
  const double exact = static_cast<double>(duration.count()) * factor;
  const auto longest = static_cast<double>(Duration(kMaxTime).count());
  return exact > 0 ? Duration{std::llround(std::min(exact, longest))} : Duration{};
}

}  // namespace sheaf::sched
