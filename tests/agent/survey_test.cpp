// What an agent says of its machine.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "agent/attributes.h"
#include "agent/gauges.h"
#include "agent/speed.h"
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

TEST(Speed, IsRememberedForOneProcessorUnlessTheOwnerDeclaresIt) {
  const std::string file = testing::TempDir() + "speed-" + random_token();
  const NodeSpec node{.attributes = {{"Arch", "x"}, {"CpuModel", "old"}}};
  ASSERT_TRUE(replace_file(file, "x old\n1234567\n"));
  EXPECT_EQ(speed_of(node, file), 1234567);
  EXPECT_EQ(speed_of({.attributes = {{"SPEED", "7"}}}, file), 7);

  const int measured = speed_of({.attributes = {{"Arch", "x"}, {"CpuModel", "new"}}}, file);
  EXPECT_TRUE(measured > 0 && measured != 1234567);
  EXPECT_EQ(read_file(file).value_or(""), "x new\n" + std::to_string(measured) + "\n");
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
