// Sensors, on a folder that stands in for the system's files.
#include "agent/sensors.h"

#include <gtest/gtest.h>
#include <utmpx.h>

#include <filesystem>
#include <fstream>

#include "agent/keyboard.h"
#include "agent/probes.h"
#include "classad/expr.h"

namespace sheaf::agent {
namespace {

using namespace std::chrono_literals;

class Sensing : public testing::Test {
 protected:
  ~Sensing() override { std::filesystem::remove_all(root); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  [[nodiscard]] std::string read(const char* name) const {
    Senses senses;
    Sensors(root).read(senses, {});
    const Result<classad::Value>& value = senses.at(name);
    return value ? classad::Expr(*value).text() : "unreadable";
  }

  std::filesystem::path root =
      std::filesystem::temp_directory_path() / ("sheaf-test-" + random_token());
};

TEST_F(Sensing, MemoryIsShortOnlyWhenTheMachineHasLittleLeft) {
  EXPECT_EQ(read(kMemoryShort), "unreadable");
  write("proc/meminfo", "MemTotal: 1000000 kB\nMemAvailable: 150000 kB\n");
  EXPECT_EQ(read(kMemoryShort) + read(kMemoryPressure), "falseunreadable");
  write("proc/pressure/memory", "some avg10=42.50 avg60=0.00\n");
  EXPECT_EQ(read(kMemoryShort) + read(kMemoryPressure), "true42.5");
  write("proc/meminfo", "MemTotal: 1000000 kB\nMemAvailable: 512000 kB\n");
  EXPECT_EQ(read(kMemoryShort) + read(kMemoryAvailable), "false500");
}

TEST_F(Sensing, OnlyTheMachinesOwnBatteryCounts) {
  for (const std::string supply : {"mouse", "BAT0"}) {
    EXPECT_EQ(read(kOnBattery), "false");
    write("sys/class/power_supply/" + supply + "/type", "Battery\n");
    write("sys/class/power_supply/" + supply + "/status", "Discharging\n");
    write("sys/class/power_supply/" + supply + "/scope",
          supply == "mouse" ? "Device\n" : "System\n");
  }
  EXPECT_EQ(read(kOnBattery), "true");
}

TEST_F(Sensing, UsersAreCountedByLogindOrElseByUtmp) {
  EXPECT_EQ(read(kLoggedInUsers), "unreadable");
  const utmpx entry{.ut_type = USER_PROCESS, .ut_user = {'a'}};
  const std::string record(reinterpret_cast<const char*>(&entry), sizeof entry);
  write("run/utmp", record + record + std::string(sizeof entry, '\0'));
  EXPECT_EQ(read(kLoggedInUsers), "1");
  write("run/systemd/sessions/c1", "UID=120\nCLASS=greeter\n");
  EXPECT_EQ(read(kLoggedInUsers), "0");
  write("run/systemd/sessions/2", "UID=1000\nCLASS=user\nSTATE=active\n");
  write("run/systemd/sessions/3", "UID=1001\nCLASS=user\nSTATE=online\n");
  EXPECT_EQ(read(kLoggedInUsers), "2");
}

TEST(Load, WhatIsNiceAndItsShareOfTheKernelIsNotTheOwners) {
  LoadMeter meter(0);
  EXPECT_EQ(meter.read("cpu  0 0 0 0", 0s), 0);
  EXPECT_NEAR(meter.read("cpu  0 20000 20000 0", 100s).value(), 0, 0.01);
  EXPECT_NEAR(meter.read("cpu  8000 44000 28000 0", 200s).value(), 1, 0.01);
  EXPECT_FALSE(meter.read("", 300s));
}

TEST(Seat, LogindsHintIsTimedOnTheMonotonicClock) {
  EXPECT_EQ(seat_idle("IdleHint=yes\nIdleSinceHintMonotonic=40000000\n", 100s), 60s);
  EXPECT_EQ(seat_idle("IdleHint=no\nIdleSinceHintMonotonic=40000000\n", 100s), 0s);
  EXPECT_FALSE(seat_idle("", 100s));
}

TEST(Probe, ItsOutputIsAValueAndNeverAnExpression) {
  for (const auto& [output, value] :
       {std::pair("3\n", "3"), {"-1.5", "-1.5"}, {" True\r\n", "true"}, {"1 || x", "\"1 || x\""}})
    EXPECT_EQ(classad::Expr(value_in(output)).text(), value);
}

}  // namespace
}  // namespace sheaf::agent
