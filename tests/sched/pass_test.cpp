// Who starts, where, and who may go ahead of whom.
#include "sched/pass.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "sched/objection.h"

namespace sheaf::sched {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr NodeId kFirst{1};

Request cpus(int count, std::optional<Seconds> time = {}) {
  return {.cpus_per_rank = count, .time = time};
}

class Pass : public testing::Test {
 protected:
  Pass() {
    board.set_policy(std::make_shared<Policy>(Policy{.discipline = Discipline::easy}), {});
    add_node(kFirst);
  }

  void add_node(NodeId id) {
    hosts[id].id = id;
    hosts[id].spec = {
        .name = "n" + std::to_string(raw(id)),
        .cpus = 8,
        .memory_mib = 1000,
        .tmp_mib = 100,
        .gpus = {{"0", "NVIDIA A100 80GB PCIe"}, {"1", "Tesla T4"}, {"2", "Tesla T4"}},
        .access = {.accounts = true}};
    hosts[id].enrolment.domain = kSiteDomain;
    hosts[id].connected = true;
  }

  JobId queue(const Request& request, std::int64_t tasks = 1) {
    backlog.add(JobId{++last_job}, {request, "ann", 1000}, {tasks, now});
    return JobId{last_job};
  }

  // The jobs that start, in order.
  std::vector<std::uint64_t> pass() {
    std::vector<std::uint64_t> jobs;
    for (const Placement& placement : run_pass(board, last_attempt, now).placements) {
      jobs.push_back(raw(placement.job));
      placed[raw(placement.job)] = placement.attempt;
    }
    return jobs;
  }

  void end(std::uint64_t job) { board.release(placed.at(job)); }

  [[nodiscard]] const Hold& hold(std::uint64_t job) const {
    return hosts.at(node_of(job)).hold_of(placed.at(job));
  }

  [[nodiscard]] NodeId node_of(std::uint64_t job) const {
    return board.tenants().at(placed.at(job)).holds.front().first;
  }

  [[nodiscard]] Verdict verdict(std::uint64_t job) const {
    const Shape* shape = backlog.shape_of(JobId{job});
    return shape == nullptr ? Verdict{.reason = Reason::cancelled} : shape->verdict;
  }

  Board board;
  Hosts& hosts = board.hosts;
  Backlog& backlog = board.backlog;
  Instant now{1000h};
  std::uint64_t last_job = 0;
  AttemptId last_attempt{};
  std::map<std::uint64_t, AttemptId> placed;
};

TEST_F(Pass, ServesFirstWhoCameFirstWhateverTheirShapes) {
  for (const int count : {2, 1, 2}) queue(cpus(count));
  queue(cpus(1), 5);
  queue(cpus(1));
  EXPECT_THAT(pass(), ElementsAre(1, 2, 3, 4, 4, 4));
  EXPECT_EQ(last_attempt, AttemptId{6});
  EXPECT_EQ(verdict(5).reason, Reason::resources);
  end(1);
  EXPECT_THAT(pass(), ElementsAre(4, 4));
  end(2);
  EXPECT_THAT(pass(), ElementsAre(5));
  EXPECT_THAT(backlog.shapes(), IsEmpty());
}

TEST_F(Pass, BackfillsWhatEndsInTimeOrFitsBesideTheReservation) {
  queue(cpus(3, 1h));
  queue(cpus(7));
  queue(cpus(2, 61min));
  queue(cpus(2, 60min));
  queue(cpus(1), 2);
  EXPECT_THAT(pass(), ElementsAre(1, 4, 5));
  EXPECT_EQ(verdict(2).start, now + 1h);
  EXPECT_EQ(verdict(3).reason, Reason::priority);
  EXPECT_EQ(verdict(3).behind, JobId{2});
  EXPECT_THAT(pass(), IsEmpty());
  now += 1h;
  end(1);
  end(4);
  EXPECT_THAT(pass(), ElementsAre(2));
}

TEST_F(Pass, AWideJobIsNotStarvedByJobsWithNoLimit) {
  for (int job = 1; job <= 8; ++job) queue(cpus(1));
  ASSERT_EQ(pass().size(), 8U);
  queue({.exclusive = true});
  queue(cpus(1), 1000);
  for (std::uint64_t job = 1; job < 8; ++job) {
    end(job);
    EXPECT_THAT(pass(), IsEmpty());
  }
  end(8);
  EXPECT_THAT(pass(), ElementsAre(9));
}

TEST_F(Pass, ReservesTheNodeThatIsFreeSoonestAndLeavesTheOtherOpen) {
  add_node(NodeId{2});
  for (const Request& request : {cpus(6, 2h), cpus(6, 1h), cpus(8)}) queue(request);
  queue(cpus(2), 2);
  EXPECT_THAT(pass(), ElementsAre(1, 2, 4));
  EXPECT_EQ(verdict(3).node, NodeId{2});
  EXPECT_EQ(node_of(4), kFirst);
}

TEST_F(Pass, JobsForDifferentNodesEachGetAReservation) {
  add_node(NodeId{2});
  for (const char* node : {"n1", "n2"}) {
    queue({.cpus_per_rank = 6, .time = 1h, .on_nodes = {node}});
    queue({.cpus_per_rank = 8, .on_nodes = {node}});
  }
  queue(cpus(1));
  EXPECT_THAT(pass(), ElementsAre(1, 3));
  EXPECT_EQ(verdict(4).start, now + 1h);
  EXPECT_EQ(verdict(5).reason, Reason::priority);
}

TEST_F(Pass, HandsOutGpusByTypeAndNoneThatIsBusy) {
  hosts[kFirst].health.busy_gpus = {"1"};
  queue({.gpus = 2, .gpu_type = "t4"});
  queue({.gpus = 1, .gpu_type = "T4"});
  queue({.gpus = 1, .gpu_type = "a100_80gb"});
  queue({.gpus = 1});
  EXPECT_THAT(pass(), ElementsAre(2, 3));
  EXPECT_THAT(hold(2).gpu_ids, ElementsAre("2"));
  EXPECT_THAT(hold(3).gpu_ids, ElementsAre("0"));
  hosts[kFirst].health = {};
  end(2);
  EXPECT_THAT(pass(), ElementsAre(1));
}

TEST_F(Pass, AReservationKeepsOnlyTheGpusThatItCanUse) {
  hosts[kFirst].spec.gpus = {{"0", "T4"}, {"1", "T4"}, {"2", "A100"}};
  queue({.gpus = 1, .gpu_type = "t4", .time = 1h});
  queue({.gpus = 2, .gpu_type = "t4"});
  queue({.gpus = 1}, 2);
  ASSERT_THAT(pass(), ElementsAre(1, 3));
  EXPECT_THAT(hold(3).gpu_ids, ElementsAre("2"));
  end(1);
  EXPECT_THAT(pass(), ElementsAre(2));
}

TEST_F(Pass, SaysWhenNoNodeCanOrNoneIsUp) {
  queue(cpus(9));
  queue(cpus(1));
  hosts[kFirst].health.fault = "disk full";
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(verdict(1).reason, Reason::no_node);
  EXPECT_EQ(verdict(2).reason, Reason::node_down);
  hosts[kFirst].health = {};
  EXPECT_THAT(pass(), ElementsAre(2));

  const std::vector<std::pair<Request, const char*>> misfits{
      {{.ranks = 3, .cpus_per_rank = 3}, "asks for 9 CPUs, but node n1 has 8"},
      {{.memory_mib = 1024}, "asks for 1 GiB of memory, but node n1 has 1000 MiB"},
      {{.gpus = 1, .gpu_type = "h100"}, "asks for 1 GPU of type 'h100', but node n1 has none"},
      {{.tmp_mib = 101}, "asks for 101 MiB of scratch space, but node n1 has 100 MiB"},
      {{.on_nodes = {"n2"}}, "has a list of nodes that rules out node n1"},
      {{.not_on_nodes = {"n1"}}, "has a list of nodes that rules out node n1"},
      {{.nodes = 2, .ranks = 2}, "asks for 2 nodes, but no pool has more than 1 that would do"}};
  for (const auto& [request, message] : misfits) {
    EXPECT_EQ(objection({request}, hosts).value_or(Error{}).message, message);
  }
}

void expect_no_debt(const Host& host) {
  Resources sum;
  std::set<std::string> gpus;
  for (const auto& [attempt, hold] : host.holds()) {
    sum = sum + hold.resources;
    gpus.insert(hold.gpu_ids.begin(), hold.gpu_ids.end());
  }
  EXPECT_EQ(sum, host.allocated());
  EXPECT_TRUE(host.spec.capacity().covers(sum));
  EXPECT_EQ(std::ssize(gpus), sum.gpus);
}

TEST_F(Pass, NeverOverAllocatesNorBreaksAPromisedStart) {
  add_node(NodeId{2});
  constexpr unsigned kSeed = 1;
  SCOPED_TRACE(testing::Message() << "seed " << kSeed);
  std::mt19937 random(kSeed);
  const auto below = [&](unsigned end) { return static_cast<int>(random() % end); };

  std::map<std::uint64_t, Instant> ends;
  std::map<std::uint64_t, Instant> promises;
  int promises_kept = 0;
  for (int minute = 0; minute < 3000 && !HasFailure(); ++minute, now += 1min) {
    if (minute < 2000 && below(3) == 0) {
      queue({.cpus_per_rank = 1 + below(below(3) == 0 ? 8 : 2),
             .memory_mib = 1 + below(500),
             .gpus = below(2) * below(3),
             .gpu_type = below(2) == 0 ? "t4" : "",
             .time = 1min * (1 + below(20))});
    }
    std::erase_if(ends, [&](const auto& running) {
      const bool over = running.second <= now || below(40) == 0;
      if (over) end(running.first);
      return over;
    });
    for (const std::uint64_t job : pass()) {
      ends[job] = hold(job).until;
      promises_kept += static_cast<int>(promises.erase(job));
    }
    for (const auto& [request, shape] : backlog.shapes()) {
      const std::uint64_t job = raw(shape.ready.begin()->first);
      const auto start = shape.verdict.start;
      if (!start) continue;
      EXPECT_LE(*start, promises.try_emplace(job, *start).first->second) << "job " << job;
      promises[job] = *start;
    }
    for (const auto& [job, start] : promises) EXPECT_GT(start, now) << "job " << job;
    for (const auto& [id, host] : hosts) expect_no_debt(host);
  }
  EXPECT_EQ(placed.size(), last_job);
  EXPECT_GT(promises_kept, 50);
}

}  // namespace
}  // namespace sheaf::sched
