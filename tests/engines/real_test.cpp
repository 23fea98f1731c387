// Estimates and reservations, in a real engine. tests/e2e starts one, and runs these beside it.
#include <gmock/gmock.h>

#include "base/enum.h"
#include "base/process.h"
#include "engines/engine.h"

namespace sheaf::engines {
namespace {

using namespace std::chrono_literals;

bool estimates(EngineKind kind) { return kind == EngineKind::slurm; }

class Real : public testing::Test {
 protected:
  void SetUp() override {
    const std::string name = environment_variable("SHEAF_TEST_ENGINE");
    if (name.empty()) GTEST_SKIP() << "tests/e2e runs this, with an engine";
    const std::optional<EngineKind> known = named<EngineKind>(name);
    if (!known) FAIL() << "no kind of engine is called " << name;
    kind = *known;
    engine = make_engine(kind, commands);
  }

  RealCommands commands{own_environment(), 1min};
  EngineKind kind{};
  std::unique_ptr<Engine> engine;
};

TEST_F(Real, AnEstimateSubmitsNothing) {
  const Ticket ticket{.tag = "sheaf-estimate", .command = "true", .each = {.cpus = 1}};
  const Instant before = commands.now();
  const std::optional<Instant> start = engine->estimate(ticket).value();
  EXPECT_EQ(start.has_value(), estimates(kind));
  EXPECT_GE(start.value_or(before), before - 1s);
  EXPECT_LE(start.value_or(before), commands.now() + 1min);
  EXPECT_THAT(engine->poll().value(),
              testing::Not(testing::Contains(testing::Field(&Job::name, ticket.tag))));
}

TEST_F(Real, AReservationIsWholeOrRefused) {
  const Inventory inventory = engine->inventory().value();
  Reservation wanted{.name = "sheaf-first",
                     .user = "root",
                     .nodes = static_cast<int>(inventory.nodes.size()),
                     .cpus_per_node = inventory.nodes.at(0).has.cpus,
                     .start = commands.now() + 24h,
                     .length = 1h};
  const Result<std::string> first = engine->reserve(wanted);
  if (!traits_of(kind).reserves) {
    ASSERT_FALSE(first);
    EXPECT_EQ(first.error().code, ErrorCode::invalid);
    return;
  }
  ASSERT_TRUE(first) << first.error().message;
  wanted.name = "sheaf-second";
  EXPECT_FALSE(engine->reserve(wanted)) << "the first has every node";
  ASSERT_TRUE(engine->release("sheaf-first"));
  const Result<std::string> second = engine->reserve(wanted);
  ASSERT_TRUE(second) << second.error().message;
  EXPECT_TRUE(engine->release(wanted.name));
  EXPECT_TRUE(engine->release(wanted.name)) << "it may be asked twice";

  ++wanted.nodes;
  EXPECT_FALSE(engine->reserve(wanted));
}

}  // namespace
}  // namespace sheaf::engines
