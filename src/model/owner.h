// owner.h: a machine's owner's policy, and what `sheaf owner` shows. None of it leaves the machine.
#pragma once

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>
#include <optional>
#include <string>
#include <vector>

#include "model/lending.h"
#include "model/named_value.h"
#include "model/node.h"
#include "model/policy.h"
#include "model/state.h"

namespace sheaf {

enum class Preset : std::uint8_t { dedicated, desktop, lab };
BOOST_DESCRIBE_ENUM(Preset, dedicated, desktop, lab)

struct Calendar {
  Hours hours;
  std::vector<Spell> holidays;  // Lent from end to end. In order.
  Seconds notice{300};          // Jobs are told to go this long before the hours end.
  bool operator==(const Calendar&) const = default;
};
BOOST_DESCRIBE_STRUCT(Calendar, (), (hours, holidays, notice))

// Shell text whose output is the value of an attribute.
struct Probe {
  std::string name;
  std::string command;
  Seconds every{30};
  bool operator==(const Probe&) const = default;
};
BOOST_DESCRIBE_STRUCT(Probe, (), (name, command, every))

// With its preset spelled out.
struct OwnerPolicy {
  Preset preset = Preset::dedicated;
  bool is_lent = false;
  std::string start = "true";
  std::string suspend = "false";
  std::string resume = "true";
  std::string vacate = "false";
  std::string rank;
  Seconds patience{600};  // For which frozen jobs may stay.
  std::optional<int> cpus;
  std::optional<std::int64_t> memory_mib;
  std::optional<std::int64_t> disk_mib;
  Calendar calendar;
  std::vector<Probe> probes;
  std::vector<std::string> terminals{"/dev/tty[0-9]*", "/dev/pts/[0-9]*"};
  std::vector<std::string> input{"/dev/input/event*"};
  std::vector<std::string> accounts;  // That may work the switch, besides the agent's and root.
  std::string sleep;                  // Shell text.
  Seconds sleep_after{900};
  bool operator==(const OwnerPolicy&) const = default;
};
BOOST_DESCRIBE_STRUCT(OwnerPolicy, (),
                      (preset, is_lent, start, suspend, resume, vacate, rank, patience, cpus,
                       memory_mib, disk_mib, calendar, probes, terminals, input, accounts, sleep,
                       sleep_after))

// The manual switch. Users spell the first "auto".
enum class Presence : std::uint8_t { automatic, here, away };
BOOST_DESCRIBE_ENUM(Presence, automatic, here, away)

struct GuestView {
  std::string id;
  std::string user;
  State state = State::running;
  std::string why;  // It is allowed to run, or is frozen, or must go.
  int cpus = 0;
  double cpus_used = 0;
  std::int64_t memory_mib = 0;
  Duration run_time{};
  bool leaving = false;
};
BOOST_DESCRIBE_STRUCT(GuestView, (),
                      (id, user, state, why, cpus, cpus_used, memory_mib, run_time, leaving))

struct Gift {
  std::string user;
  std::int64_t attempts = 0;
  double cpu_hours = 0;               // Used, and not merely allocated.
  std::optional<Instant> first_time;  // At which one of those attempts ended.
  std::optional<Instant> latest_time;
};
BOOST_DESCRIBE_STRUCT(Gift, (), (user, attempts, cpu_hours, first_time, latest_time))

struct OwnerView {
  std::string node;
  Preset preset = Preset::dedicated;
  std::string setting;  // "here", "away" or "auto"
  bool open = true;
  std::string why;
  std::optional<Spell> hours;  // The present ones, or the next.
  int cpus = 0;
  std::int64_t memory_mib = 0;
  std::int64_t disk_mib = 0;
  std::vector<NamedValue> sensors;
  std::vector<GuestView> jobs;
  double cpu_hours = 0;
  std::vector<Gift> given;
  std::vector<std::string> calendar;  // Its hours, as they were written.
  bool yields = false;                // Jobs give way to whoever uses the machine.
  bool linked = false;                // To its site.
  Isolation isolation = Isolation::none;
  Network network = Network::none;
};
BOOST_DESCRIBE_STRUCT(OwnerView, (),
                      (node, preset, setting, open, why, hours, cpus, memory_mib, disk_mib, sensors,
                       jobs, cpu_hours, given, calendar, yields, linked, isolation, network))

}  // namespace sheaf
