// allocation.h: a project's CPU time, and the slices of it that its home gives to peers.
//
// Within a period the counters of a slice only rise, so a message may be lost or repeated. A peer
// may spend `granted - returned`, and its home counts all of that as gone until it hears otherwise.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/time.h"

namespace sheaf {

enum class Term : std::uint8_t { week, month, quarter, year };
BOOST_DESCRIBE_ENUM(Term, week, month, quarter, year)

struct Project {
  std::string name;
  std::vector<std::string> members;  // As a group's, and peers' users as "ben@site" or "*@site".
  Duration cpu_time{};
  Term period = Term::month;
  Duration slice{};
  bool operator==(const Project&) const = default;
};
BOOST_DESCRIBE_STRUCT(Project, (), (name, members, cpu_time, period, slice))

// No amount of CPU time is taken to be more, so that their sums cannot overflow.
inline constexpr Duration kMostCpuTime = std::chrono::hours{1'000'000'000};

struct Slice {
  Duration granted{};
  Duration returned{};
  Duration spent{};
  Duration pledged{};  // To attempts under way, up to their time limits.
  Duration needed{};   // The least that would let one more start. 0 if none waits for that.

  [[nodiscard]] Duration limit() const { return granted - returned; }
  bool operator==(const Slice&) const = default;
};
BOOST_DESCRIBE_STRUCT(Slice, (), (granted, returned, spent, pledged, needed))

struct Period {
  Instant epoch{};  // When the counters began from zero.
  Instant from{};
  Instant until{};
  bool operator==(const Period&) const = default;
};
BOOST_DESCRIBE_STRUCT(Period, (), (epoch, from, until))

// What a project's home tells one peer.
struct Bulletin {
  std::string project;
  std::vector<std::string> members;  // Among that peer's users. "*" for all.
  Period period;
  Duration cpu_time{};
  Duration spent_elsewhere{};
  Duration pledged_elsewhere{};
  Slice slice;
  bool is_scarce = false;  // The peer is to give back what it is not about to use.
  bool operator==(const Bulletin&) const = default;
};
BOOST_DESCRIBE_STRUCT(Bulletin, (),
                      (project, members, period, cpu_time, spent_elsewhere, pledged_elsewhere,
                       slice, is_scarce))

struct PeerSlice : Slice {
  NodeId peer{};
};
BOOST_DESCRIBE_STRUCT(PeerSlice, (Slice), (peer))

struct AllocationRecord {
  std::string project;  // In lower case, and "name@site" for a peer's.
  NodeId home{};        // 0 for this site.
  Period period;
  Duration spent{};               // By this site's users, wherever their jobs ran.
  std::vector<PeerSlice> slices;  // At its home.
  Bulletin heard;                 // At a peer, as are the next two.
  Duration returned{};
  Duration late{};    // Of `spent`: since the period was over, so it belongs to the next.
  bool over = false;  // The store is to drop it.
};
BOOST_DESCRIBE_STRUCT(AllocationRecord, (),
                      (project, home, period, spent, slices, heard, returned, late, over))

struct SliceView {
  std::string site;
  double cpu_hours = 0;
  double spent_cpu_hours = 0;
};
BOOST_DESCRIBE_STRUCT(SliceView, (), (site, cpu_hours, spent_cpu_hours))

struct AllocationView {
  std::string project;  // As --account takes it.
  std::string home;
  bool is_member = false;  // The caller.
  bool is_current = true;  // False while its home cannot be reached.
  Instant from{};
  Instant until{};
  double cpu_hours = 0;
  double spent_cpu_hours = 0;
  double pledged_cpu_hours = 0;
  double balance_cpu_hours = 0;
  std::vector<SliceView> slices;
};
BOOST_DESCRIBE_STRUCT(AllocationView, (),
                      (project, home, is_member, is_current, from, until, cpu_hours,
                       spent_cpu_hours, pledged_cpu_hours, balance_cpu_hours, slices))

}  // namespace sheaf
