// The indexes that large sites use must change no decision. Each workload is played with them and
// without, and every start and every verdict is compared.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <limits>

#include "base/enum.h"
#include "base/text.h"
#include "sim/player.h"
#include "sim/timekeeper.h"
#include "sim/workloads.h"

namespace sheaf::sim {
namespace {

constexpr std::size_t kNever = std::numeric_limits<std::size_t>::max();

// With more nodes than a shortlist, which differ in size and speed, and with wider jobs.
Campus large_campus(Dice& dice) {
  Campus campus = random_campus(dice, 400);
  std::vector<NodeRecord> nodes =
      Machine::described({"a=9x8:8000:2", "b=12x4:8000", "default=7x8:16000:2", "default=6x4:6000"})
          .value()
          .nodes();
  for (NodeRecord& node : nodes) {
    node.spec.share_gpus = dice.one_in(3);
    node.spec.speed = 100 + 20 * dice.below(3);
    node.spec.memory_mib -= dice.below(3);
  }
  campus.machine = Machine::of_nodes(nodes);
  if (dice.one_in(2)) {
    for (Pool& pool : campus.policy.pools) pool.reclaim = {};
  }
  for (Trace::Job& job : campus.trace.jobs)
    job.submit_time = kEpoch + (job.submit_time - kEpoch) / 8;
  for (auto& [user, terms] : campus.trace.kinds) {
    Request& request = terms.request;
    if (request.nodes > 1) request.ranks += request.nodes = 2 + dice.below(7);
    if (dice.one_in(8)) request.requirements = "TARGET.Memory >= 2 * MY.RequestMemory";
    if (dice.one_in(12)) request.rank = "TARGET.Memory";
  }
  return campus;
}

std::vector<std::string> story(const Campus& campus, unsigned seed, std::size_t many_nodes) {
  Dice dice(seed);
  Instant now = kEpoch;
  Player player(campus.trace, campus.machine, campus.policy, now);
  const core::SiteState& state = player.state();
  const_cast<core::SiteState&>(state).matchmaker.many_nodes = many_nodes;
  std::vector<std::string> lines;
  AttemptId last{};
  for (Timekeeper time; time.move_on({&player, 1}, now);) {
    player.play_ends();
    player.play_arrivals();
    if (dice.one_in(10)) {
      const NodeId node = campus.machine.nodes().at(dice.below(34)).id;
      player.apply(core::HealthChanged{node, {.fault = dice.one_in(3) ? "its disk is full" : ""}});
    }
    player.apply(core::Schedule{});
    for (auto at = state.attempts.upper_bound(last); at != state.attempts.end(); ++at)
      lines.push_back(
          fmt::format("{} starts on {}", raw(at->second.job), join(at->second.nodes, " ")));
    last = state.counters.attempt;
    for (const auto& [profile, shape] : state.backlog.shapes()) {
      const sched::Verdict& it = shape.verdict;
      lines.push_back(fmt::format("{} waits: {} {} {} {}", raw(shape.ready.begin()->first),
                                  name_of(it.reason), raw(it.node.value_or(NodeId{})),
                                  raw(it.behind.value_or(JobId{})),
                                  it.start.value_or(Instant{}).time_since_epoch().count()));
    }
  }
  return lines;
}

TEST(Crowds, ChangeNoStartAndNoVerdict) {
  const char* const more = std::getenv("SHEAF_SEEDS");
  for (unsigned seed = 1; seed <= (more != nullptr ? std::stoul(more) : 12); ++seed) {
    Dice dice(seed);
    const Campus campus = large_campus(dice);
    const std::vector<std::string> plain = story(campus, seed, kNever);
    const std::vector<std::string> indexed = story(campus, seed, 1);
    ASSERT_GT(plain.size(), 1000U);
    const auto [one, other] = std::ranges::mismatch(plain, indexed);
    ASSERT_EQ(one == plain.end() ? "" : *one, other == indexed.end() ? "" : *other)
        << "seed " << seed << ", line " << one - plain.begin();
  }
}

}  // namespace
}  // namespace sheaf::sim
