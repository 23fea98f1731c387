// What the one-machine clusters of tests/e2e cannot show: GPUs, broken nodes and accounting.
#include <gmock/gmock.h>

#include "base/enum.h"
#include "engines/adapters.h"
#include "engines/scripted.h"
#include "engines/tes_client.h"

namespace sheaf::engines {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsSupersetOf;

const Ticket kWithGpus{.tag = "sheaf-7",
                       .command = R"(exec '/a $b/"keeper"')",
                       .request = {.cpus_per_rank = 4, .gpus = 2, .tmp_mib = 900, .time = 26h},
                       .each = {.cpus = 4, .gpus = 2, .tmp_mib = 900},
                       .gpu_model = "a100"};

TEST(SlurmAdapter, AsksForGpusAndScratchSpace) {
  Scripted commands;
  commands.prints({"sbatch"}, "41;cluster\n");
  EXPECT_EQ(make_slurm(commands)->submit(kWithGpus).value(), "41");
  EXPECT_THAT(commands.calls.back().words,
              IsSupersetOf({"--gres=gpu:a100:2", "--tmp=900M", "--time=26:00:00", "--no-requeue"}));
}

TEST(SlurmAdapter, ReadsGpusFeaturesAndFaults) {
  Scripted commands;
  commands.prints({"sinfo"},
                  "g1|main*|2-00:00:00|mixed|8/24/0/32|9000|100|50|gpu:a100:2(S:0-1),gpu:t4:1|"
                  "gpu:a100:1(IDX:0),gpu:t4:0(IDX:N/A)|avx2,ib|none\n"
                  "g1|long|infinite|mixed|8/24/0/32|9000|100|50|(null)|(null)|(null)|none\n"
                  "c1|main*|2-00:00:00|drained|0/0/4/4|900|0|0|(null)|gpu:0|(null)|new disk\n");
  const Inventory inventory = make_slurm(commands)->inventory().value();
  ASSERT_EQ(inventory.nodes.size(), 2U);
  const Node& node = inventory.nodes[0];
  EXPECT_THAT(node.gpus, ElementsAre(Field(&Gpu::model, "a100"), Field(&Gpu::model, "a100"),
                                     Field(&Gpu::model, "t4")));
  EXPECT_TRUE((node.used == Resources{8, 100, 1}));
  EXPECT_THAT(node.features, ElementsAre("avx2", "ib"));
  EXPECT_THAT(node.partitions, ElementsAre("main", "long"));
  EXPECT_EQ(inventory.nodes[1].fault, "drained: new disk");
  EXPECT_THAT(inventory.partitions, ElementsAre(Field(&Partition::max_time, 48h),
                                                Field(&Partition::max_time, std::nullopt)));
}

TEST(SlurmAdapter, TakesOnlyEndsFromItsAccounts) {
  Scripted commands;
  commands.prints({"sacct"},
                  "1|ada|CANCELLED by 0|sheaf-1\n2|ada|RUNNING|sheaf-2\n3|ada|NODE_FAIL|sheaf-3\n");
  EXPECT_THAT(
      make_slurm(commands)->aftermath({{"1", "sheaf-1"}}),
      ElementsAre(Field(&Job::ending, Ending::removed), Field(&Job::ending, Ending::evicted)));
}

TEST(HtcondorAdapter, AsksForGpusAndKeepsItsCommandAsText) {
  Scripted commands;
  commands.prints({"condor_submit"}, "41.0 - 41.0\n");
  EXPECT_EQ(make_htcondor(commands)->submit(kWithGpus).value(), "41.0");
  const std::string& description = commands.calls.back().input;
  EXPECT_THAT(description, HasSubstr("request_disk = 900MB\nrequest_gpus = 2\n"));
  EXPECT_THAT(description, HasSubstr(R"(= "-c 'exec ''/a $(DOLLAR)b/""keeper""'''")"));
}

TEST(HtcondorAdapter, CountsAPartitionableSlotWithItsParts) {
  Scripted commands;
  commands.prints({"condor_status"}, R"([
    {"Name": "slot1@g1", "State": "Unclaimed", "Cpus": 6, "Memory": 700, "GPUs": 1},
    {"Name": "slot1_1@g1", "State": "Claimed", "Cpus": 2, "Memory": 300, "GPUs": 1},
    {"Name": "slot2@g1", "State": "Owner", "Cpus": 1, "Memory": 100}])");
  const std::vector<Node> nodes = make_htcondor(commands)->inventory().value().nodes;
  ASSERT_EQ(nodes.size(), 2U);
  EXPECT_TRUE((nodes[0].has == Resources{8, 1000}));
  EXPECT_TRUE((nodes[0].used == Resources{2, 300, 1}));
  EXPECT_EQ(nodes[0].gpus.size(), 2U);
  EXPECT_THAT(nodes[1].fault, HasSubstr("Owner"));
}

TEST(GridEngineAdapter, AsksForGpusInTheEnvironmentThatItIsGiven) {
  Scripted commands;
  commands.prints({"qsub"}, "41\n");
  Ticket ticket = kWithGpus;
  ticket.target.options = {"-pe", "threads"};
  EXPECT_EQ(make_gridengine(commands)->submit(ticket).value(), "41");
  EXPECT_THAT(join(commands.calls.back().words, " "), HasSubstr(" -pe threads 4 "));
  EXPECT_THAT(commands.calls.back().words, Contains("gpu=2"));
}

TEST(GridEngineAdapter, BoundsAnAbsurdCountOfGpus) {
  Scripted commands;
  commands.prints({"qhost"},
                  R"(<qhost><host name="c1"><v name="gpu">0</v><queue name="q"/></host></qhost>)");
  commands.prints({"qconf"}, "hostname c1\ncomplex_values gpu=90000000000\n");
  EXPECT_EQ(make_gridengine(commands)->inventory().value().nodes.at(0).used.gpus, 1'000'000);
}

std::vector<EngineKind> every_kind_but(std::optional<EngineKind> exception) {
  std::vector<EngineKind> kinds;
  for (std::uint8_t number = 0; !name_of(EngineKind{number}).empty(); ++number) {
    if (EngineKind{number} != exception) kinds.push_back(EngineKind{number});
  }
  return kinds;
}

TEST(EveryAdapter, TakesNonsenseForAFaultAndNeverForAnEmptyQueue) {
  for (const EngineKind kind : every_kind_but({})) {
    Scripted commands;
    commands.prints({}, "<html>Login required\n");
    EXPECT_EQ(code_of(make_engine(kind, commands)->poll()), ErrorCode::unreachable)
        << name_of(kind);
  }
}

TEST(TesClient, AServiceThatIsNotAtItsAddressRefusesATask) {
  Scripted commands;
  commands.prints({}, "no such page\n404");
  EXPECT_EQ(code_of(TesClient(commands, {}).create({})), ErrorCode::invalid);
}

// TES's submits from a file in the spool.
TEST(EveryAdapter, TakesASilentFailureForNoRefusal) {
  for (const EngineKind kind : every_kind_but(EngineKind::tes)) {
    Scripted commands;
    commands.fails({}, "");
    const auto engine = make_engine(kind, commands);
    EXPECT_FALSE(engine->poll()) << name_of(kind);
    EXPECT_EQ(code_of(engine->submit({.each = {1}})), ErrorCode::unreachable) << name_of(kind);
  }
}

}  // namespace
}  // namespace sheaf::engines
