#include "exec/guidance.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "exec/words.h"

namespace sheaf::keeper {
namespace {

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
Words own_launchers() {
  return {"OMPI_MCA_plm=rsh", "OMPI_MCA_ras=^slurm,gridengine,tm,lsf", "HYDRA_RMK=user"};
}

void add_binding(Words& advice, const Layout& layout) {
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

void add_parts(Words& rules, const Layout& layout) {
  const int parts = layout.roster.back().part + 1;
  if (parts == 1) return;
  rules.insert(rules.end(), {fmt::format("SHEAF_PART={}", layout.own().part + 1),
                             fmt::format("SHEAF_PARTS={}", parts)});
  for (int part = 0; part < parts; ++part) {
    Words addresses;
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
  Words texts;
  std::for_each(words.rbegin(), words.rend(),
                [&](std::uint32_t word) { texts.push_back(fmt::format("{:#010x}", word)); });
  return join(texts, ",");
}

}  // namespace

std::map<std::string, std::string> host_files(const Layout& layout) {
  std::map<std::string, std::string> files;
  add_files(files, layout, false);
  if (layout.roster.back().part > 0) add_files(files, layout, true);
  return files;
}

Words host_file_variables(const std::string& prefix) {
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
  Words& rules = guidance.rules;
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
