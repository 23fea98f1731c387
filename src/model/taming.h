// taming.h: brings every number that a node, a peer or a spool reports within reason.
//
// The core adds and multiplies them, so a fault or a lie could otherwise overflow. They are clamped
// rather than refused, because an end that is passed over leaves its job running for ever.
#pragma once

#include <algorithm>
#include <boost/describe.hpp>
#include <boost/mp11/algorithm.hpp>
#include <variant>

#include "model/limits.h"
#include "model/peer_link.h"

namespace sheaf {

inline constexpr int kMostTold = 1 << 24;                              // CPUs, ranks and the like.
inline constexpr std::int64_t kMostBytesTold = std::int64_t{1} << 50;  // And other long counts.

template <class T>
void tame(T& value) {
  using boost::describe::mod_inherited;
  using boost::describe::mod_public;
  // Those who read these check them, and refuse what is wrong.
  using Checked = boost::mp11::mp_list<Terms, Program, Frame, Slice, Bulletin, std::string>;
  if constexpr (boost::mp11::mp_contains<Checked, T>::value) {
    return;
  } else if constexpr (std::is_same_v<T, int>) {
    value = std::clamp(value, 0, kMostTold);
  } else if constexpr (std::is_same_v<T, std::int64_t> || std::is_same_v<T, double>) {
    value = std::clamp<T>(value, 0, kMostBytesTold);
  } else if constexpr (std::is_same_v<T, Duration> || std::is_same_v<T, Seconds>) {
    value = std::clamp<T>(value, {}, kMaxTime);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) tame(*value);
  } else if constexpr (requires { value.emplace_back(); }) {
    for (auto& item : value) tame(item);
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    std::visit([](auto& alternative) { tame(alternative); }, value);
  } else if constexpr (boost::describe::has_describe_members<T>::value) {
    boost::mp11::mp_for_each<boost::describe::describe_members<T, mod_public | mod_inherited>>(
        [&](auto described) {
          auto& member = value.*described.pointer;
          using Member = std::remove_reference_t<decltype(member)>;
          constexpr std::string_view kName = decltype(described)::name;
          if constexpr (kName == "cpu_time") {
            member = std::clamp<Member>(member, {}, kMostCpuTime);
          } else if constexpr (kName == "utc_offset") {
            member = std::clamp<Member>(member, -std::chrono::days{1}, std::chrono::days{1});
          } else {
            tame(member);
            if constexpr (kName.ends_with("_mib")) member = std::min<Member>(member, kMaxMib);
          }
        });
  }
}

}  // namespace sheaf
