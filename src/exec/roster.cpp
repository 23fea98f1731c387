#include "exec/roster.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/json_codec.h"
#include "base/node_names.h"
#include "base/text.h"

SHEAF_JSON(sheaf::keeper::Layout);

namespace sheaf::keeper {
namespace {

constexpr std::string_view kLoopback = "127.0.0.1";

int shared_bits(const std::string& one, const std::string& other) {
  std::array<unsigned char, sizeof(in_addr)> first{};
  std::array<unsigned char, sizeof(in_addr)> second{};
  if (inet_pton(AF_INET, one.c_str(), first.data()) != 1 ||
      inet_pton(AF_INET, other.c_str(), second.data()) != 1) {
    return 0;
  }
  int bits = 0;
  for (std::size_t at = 0; at < first.size() && bits == 8 * static_cast<int>(at); ++at)
    bits += std::countl_zero(static_cast<unsigned char>(first.at(at) ^ second.at(at)));
  return bits;
}

std::string nearest_address(const std::vector<std::string>& own, const Roster& roster) {
  std::string best(kLoopback);  // If all are on one machine.
  int most = -1;
  for (const Contact& other : roster) {
    if (other.addresses == own) continue;
    for (const std::string& address : own) {
      for (const std::string& theirs : other.addresses) {
        // Many machines have the very same address on a bridge of their own.
        const int bits =
            address == theirs && other.addresses.size() > 1 ? 0 : shared_bits(address, theirs);
        if (bits > most) std::tie(best, most) = std::pair(address, bits);
      }
    }
  }
  return best;
}

}  // namespace

Result<Roster> settled(Roster roster) {
  constexpr int kMostRanks = 1 << 16;
  const auto is_sound = [&](const Contact& it) {
    return is_node_name(it.node) && it.ranks > 0 && it.ranks <= kMostRanks && it.part >= 0 &&
           it.part < std::ssize(roster) && std::ranges::all_of(it.addresses, is_numeric_address);
  };
  if (roster.empty() || !std::ranges::all_of(roster, is_sound) ||
      !std::ranges::is_sorted(roster, {}, &Contact::part)) {
    return invalid("the list of its nodes makes no sense");
  }
  const Roster given = roster;
  for (Contact& contact : roster) {
    if (contact.addresses.size() > 1)
      contact.addresses = {nearest_address(contact.addresses, given)};
  }
  return roster;
}

std::string address_of(const Contact& contact) {
  return contact.addresses.empty() ? std::string(kLoopback) : contact.addresses.front();
}

std::vector<int> Layout::places(bool all_parts) const {
  std::vector<int> found;
  for (int place = 0; place < std::ssize(roster); ++place) {
    if (all_parts || roster[place].part == own().part) found.push_back(place);
  }
  return found;
}

std::string Layout::alias(int place) const {
  const std::string& name = roster.at(place).node;
  const bool is_taken = std::ranges::find(roster, name, &Contact::node) != roster.begin() + place;
  const bool seems_local = place != self && (name == "localhost" || split(name, '.')[0] == host);
  return is_taken || seems_local ? fmt::format("sheaf-node{}", place) : name;
}

std::optional<int> Layout::place_of(std::string_view name) const {
  if (name == "localhost" || name == address_of(own())) return self;
  for (int place = 0; place < std::ssize(roster); ++place) {
    const bool may_be = roster[place].node == name || name.starts_with("sheaf-node");
    if (may_be && alias(place) == name) return place;
  }
  for (int place = 0; place < std::ssize(roster); ++place) {
    if (roster[place].node == name || address_of(roster[place]) == name) return place;
  }
  return name == host ? std::optional(self) : std::nullopt;
}

}  // namespace sheaf::keeper
