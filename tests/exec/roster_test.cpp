#include "exec/roster.h"

#include <gmock/gmock.h>

#include "exec/guidance.h"

namespace sheaf::keeper {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using Texts = std::vector<std::string>;

Texts chosen(const std::vector<Texts>& candidates) {
  Roster roster;
  for (const Texts& addresses : candidates) roster.push_back({.node = "n", .addresses = addresses});
  Texts addresses;
  const Roster after = settled(roster).value();
  for (const Contact& contact : after) addresses.push_back(contact.addresses.at(0));
  return addresses;
}

TEST(Roster, AMachineWithSeveralAddressesIsReachedAtTheOneNearestTheOthers) {
  const Texts head{"192.0.2.1", "172.17.0.1", "10.1.0.1", "127.0.0.1"};
  EXPECT_THAT(chosen({head, {"10.1.0.7"}}), ElementsAre("10.1.0.1", "10.1.0.7"));
  EXPECT_THAT(chosen({head, head}), ElementsAre("127.0.0.1", "127.0.0.1"));
  EXPECT_THAT(chosen({head, head, {"10.1.0.7"}}), ElementsAre("10.1.0.1", "10.1.0.1", "10.1.0.7"));
  EXPECT_THAT(chosen({head, {"172.17.0.1", "192.0.2.9", "127.0.0.1"}}),
              ElementsAre("192.0.2.1", "192.0.2.9"));
}

TEST(Roster, WhatCouldNotStandInAHostFileIsRefused) {
  EXPECT_FALSE(settled({}));
  EXPECT_FALSE(settled({{.node = "a slots=99\nb"}}));
  EXPECT_FALSE(settled({{.node = "a", .addresses = {"10.0.0.1; true"}}}));
  EXPECT_FALSE(settled({{.node = "a", .ranks = 1'000'000'000}}));
  EXPECT_FALSE(settled({{.node = "a", .part = 1}, {.node = "b"}}));
  EXPECT_TRUE(settled({{.node = "a", .addresses = {"fd00::1"}}, {.node = "b", .part = 1}}));
}

TEST(Roster, PartsHaveHostFilesOfTheirOwnAndNamesThatDoNotClash) {
  const Layout layout{.roster = {{"n1", 0, 2, {"10.0.0.1"}},
                                 {"vm", 0, 1, {"10.0.0.1"}},
                                 {"n1", 1, 1, {"10.9.0.1"}}},
                      .host = "vm"};
  const auto files = host_files(layout);
  EXPECT_EQ(files.at("openmpi"), "localhost slots=2\nsheaf-node1 slots=1\n");
  EXPECT_EQ(files.at("all-mpich"), "10.0.0.1:2\nsheaf-node1:1\n10.9.0.1:1\n");
  EXPECT_EQ(files.at("all-nodes"), "n1\nn1\nsheaf-node1\nsheaf-node2\n");
  for (const auto& [name, place] :
       {std::pair("n1", 0), {"vm", 1}, {"sheaf-node2", 2}, {"10.9.0.1", 2}})
    EXPECT_EQ(layout.place_of(name), place) << name;
  EXPECT_FALSE(layout.place_of("sheaf-node3"));
  EXPECT_THAT(guidance_for(layout, "/kit").rules,
              IsSupersetOf({"SHEAF_PART=1", "SHEAF_PARTS=2", "SHEAF_PART_2_ADDRESSES=10.9.0.1"}));
}

TEST(Roster, RanksAreBoundOnlyIfEveryNodeCanSayToWhat) {
  Layout layout{.roster = {{.node = "a", .pinned = true}, {.node = "b"}}, .cpus_per_rank = 2};
  EXPECT_THAT(guidance_for(layout, "").advice, Contains("OMPI_MCA_hwloc_base_binding_policy=none"));
  layout.roster[1].pinned = true;
  EXPECT_THAT(guidance_for(layout, "").advice, Contains("HYDRA_BINDING=hwthread:2"));
}

TEST(Roster, TheTopologyAllowsOnlyTheAttemptsCoresAndPutsSiblingsTogether) {
  std::string xml = R"(<object type="Machine" allowed_cpuset="0xffffffff,0xffffffff">)";
  for (const int core : {0, 32, 1, 33})
    xml += R"(<object type="PU" os_index=")" + std::to_string(core) + "\"/>";
  std::vector cores{0, 1, 32, 33};
  EXPECT_THAT(confined_topology(xml, cores),
              HasSubstr(R"(allowed_cpuset="0x00000003,0x00000003">)"));
  EXPECT_THAT(cores, ElementsAre(0, 32, 1, 33));
}

}  // namespace
}  // namespace sheaf::keeper
