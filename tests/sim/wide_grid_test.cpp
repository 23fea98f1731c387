// A grid with more sites than any one of them talks to at once.
#include <gtest/gtest.h>

#include "sim/grid.h"
#include "sim/workloads.h"

namespace sheaf::sim {
namespace {

GridSite site_of(std::size_t number, const std::string& nodes, Trace trace = {}) {
  GridSite site{.name = "s" + std::to_string(number)};
  site.trace = std::move(trace);
  for (auto& kind : site.trace.kinds) kind.terms.name = "job";
  site.machine = Machine::described({nodes}).value();
  site.machine.set_speed(1);
  return site;
}

double messages_per_job(std::size_t count) {
  Dice dice(1);
  std::vector<GridSite> sites;
  sites.reserve(count);
  for (std::size_t site = 0; site < count; ++site)
    sites.push_back(site_of(site, "1x16", plain_trace(dice, 20, 16)));
  double messages = 0;
  std::ptrdiff_t abroad = 0;
  for (const Replay& replay : replay_grid(sites, {})) {
    EXPECT_EQ(replay.played.size(), 20U);
    messages += static_cast<double>(replay.messages);
    abroad += std::ranges::count(replay.played, true, &Played::abroad);
  }
  EXPECT_GT(abroad, count);
  return messages / static_cast<double>(20 * count);
}

TEST(WideGrid, MessagesForAJobDoNotFollowTheNumberOfSites) {
  EXPECT_LT(messages_per_job(60), 1.5 * messages_per_job(12));
}

// No summary tells of pools, so the job finds its site only by asking.
TEST(WideGrid, AJobThatOnlyOneSiteCanRunFindsItAtOnce) {
  for (const std::size_t able : {1, 14, 29}) {
    Trace trace;
    trace.add({.submit_time = kEpoch,
               .run_time = 1h,
               .user = "ann",
               .terms = {.request = {.time = 1h, .requirements = "TARGET.Pool == \"rare\""}}});
    std::vector<GridSite> sites;
    for (std::size_t site = 0; site < 30; ++site) {
      sites.push_back(site_of(site, "1x4", site == 0 ? trace : Trace{}));
      std::vector<NodeRecord> nodes = sites.back().machine.nodes();
      nodes.front().enrolment.pool = site == able ? "rare" : "plain";
      sites.back().machine = Machine::of_nodes(nodes);
      sites.back().machine.set_speed(1);
    }
    const Replay home = replay_grid(sites, {}).front();
    ASSERT_EQ(home.played.size(), 1U) << home.skipped.at(0).first;
    EXPECT_EQ(home.played.front().end_time, kEpoch + 1h);
  }
}

}  // namespace
}  // namespace sheaf::sim
