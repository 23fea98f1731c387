// The whole grid on a virtual clock, network and disk. docs/faults.md says what is played and
// checked.
//
// SHEAF_FIRST_SEED and SHEAF_SEEDS choose the seeds. With SHEAF_SEEDS=1 each step is printed.
#include <gmock/gmock.h>

#include <iostream>

#include "base/enum.h"
#include "base/process.h"
#include "base/text.h"
#include "faults/world/plot.h"

namespace sheaf::faults {
namespace {

constexpr std::uint64_t kUsualSeeds = 6000;

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  return parse_integer<std::uint64_t>(environment_variable(name)).value_or(otherwise);
}

TEST(Simulation, NoPromiseIsBroken) {
  const std::uint64_t first = setting("SHEAF_FIRST_SEED", 1);
  const std::uint64_t seeds = setting("SHEAF_SEEDS", kUsualSeeds);
  std::map<std::string, std::int64_t> seen;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    const Verdict verdict = play({.seed = seed, .is_told = seeds == 1});
    EXPECT_TRUE(verdict.breach.empty()) << "seed " << seed << ": " << verdict.breach;
    for (const auto& [kind, times] : verdict.seen) seen[kind] += times;
  }
  for (const auto& [kind, times] : seen) std::cout << kind << ": " << times << '\n';
  if (seeds < kUsualSeeds) return;
  for (const char* kind : {"completed", "failed", "cancelled", "sent", "returned", "failed commit"})
    EXPECT_GT(seen[kind], 0) << kind;
}

// It is under the sanitizers that this finds the most.
TEST(Simulation, NoLieOfANodeOrPeerBreaksASite) {
  const std::uint64_t first = setting("SHEAF_FIRST_SEED", 1);
  const std::uint64_t seeds = setting("SHEAF_SEEDS", kUsualSeeds / 20);
  std::int64_t lies = 0;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    Verdict verdict = play({.seed = seed, .is_told = seeds == 1, .has_liars = true});
    EXPECT_TRUE(verdict.breach.empty()) << "seed " << seed << ": " << verdict.breach;
    lies += verdict.seen["lie"];
  }
  std::cout << "lies: " << lies << '\n';
  EXPECT_GT(lies, 0);
}

TEST(Simulation, ASeedReplaysExactly) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    EXPECT_EQ(play({seed}).fingerprint, play({seed}).fingerprint);
    EXPECT_NE(play({seed}).fingerprint, play({seed + 1}).fingerprint);
  }
}

TEST(Simulation, EachPlantedBugIsFound) {
  const std::map<Bug, std::string> findings{
      {Bug::answers_before_commit, "was acknowledged and lost"},
      {Bug::launches_before_commit, "has started twice"},
      {Bug::releases_node_before_commit, "has started twice"},
      {Bug::hides_reboots, "has started twice"},
      {Bug::forgets_attempts, "without a run of its own"},
      {Bug::forgets_slots, "does not keep its part"},
      {Bug::forgets_visits, "has started twice"},
      {Bug::charges_twice, "twice"},
      {Bug::overstates_cpus, "more than it has CPUs for"},
      {Bug::drops_limits, "has passed the limit"}};
  for (const auto& [bug, finding] : findings) {
    std::uint64_t seed = 1;
    while (seed < kUsualSeeds && play({seed, bug}).breach.find(finding) == std::string::npos)
      ++seed;
    EXPECT_LT(seed, kUsualSeeds) << name_of(bug);
    std::cout << name_of(bug) << " is found by seed " << seed << '\n';
  }
}

}  // namespace
}  // namespace sheaf::faults
