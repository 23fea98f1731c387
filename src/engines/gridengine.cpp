// Grid Engine, through qsub, qstat, qhost, qacct, qconf, qdel, qmod and qrsub.
#include <fmt/core.h>

#include <algorithm>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "base/size.h"
#include "base/text.h"
#include "engines/adapters.h"
#include "model/index_set.h"
#include "model/limits.h"

namespace sheaf::engines {
namespace {

using Xml = boost::property_tree::ptree;

// qacct reads its whole file each time, so the rest wait for the next poll.
constexpr std::size_t kMostPostMortems = 32;

bool has_any(std::string_view text, std::string_view letters) {
  return text.find_first_of(letters) != std::string_view::npos;
}

std::string name_of(const Xml& element) { return element.get("<xmlattr>.name", ""); }

// The text of the child that has this `name` attribute.
std::string value_named(const Xml& element, std::string_view name) {
  for (const auto& [tag, child] : element) {
    if (name_of(child) == name) return child.data();
  }
  return "";
}

// The rest of the line that begins with `key`.
std::string value_after(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(key)) return std::string(trim(line.substr(key.size())));
  }
  return "";
}

Job job_in(const Xml& element) {
  const std::string state = element.get("state", "");
  const std::string instance = element.get("queue_name", "");
  Job job{.id = element.get("JB_job_number", ""),
          .name = element.get("JB_name", ""),
          .owner = element.get("JB_owner", ""),
          .partition = element.get("hard_req_queue", ""),
          .cpus = count_in(element.get("slots", "1")),
          .limit = clock_time_in(value_named(element, "h_rt"))};
  if (has_any(state, "E")) {
    job.phase = Phase::broken;
    job.reason = "it is in the error state " + state;
  } else if (has_any(state, "qw")) {
    job.phase = has_any(state, "h") ? Phase::held : Phase::waiting;
    job.reason = fmt::format("{} ({})", has_any(state, "h") ? "held" : "queued", state);
    const auto tasks = IndexSet::parse(element.get("tasks", "1"));
    job.tasks = tasks ? tasks->size() : 1;
  } else {
    job.phase = has_any(state, "sST") ? Phase::suspended : Phase::running;
    job.partition = split(instance, '@').front();
    job.nodes = {std::string(split(instance, '@').back())};
    const auto start = parse_rfc3339(element.get("JAT_start_time", "") + "Z");
    if (start) job.start = *start;
  }
  return job;
}

// A host's slots may be in several queues, which are then taken to share them.
Node node_in(const Xml& host) {
  Node node{.name = name_of(host), .has = {.tmp_mib = kUncounted}};
  node.has.memory_mib = parse_bytes(value_named(host, "mem_total"), 1).value_or(0) / kMiB;
  bool is_open = false;
  for (const auto& [tag, queue] : host) {
    if (tag != "queue") continue;
    node.partitions.push_back(name_of(queue));
    node.has.cpus = std::max(node.has.cpus, count_in(value_named(queue, "slots")));
    node.used.cpus += count_in(value_named(queue, "slots_used"));
    const std::string state = value_named(queue, "state_string");
    is_open = is_open || !has_any(state, "dDuEcosC");
    node.fault = "its queue is in the state " + state;
  }
  if (is_open) node.fault.clear();
  return node;
}

class GridEngine final : public Engine {
 public:
  explicit GridEngine(Commands& commands) : commands_(commands) {}

  Result<std::string> submit(const Ticket& ticket) override {
    const Resources& each = ticket.each;
    const EngineTarget& target = ticket.target;
    Words words{"qsub", "-terse"};
    add(words, SHEAF_TRY(with_slots(target.options, ticket.request.nodes, each.cpus)));
    add(words, {"-N", ticket.tag, "-wd", "/", "-o", "/dev/null", "-j", "y", "-S", "/bin/sh", "-r",
                "n", "-m", "n"});
    const auto need = [&](std::string_view name, const auto& value) {
      add(words, {"-l", fmt::format("{}={}", name, value)});
    };
    if (ticket.request.time) need("h_rt", ticket.request.time->count());
    // For each slot. h_vmem would limit address space, of which programs use far more than memory.
    // In a reservation, asking for what that has not reserved leaves "no suitable queues".
    const bool is_free = ticket.reservation.empty();
    if (is_free && each.memory_mib > 0 && !ticket.request.all_memory) {
      need("mem_free", fmt::format("{}M", (each.memory_mib + each.cpus - 1) / each.cpus));
    }
    if (each.gpus > 0) need("gpu", each.gpus);
    if (is_free && !ticket.never.empty()) need("hostname", join(ticket.only, "|"));
    if (!is_free) add(words, {"-ar", ticket.reservation});
    if (!target.partition.empty()) add(words, {"-q", target.partition});
    if (!target.account.empty()) add(words, {"-A", target.account});

    const std::string said = SHEAF_TRY(ask_patiently(words, script_of(ticket)));
    const std::string_view id = split(trim(said), '\n').back();
    if (!parse_integer<std::uint32_t>(id)) return unreadable("qsub", said);
    return std::string(id);
  }

  Result<std::vector<Job>> poll() override {
    const Xml all = SHEAF_TRY(xml_from({"qstat", "-xml", "-r", "-u", "*"}, "job_info"));
    std::vector<Job> jobs;
    for (const auto& [part, list] : all) {
      for (const auto& [tag, element] : list) {
        if (tag == "job_list") jobs.push_back(job_in(element));
      }
    }
    for (Job& job : jobs) {
      if (job.phase != Phase::broken || !job.name.starts_with(kTagStart)) continue;
      const std::string why =
          value_after(commands_.ask({"qstat", "-j", job.id}).value_or(""), "error reason");
      if (!why.empty()) job.reason += ": " + std::string(trim(why.substr(why.find(':') + 1)));
    }
    return jobs;
  }

  std::vector<Job> aftermath(const std::vector<Handle>& handles) override {
    enum Failure : std::uint8_t { rescheduled = 25, over_time = 37, killed = 100 };
    std::vector<Job> jobs;
    for (const Handle& handle :
         std::span(handles).first(std::min(handles.size(), kMostPostMortems))) {
      const std::string said = commands_.ask({"qacct", "-j", handle.tag}).value_or("");
      const std::string failure = value_after(said, "failed");
      if (failure.empty()) continue;
      const int code = count_in(split(failure, ' ').front());
      const std::string status = "exit status " + value_after(said, "exit_status");
      jobs.push_back(
          {.id = value_after(said, "jobnumber"),
           .name = handle.tag,
           .owner = value_after(said, "owner"),
           .phase = Phase::ended,
           .ending = code == over_time     ? Ending::time_limit
                     : code == rescheduled ? Ending::evicted
                     : code == killed      ? Ending::removed
                                           : Ending::other,
           .reason = code == 0 ? status : fmt::format("failed {}, {}", failure, status)});
    }
    return jobs;
  }

  Result<Inventory> inventory() override {
    const Xml all = SHEAF_TRY(xml_from({"qhost", "-xml", "-q", "-F", "gpu"}, "qhost"));
    Inventory inventory;
    Words with_gpus;
    for (const auto& [tag, host] : all) {
      Node node = node_in(host);
      if (node.partitions.empty()) continue;
      const std::string free = value_named(host, "gpu");
      node.gpus = gpus_of(count_in(split(free, '.').front()));
      if (!free.empty()) with_gpus.push_back(node.name);
      for (const std::string& queue : node.partitions) {
        if (std::ranges::count(inventory.partitions, queue, &Partition::name) > 0) continue;
        inventory.partitions.push_back({queue});
      }
      inventory.nodes.push_back(std::move(node));
    }
    add_busy_gpus(inventory.nodes, with_gpus);
    return inventory;
  }

  Result<void> cancel(const Handle& job) override {
    return commands_.order({"qdel", "-u", "*", job.tag});
  }
  Result<void> suspend(const Handle& job) override {
    return commands_.order({"qmod", "-sj", job.tag});
  }
  Result<void> resume(const Handle& job) override {
    return commands_.order({"qmod", "-usj", job.tag});
  }

  Result<std::string> reserve(const Reservation& wanted) override {
    Words words{"qrsub",
                "-N",
                wanted.name,
                "-u",
                wanted.user,
                "-a",
                in_utc(wanted.start, "%Y%m%d%H%M.%S"),
                "-d",
                as_clock_time(wanted.length)};
    add(words, SHEAF_TRY(with_slots({}, wanted.nodes, wanted.cpus_per_node)));
    if (wanted.gpus_per_node > 0) add(words, {"-l", fmt::format("gpu={}", wanted.gpus_per_node)});
    if (!wanted.only.empty()) add(words, {"-l", "hostname=" + join(wanted.only, "|")});
    if (!wanted.partition.empty()) add(words, {"-q", wanted.partition});
    const std::string said = SHEAF_TRY(ask_patiently(words));
    const std::string rest = value_after(said, "Your advance reservation");
    const std::string_view id = split(rest, ' ').front();
    if (!parse_integer<std::uint32_t>(id)) return unreadable("qrsub", said);
    return std::string(id);
  }

  Result<void> release(const std::string& name) override {
    const std::string all = SHEAF_TRY(ask_patiently({"qrstat", "-xml", "-u", "*"}));
    if (!has(all, ">" + name + "<")) return {};
    return commands_.order({"qrdel", name});
  }

  [[nodiscard]] spool::Allocation allocation() const override {
    return {.nodes = {{"PE_HOSTFILE", spool::NodeList::Form::file}, {"HOSTNAME"}},
            .passed = {"JOB_ID=", "PE=", "PE_HOSTFILE=", "NSLOTS=", "NHOSTS=", "QUEUE=", "ARC=",
                       "SGE_ROOT=", "SGE_CELL=", "SGE_ARCH=", "SGE_QMASTER_PORT=",
                       "SGE_EXECD_PORT=", "SGE_JOB_SPOOL_DIR="},
            .launcher = {"qrsh", "-inherit", "-nostdin", "-noshell", "-V"}};
  }

 private:
  Result<std::string> ask_patiently(const Words& words, std::string_view input = {}) {
    return commands_.ask(
        words, input,
        {"commlib", "unable to contact", "unable to send", "failed receiving", "jobs are allowed"});
  }

  Result<Xml> xml_from(const Words& words, const char* root) {
    const std::string said = SHEAF_TRY(commands_.ask(words));
    try {
      std::istringstream stream(said);
      Xml document;
      read_xml(stream, document);
      return document.get_child(root);
    } catch (const boost::property_tree::ptree_error&) {
      return unreadable(words.front(), said);
    }
  }

  // qhost shows only what is left of a consumable.
  void add_busy_gpus(std::vector<Node>& nodes, const Words& hosts) {
    if (hosts.empty()) return;
    Words words{"qconf"};
    for (const std::string& host : hosts) add(words, {"-se", host});
    const std::string said = commands_.ask(words).value_or("");
    auto node = nodes.end();
    for (const std::string_view line : split(said, '\n')) {
      if (line.starts_with("hostname")) {
        node = std::ranges::find(nodes, value_after(line, "hostname"), &Node::name);
      }
      const std::size_t at = line.find("gpu=", 1);
      if (node == nodes.end() || at == std::string_view::npos ||
          !has_any(line.substr(at - 1, 1), " ,"))
        continue;
      std::string_view rest = line.substr(at + 4);
      const auto free = static_cast<int>(node->gpus.size());
      const double all = std::min<double>(take_decimal(rest).value_or(0), kMaxCount);
      node->used.gpus = std::max(static_cast<int>(all) - free, 0);
      node->gpus = gpus_of(free + node->used.gpus);
    }
  }

  // More than one slot takes a parallel environment: the one that the options name, or else one
  // whose rule gives each host this many, and that lets qrsh start keepers on the further hosts.
  Result<Words> with_slots(Words options, int nodes, int each) {
    std::string name;
    if (const auto at = std::ranges::find(options, "-pe"); options.end() - at >= 2) {
      name = at[1];
      options.erase(at, at + 2);
    }
    if (nodes * each == 1) return options;
    if (name.empty()) name = SHEAF_TRY(environment_for(nodes, each));
    add(options, {"-pe", name, std::to_string(nodes * each)});
    return options;
  }

  Result<std::string> environment_for(int nodes, int each) {
    Result<std::string> names = ask_patiently({"qconf", "-spl"});
    if (!names && names.error().code != ErrorCode::invalid) return names;
    const std::string list = names.value_or("");
    for (const std::string_view name : split(trim(list), '\n')) {
      if (name.empty()) continue;
      const std::string shown = SHEAF_TRY(ask_patiently({"qconf", "-sp", std::string(name)}));
      const std::string rule = value_after(shown, "allocation_rule");
      const bool is_tight = value_after(shown, "control_slaves") == "TRUE";
      if (rule == std::to_string(each) ? nodes == 1 || is_tight : nodes == 1 && rule == "$pe_slots")
        return std::string(name);
    }
    return invalid(fmt::format(
        "Grid Engine has no parallel environment that gives {} on {}", counted(each, "slot"),
        nodes == 1 ? "one host" : fmt::format("each of {} hosts and has control_slaves", nodes)));
  }

  Commands& commands_;
};

}  // namespace

std::unique_ptr<Engine> make_gridengine(Commands& commands) {
  return std::make_unique<GridEngine>(commands);
}

}  // namespace sheaf::engines
