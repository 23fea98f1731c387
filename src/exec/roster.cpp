#include "exec/roster.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/hosts.h"
#include "base/json_codec.h"
#include "base/text.h"

SHEAF_JSON(sheaf::keeper::Layout);

namespace sheaf::keeper {
namespace {

using Texts = std::vector<std::string>;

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

std::string nearest_address(const Texts& own, const Roster& roster) {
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

std::string address_of(const Contact& contact) {
  return contact.addresses.empty() ? std::string(kLoopback) : contact.addresses.front();
}

// Addresses need no name server, but nodes that share one must still be told apart.
std::string address_or_alias(const Layout& layout, int place) {
  const Contact& contact = layout.roster.at(place);
  const bool is_shared =
      std::ranges::count(layout.roster, contact.addresses, &Contact::addresses) > 1;
  return place != layout.self && is_shared ? layout.alias(place) : address_of(contact);
}

void add_files(std::map<std::string, std::string>& files, const Layout& layout, bool all_parts) {
  const auto file = [&](std::string_view name) -> std::string& {
    return files[std::string(all_parts ? kSpanPrefix : "").append(name)];
  };
  file("charm") = "group main\n";
  for (const int place : layout.places(all_parts)) {
    const Contact& contact = layout.roster.at(place);
    const std::string address = address_or_alias(layout, place);
    const std::string name = layout.alias(place);
    for (int rank = 0; rank < contact.ranks; ++rank) file("nodes") += name + "\n";
    file("openmpi") +=
        fmt::format("{} slots={}\n", place == layout.self ? "localhost" : name, contact.ranks);
    file("mpich") += fmt::format("{}:{}\n", address, contact.ranks);
    file("pvm") += address + "\n";
    file("charm") += fmt::format("host {} ++cpus {}\n", address, contact.ranks);
  }
}

// Otherwise they would ask the batch system whose variables Sheaf imitates.
Texts own_launchers() {
  return {"OMPI_MCA_plm=rsh", "OMPI_MCA_ras=^slurm,gridengine,tm,lsf", "HYDRA_RMK=user"};
}

void add_binding(Texts& advice, const Layout& layout) {
  const int width = layout.cpus_per_rank;
  if (!std::ranges::all_of(layout.roster, &Contact::pinned)) {
    advice.emplace_back("OMPI_MCA_hwloc_base_binding_policy=none");
    if (width > 1) advice.emplace_back("OMPI_MCA_rmaps_base_oversubscribe=1");
    return;
  }
  advice.insert(advice.end(), {"OMPI_MCA_hwloc_base_use_hwthreads_as_cpus=1",
                               fmt::format("HYDRA_BINDING=hwthread:{}", width)});
  advice.push_back(width == 1
                       ? "OMPI_MCA_hwloc_base_binding_policy=hwthread:overload-allowed"
                       : fmt::format("OMPI_MCA_rmaps_base_mapping_policy=slot:PE={}", width));
  if (width == 1) advice.emplace_back("OMPI_MCA_rmaps_base_mapping_policy=slot");
}

void add_parts(Texts& rules, const Layout& layout) {
  const int parts = layout.roster.back().part + 1;
  if (parts == 1) return;
  rules.insert(rules.end(), {fmt::format("SHEAF_PART={}", layout.own().part + 1),
                             fmt::format("SHEAF_PARTS={}", parts)});
  for (int part = 0; part < parts; ++part) {
    Texts addresses;
    for (const Contact& contact : layout.roster) {
      if (contact.part == part && !contact.addresses.empty())
        addresses.push_back(address_of(contact));
    }
    rules.push_back(fmt::format("SHEAF_PART_{}_ADDRESSES={}", part + 1, join(addresses, ",")));
  }
}

std::string as_cpuset(const std::vector<int>& cores) {
  constexpr int kBits = 32;
  std::vector<std::uint32_t> words(static_cast<std::size_t>(std::ranges::max(cores) / kBits) + 1);
  for (const int core : cores) words.at(core / kBits) |= 1U << (core % kBits);
  Texts texts;
  std::for_each(words.rbegin(), words.rend(),
                [&](std::uint32_t word) { texts.push_back(fmt::format("{:#010x}", word)); });
  return join(texts, ",");
}

}  // namespace

Result<Roster> settled(Roster roster) {
  constexpr int kMostRanks = 1 << 16;
  const auto is_sound = [&](const Contact& it) {
    return is_host_name(it.node) && it.ranks > 0 && it.ranks <= kMostRanks && it.part >= 0 &&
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

std::map<std::string, std::string> host_files(const Layout& layout) {
  std::map<std::string, std::string> files;
  add_files(files, layout, false);
  if (layout.roster.back().part > 0) add_files(files, layout, true);
  return files;
}

Texts host_file_variables(const std::string& prefix) {
  return {"SHEAF_NODEFILE=" + prefix + "nodes",
          "SHEAF_NODEFILE_PVM=" + prefix + "pvm",
          "NODELIST=" + prefix + "charm",
          "OMPI_MCA_orte_default_hostfile=" + prefix + "openmpi",
          "PRTE_MCA_prte_default_hostfile=" + prefix + "openmpi",
          "HYDRA_HOST_FILE=" + prefix + "mpich"};
}

Guidance guidance_alone() {
  Guidance guidance{own_launchers(), {"OMPI_MCA_hwloc_base_binding_policy=none"}};
  guidance.rules.insert(guidance.rules.end(),
                        {"OMPI_MCA_orte_set_default_slots=1", "HYDRA_LAUNCHER=fork"});
  return guidance;
}

Guidance guidance_for(const Layout& layout, const std::string& kit) {
  Guidance guidance{own_launchers()};
  Texts& rules = guidance.rules;
  std::ranges::move(host_file_variables(kit + "/"), std::back_inserter(rules));
  for (const char* name : {"SHEAF_RSH", "HYDRA_LAUNCHER_EXEC", "PVM_RSH", "CONV_RSH"})
    rules.push_back(fmt::format("{}={}/bin/sheaf-rsh", name, kit));
  // Open MPI passes it on to its daemons, which must find one of these on their own nodes too.
  for (const char* name : {"OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent"})
    rules.push_back(fmt::format("{}={}/bin/sheaf-rsh : sheaf-rsh", name, kit));
  rules.insert(rules.end(),
               {"SHEAF_JOB_KIT=" + kit, "SHEAF_NODE=" + layout.own().node,
                "SHEAF_NODE_ADDRESS=" + address_of(layout.own()), "PVM_TMP=" + layout.tmp,
                "OMPI_MCA_plm_rsh_no_tree_spawn=1", "OMPI_MCA_plm_rsh_disable_qrsh=1",
                "OMPI_MCA_orte_keep_fqdn_hostnames=1", "OMPI_MCA_if_base_do_not_resolve=1",
                "HYDRA_LAUNCHER=rsh",
                // The stand-in carries the variables, but for those that are each node's own.
                "HYDRA_ENV=none"});
  if (layout.has_topology)
    rules.insert(rules.end(), {"HWLOC_XMLFILE=" + kit + "/topology", "HWLOC_THISSYSTEM=1"});
  add_binding(guidance.advice, layout);
  add_parts(rules, layout);
  // Open MPI names its shared memory after the machine.
  const auto first_here = std::ranges::find(layout.roster, layout.own().machine, &Contact::machine);
  if (first_here != layout.roster.begin() + layout.self)
    rules.push_back("OMPI_MCA_btl_vader_backing_directory=" + layout.tmp);
  return guidance;
}

std::string confined_topology(std::string xml, std::vector<int>& cores) {
  constexpr std::string_view kAllowed = "allowed_cpuset=\"";
  const std::size_t found = xml.find(kAllowed);
  if (found == std::string::npos || cores.empty()) return "";
  const std::size_t from = found + kAllowed.size();
  xml.replace(from, xml.find('"', from) - from, as_cpuset(cores));
  std::map<int, std::size_t> order;
  for (const int core : cores)
    order[core] = xml.find(fmt::format("type=\"PU\" os_index=\"{}\"", core));
  std::ranges::stable_sort(cores, {}, [&](int core) { return order[core]; });
  return xml;
}

}  // namespace sheaf::keeper
