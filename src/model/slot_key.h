// slot_key.h: names a reservation, and the slot that a site keeps for one part of it.
#pragma once

#include <boost/describe.hpp>
#include <compare>
#include <cstdint>

#include "base/ids.h"

namespace sheaf {

enum class ReservationId : std::uint64_t {};

struct SlotKey {
  NodeId home{};  // The peer whose reservation it is, or 0 for this site.
  ReservationId reservation{};
  int part = 0;

  auto operator<=>(const SlotKey&) const = default;
};
BOOST_DESCRIBE_STRUCT(SlotKey, (), (home, reservation, part))

}  // namespace sheaf
