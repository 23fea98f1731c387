// Random users, cut links and crashes against three sites and a gateway. No node fails and nobody
// requeues, so each task must be launched once in the whole grid. Seeds are as in faults_test.cpp.
#include <random>

#include "core/model_grid.h"

namespace sheaf::core {
namespace {

constexpr int kSteps = 2500;

class GridWorld {
 public:
  // In a ring with a gateway, a job could come round to where it began.
  explicit GridWorld(unsigned seed)
      : random_(seed),
        grid_(seed % 2 == 0 ? std::vector<std::string>{"ab", "bc", "ac"}
                            : std::vector<std::string>{"ab", "ag", "bg", "cg"},
              "g"),
        names_(grid_.names()) {}

  void step() {
    const char site = any_site();
    const unsigned dice = below(200);
    if (below(12) == 0) grid_.pass_time(below(20) == 0 ? 20s : 300ms);
    if (dice < 3) return submit(site);
    if (dice < 6) return control();
    if (dice < 80) return grid_.write(site);
    if (dice < 170) return grid_.carry(site, any_site(), 1 + below(8));
    if (dice < 190) return grid_.work(site);
    if (dice < 197) return grid_.end_one(site, random_());
    if (dice == 199) return crash(site);
    const char other = any_site();
    if (grid_.site(site).state.grid.peers.contains(NodeId(other)))
      grid_.cut(site, other, below(2) == 0);
  }

  void drain() {
    grid_.settle();
    for (const auto& [home, job] : jobs_) grid_.apply(home, Control{kRoot, Action::release, {job}});
    for (int round = 0; round < 300 && !grid_.is_quiet() && !testing::Test::HasFailure(); ++round) {
      grid_.pass_time(10s);
      for (const char site : names_) {
        for (int cpu = 0; cpu < 4; ++cpu) grid_.end_one(site);
      }
      grid_.settle();
    }
    EXPECT_TRUE(grid_.is_quiet());
    for (const auto& [home, job] : jobs_) audit(home, job);
  }

  [[nodiscard]] const std::map<std::string, int>& seen() const { return grid_.seen; }

 private:
  unsigned below(std::size_t end) { return static_cast<unsigned>(random_() % end); }
  char any_site() { return names_[below(names_.size())]; }

  void submit(char home) {
    Terms terms{.name = "job",
                .request = {.cpus_per_rank = 1 << below(3), .portable = true},
                .requeue = below(2) == 0};
    terms.request.time = 1min * (1 + below(10));
    if (below(2) == 0) terms.array = IndexSet(1, 2 + below(8));
    if (below(6) == 0) terms.request.sites.preferred = {{any_site()}};
    if (below(6) == 0) terms.request.sites.never = {{"abc"[below(3)]}};
    const auto reply = grid_.apply(home, submitting(kAnn, std::move(terms)));
    if (reply) jobs_.emplace_back(home, reply->job);
  }

  void control() {
    if (jobs_.empty()) return;
    const auto [home, job] =
        jobs_[jobs_.size() - 1 - below(std::min<std::size_t>(jobs_.size(), 4))];
    constexpr std::array kActions{Action::update, Action::update, Action::hold, Action::release,
                                  Action::cancel};
    Control input{kAnn, kActions.at(below(kActions.size())), {job}};
    if (input.action == Action::update)
      input.options.amendment.sites = {{std::string{"abc"[below(3)]}}};
    if (input.action == Action::cancel) cancelled_.emplace(home, job);
    grid_.apply(home, input);
  }

  // What was not stored was not acknowledged, and its id may be given out again.
  void crash(char site) {
    grid_.crash(site);
    const auto is_lost = [&](const auto& it) {
      return it.first == site && it.second > grid_.site(site).state.counters.job;
    };
    std::erase_if(jobs_, is_lost);
    std::erase_if(cancelled_, is_lost);
  }

  void audit(char home, JobId id) {
    const Job job(grid_.site(home).stored(id));
    job.all_tasks().for_each([&](TaskIndex task) {
      SCOPED_TRACE(testing::Message()
                   << "task " << task << " of job " << raw(id) << " at " << home);
      const std::size_t launches = grid_.launches(home, id, task).size();
      if (job.state_of(task) == State::completed) {
        EXPECT_EQ(launches, 1U);
      } else {
        EXPECT_LE(launches, 1U);
        EXPECT_TRUE(job.state_of(task) == State::cancelled && cancelled_.contains({home, id}))
            << job.record.standing.message;
      }
    });
  }

  std::mt19937 random_;
  ModelGrid grid_;
  std::string names_;
  std::vector<std::pair<char, JobId>> jobs_;
  std::set<std::pair<char, JobId>> cancelled_;
};

TEST(GridFaults, NoTaskIsLostOrStartedTwice) {
  constexpr unsigned kUsualSeeds = 8;
  const unsigned first = setting("SHEAF_FIRST_SEED", 1);
  const unsigned seeds = setting("SHEAF_SEEDS", kUsualSeeds);
  std::map<std::string, int> seen;
  for (unsigned seed = first; seed < first + seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    GridWorld world(seed);
    for (int step = 0; step < kSteps && !HasFailure(); ++step) world.step();
    if (!HasFailure()) world.drain();
    for (const auto& [kind, times] : world.seen()) seen[kind] += times;
  }
  if (seeds < kUsualSeeds) return;
  for (const char* kind : {"sent", "pulled", "recall", "decline", "commit"})
    EXPECT_GT(seen[kind], 0) << kind;
}

}  // namespace
}  // namespace sheaf::core
