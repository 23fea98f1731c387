// sinfo.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/node_names.h"
#include "base/posix.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/shims/columns.h"
#include "cli/shims/partitions.h"
#include "cli/shims/slurm_words.h"
#include "formats/values.h"

namespace sheaf::cli::shims {
namespace {

using namespace slurm;
using Text = std::string;

// Nodes of one partition that look the same in the columns that are shown.
struct Group {
  const Partition* partition = nullptr;
  std::vector<NodeView> nodes;

  [[nodiscard]] NodeView first() const { return nodes.empty() ? NodeView{} : nodes.front(); }
};
using Row = const Group&;

constexpr auto kOptions = std::to_array<Option>({{"partition", 'p', "NAMES"},
                                                 {"nodes", 'n', "NODES"},
                                                 {"states", 't', "STATES"},
                                                 {"clusters", 'M', "NAMES"},
                                                 {"format", 'o', "FORMAT"},
                                                 {"Format", 'O', "FORMAT"},
                                                 {"noheader", 'h'},
                                                 {"long", 'l'},
                                                 {"Node", 'N'},
                                                 {"summarize", 's'},
                                                 {"all", 'a'},
                                                 {"exact", 'e'}});

// These add up a group's nodes, rather than tell them apart.
constexpr std::string_view kSums = "DNCFA";

// Allocated, idle, other and all.
Text tally(Row group, bool of_cpus) {
  int allocated = 0;
  int idle = 0;
  int all = 0;
  for (const NodeView& node : group.nodes) {
    const int has = of_cpus ? node.cpus : 1;
    const int used = std::min(node.allocated.cpus, has);
    allocated += used;
    idle += standing_of(node).is_usable ? has - used : 0;
    all += has;
  }
  return fmt::format("{}/{}/{}/{}", allocated, idle, all - allocated - idle, all);
}

Text busy_and_idle(Row group) {
  const Text all = tally(group, false);
  return all.substr(0, all.find('/', all.find('/') + 1));
}

Text limit(std::optional<Seconds> time, const char* otherwise) {
  return time ? short_clock(*time) : otherwise;
}

// clang-format off
const Fields<Group>& fields() {
  static const Fields<Group> kFields{
    {{'P', "partition", "PARTITION"}, [](Row it) { return it.partition->name + (it.partition->is_default ? "*" : ""); }},
    {{'R', "partitionname", "PARTITION"}, [](Row it) { return it.partition->name; }},
    {{'a', "available", "AVAIL"}, [](Row it) { return Text(it.partition->open ? "up" : "down"); }},
    {{'l', "time", "TIMELIMIT"}, [](Row it) { return limit(it.partition->max.time, "infinite"); }},
    {{'L', "defaulttime", "DEFAULTTIME"}, [](Row it) { return limit(it.partition->default_time, "n/a"); }},
    {{'s', "size", "JOB_SIZE"}, [](Row it) { return it.partition->max.nodes ? fmt::format("1-{}", *it.partition->max.nodes) : "1-infinite"; }},
    {{'r', "root", "ROOT"}, [](Row /*it*/) { return Text("no"); }},
    {{'h', "oversubscribe", "OVERSUBSCRIBE"}, [](Row /*it*/) { return Text("NO"); }},
    {{'g', "groups", "GROUPS"}, [](Row it) { return Text(it.partition->may_submit ? "all" : "others"); }},
    {{'D', "nodes", "NODES"}, [](Row it) { return std::to_string(it.nodes.size()); }},
    {{'N', "nodelist", "NODELIST"}, [](Row it) { return names_of(it.nodes); }},
    {{'C', "cpusstate", "CPUS(A/I/O/T)"}, [](Row it) { return tally(it, true); }},
    {{'F', "nodeaiot", "NODES(A/I/O/T)"}, [](Row it) { return tally(it, false); }},
    {{'A', "nodeai", "NODES(A/I)"}, busy_and_idle},
    {{'n', "nodehost", "HOSTNAMES"}, [](Row it) { return it.first().name; }},
    {{'t', "statecompact", "STATE"}, [](Row it) { return Text(it.nodes.empty() ? "n/a" : standing_of(it.first()).code); }},
    {{'T', "statelong", "STATE"}, [](Row it) { return Text(it.nodes.empty() ? "n/a" : standing_of(it.first()).name); }},
    {{'E', "reason", "REASON"}, [](Row it) { return it.first().message.value_or("none"); }},
    {{'c', "cpus", "CPUS"}, [](Row it) { return std::to_string(it.first().cpus); }},
    {{'z', "socketcorethread", "S:C:T"}, [](Row it) { return fmt::format("{}:1:1", it.first().cpus); }},
    {{'m', "memory", "MEMORY"}, [](Row it) { return std::to_string(it.first().memory_mib); }},
    {{'d', "disk", "TMP_DISK"}, [](Row it) { return std::to_string(it.first().tmp_mib); }},
    {{'O', "cpusload", "CPU_LOAD"}, [](Row it) { return fmt::format("{:.2f}", it.first().readings.load); }},
    {{'w', "weight", "WEIGHT"}, [](Row /*it*/) { return Text("1"); }},
    {{'G', "gres", "GRES"}, [](Row it) { return gres_of(it.first()); }},
    {{'f', "features", "AVAIL_FEATURES"}, [](Row it) { return features_of(it.first()); }},
  };
  return kFields;
}
// clang-format on

Result<Layout> layout_for(const ParsedWords& words, const std::vector<Partition>& partitions) {
  if (const auto names = words.last("Format")) return read_names(*names, fields().headings());
  std::size_t partition = 9;
  std::size_t node = 9;
  for (const Partition& each : partitions) {
    partition = std::max(partition, each.name.size() + 1);
    for (const NodeView& it : each.nodes) node = std::max(node, it.name.size() + 1);
  }
  const bool is_long = words.has("long");
  const std::string_view usual =
      words.has("summarize") ? "%{0}P %.5a %.10l %.16F %N"
      : !words.has("Node")   ? is_long ? "%{0}P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"
                                       : "%{0}P %.5a %.10l %.6D %.6t %N"
      : is_long              ? "%{1}N %.6D %.{0}P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
                             : "%{1}N %.6D %.{0}P %6t";
  return read_letters(
      words.last("format").value_or(fmt::format(fmt::runtime(usual), partition, node)),
      fields().headings());
}

std::vector<Group> groups_of(const Partition& partition, Layout layout, bool by_node) {
  if (partition.nodes.empty() && !by_node) return {{&partition}};
  std::erase_if(layout.columns, [](const Column& it) {
    return kSums.find(fields().headings()[it.field].letter) != std::string_view::npos;
  });
  std::vector<Group> groups;
  std::map<Cells, std::size_t> places;
  for (const NodeView& node : partition.nodes) {
    const Cells looks = by_node ? Cells{node.name} : fields().cells(layout, {&partition, {node}});
    const auto [place, is_new] = places.try_emplace(looks, groups.size());
    if (is_new) groups.push_back({&partition});
    groups[place->second].nodes.push_back(node);
  }
  if (!by_node)
    std::ranges::stable_sort(groups, {},
                             [](Row it) { return standing_of(it.nodes.front()).order; });
  return groups;
}

}  // namespace

Result<int> sinfo(const Use& use) {
  const ParsedWords words = SHEAF_TRY(parse_words(kOptions, use.words, Operands::anywhere));
  if (!words.operands.empty()) return invalid("Unrecognized option: " + words.operands.front());
  const Cells nodes =
      words.has("nodes") ? SHEAF_TRY(parse_node_list(words.last("nodes").value_or(""))) : Cells();
  Cells states = listed(words, "states");
  for (std::string& state : states) state = lower(state);
  if (is_among(states, "all")) states.clear();
  Client client;
  SHEAF_TRY(check_clusters(use, words, client));
  std::vector<Partition> partitions = SHEAF_TRY(partitions_of(client));
  const Layout layout = SHEAF_TRY(layout_for(words, partitions));
  if (!words.has("noheader")) {
    if (words.has("long")) fmt::print("{}\n", format_local(wall_clock(), "%a %b %d %T %Y"));
    print_titles(layout, fields().headings());
  }
  for (Partition& partition : partitions) {
    if (!is_among(listed(words, "partition"), partition.name)) continue;
    std::erase_if(partition.nodes, [&](const NodeView& it) {
      const NodeStanding standing = standing_of(it);
      return !is_among(nodes, it.name) ||
             !(is_among(states, standing.code) || is_among(states, standing.name));
    });
    for (Row group : groups_of(partition, layout, words.has("Node")))
      print_line(layout, fields().cells(layout, group));
  }
  return 0;
}

}  // namespace sheaf::cli::shims
