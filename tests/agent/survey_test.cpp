// What an agent says of its machine.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <map>

#include "agent/attributes.h"
#include "agent/benchmarks.h"
#include "agent/gauges.h"
#include "base/posix.h"

namespace sheaf::agent {
namespace {

using testing::ElementsAre;
using testing::IsSupersetOf;

std::vector<std::string> lines(const std::vector<NamedValue>& attributes) {
  std::vector<std::string> all;
  all.reserve(attributes.size());
  for (const NamedValue& it : attributes) all.push_back(it.name + " = " + it.value);
  return all;
}

TEST(Attributes, NameTheSystemAsHtcondorDoes) {
  EXPECT_THAT(lines(system_attributes("ID_LIKE=debian\nID=ubuntu\nVERSION_ID=\"22.04\"\n")),
              IsSupersetOf({R"(OpSys = "LINUX")", R"(OpSysAndVer = "Ubuntu22")",
                            "OpSysMajorVer = 22", "OpSysVer = 2204"}));
  EXPECT_THAT(lines(system_attributes("ID=\"rhel\"\nVERSION_ID=\"9.3\"")),
              IsSupersetOf({R"(OpSysName = "RedHat")", "OpSysVer = 903"}));
  EXPECT_THAT(lines(system_attributes("")), IsSupersetOf({R"(OpSysAndVer = "Linux")"}));
}

TEST(Attributes, DescribeTheProcessor) {
  const std::string cpuinfo =
      "cpu family\t: 6\nmodel\t\t: 45\nmodel name\t: Xeon \"E5\"\ncache size\t: 20480 KB\n"
      "flags\t\t: pni ssse3 cx16 sse4_1 sse4_2 popcnt avx lahf_lm\n";
  EXPECT_THAT(lines(processor_attributes(cpuinfo, "x86_64")),
              IsSupersetOf({R"(Arch = "X86_64")", R"(CpuModel = "Xeon \"E5\"")", "CpuFamily = 6",
                            "CpuModelNumber = 45", "CpuCacheSize = 20480",
                            R"(Microarch = "x86_64-v2")", "has_avx = true", "has_avx2 = false"}));
  EXPECT_THAT(lines(processor_attributes("Features\t: fp asimd\n", "aarch64")),
              ElementsAre(R"(Arch = "aarch64")"));
}

TEST(Scores, AreRememberedForOneProcessorUnlessTheOwnerDeclaresThem) {
  const std::string file = testing::TempDir() + "scores-" + random_token();
  const auto scored = [&](NodeSpec node) {
    add_scores(node, file);
    std::map<std::string, double> scores{{"speed", node.speed}};
    for (const auto& [name, score] : node.benchmarks) scores[name] = score;
    return scores;
  };
  NodeSpec node{.attributes = {{"Arch", "x"}, {"CpuModel", "old"}}};
  ASSERT_TRUE(replace_file(file, "x old\n1234567\n1\n2\n3.5\n"));
  using Scores = std::map<std::string, double>;
  EXPECT_EQ(scored(node),
            (Scores{{"speed", 1234567}, {"integer", 1}, {"float", 2}, {"stream", 3.5}}));
  node.attributes.push_back({"SPEED", "7"});
  node.benchmarks = {{"stream", 9}};
  EXPECT_EQ(scored(node), (Scores{{"speed", 7}, {"integer", 1}, {"float", 2}, {"stream", 9}}));

  const NodeSpec other{.attributes = {{"Arch", "x"}, {"CpuModel", "new"}}};
  const Scores measured = scored(other);
  EXPECT_TRUE(measured.at("speed") != 1234567 && measured.at("stream") > 0);
  EXPECT_TRUE(read_file(file).value_or("").starts_with("x new\n"));
  for (const auto& [name, score] : scored(other)) EXPECT_NEAR(score, measured.at(name), 1e-6);
  std::filesystem::remove(file);
}

TEST(Gauges, PassOverSmallChanges) {
  EXPECT_FALSE(differ_materially({0.5, 10000}, {0.52, 9900}));
  EXPECT_TRUE(differ_materially({0.5, 10000}, {0.6, 10000}));
  EXPECT_TRUE(differ_materially({0.5, 10000}, {0.5, 9000}));
  EXPECT_TRUE(differ_materially({}, {.utc_offset = Seconds{3600}}));
}

}  // namespace
}  // namespace sheaf::agent
