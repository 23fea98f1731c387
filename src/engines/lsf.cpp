// IBM Spectrum LSF 10.1. Written from its manuals, and tested only on sample output.
#include <fmt/core.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <ctime>
#include <map>
#include <set>

#include "base/size.h"
#include "base/text.h"
#include "engines/adapters.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf::engines {
namespace {

using Minutes = std::chrono::minutes;
using Record = std::map<std::string, std::string>;  // The keys are in lower case.

constexpr const char* kJobFields =
    "jobid jobindex job_name user stat queue nreq_slot runtimelimit start_time "
    "estimated_start_time exec_host pend_reason exit_reason";

bool says(std::string_view text, std::initializer_list<std::string_view> phrases) {
  const std::string said = lower(text);
  return std::ranges::any_of(phrases, [&](auto it) { return has(said, it); });
}

bool says_none(std::string_view text) {
  return says(text, {"no job found", "no unfinished job found", "no matching job found"});
}

// JSON, because a job's name may hold any delimiter. Notices may come before it.
std::optional<std::vector<Record>> records_in(std::string text) {
  // One user's stray control character must not hide everybody's jobs.
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' '; }, ' ');
  boost::json::error_code error;
  boost::json::parse_options options;
  options.allow_invalid_utf8 = true;
  const auto tree = boost::json::parse(text.erase(0, text.find('{')), error, {}, options);
  const boost::json::value* const items = tree.find_pointer("/RECORDS", error);
  if (items == nullptr || !items->is_array()) return std::nullopt;
  std::vector<Record> records;
  for (const boost::json::value& item : items->get_array()) {
    if (!item.is_object()) return std::nullopt;
    Record& record = records.emplace_back();
    for (const auto& field : item.get_object()) {
      if (const auto* value = field.value().if_string()) record[lower(field.key())] = *value;
    }
  }
  return records;
}

// "90.0", "90.0/c1" or "90.0 min", or "01:30:00" where the cluster has set LSB_HMS_TIME_FORMAT.
std::optional<Seconds> limit_in(std::string_view text) {
  if (says(text, {":"})) return clock_time_in(cut(text, '/').first);
  const double seconds =
      std::min(take_decimal(text).value_or(0) * 60, static_cast<double>(kMaxTime.count()));
  return seconds > 0 ? std::optional(Seconds{static_cast<std::int64_t>(seconds)}) : std::nullopt;
}

// "Dec 28 19:56" has no year, so it is the last such time up to `latest`.
std::optional<Instant> instant_in(const std::string& text, Instant latest) {
  std::tm parts{};
  const std::string dated = in_utc(latest, "%Y ") + text;
  if (strptime(dated.c_str(), "%Y %b %d %H:%M", &parts) == nullptr) return std::nullopt;
  if (std::tm copy = parts; Instant{Seconds{timegm(&copy)}} > latest) --parts.tm_year;
  return Instant{Seconds{timegm(&parts)}};
}

Phase phase_of(const std::string& state, const std::string& reason) {
  if (is_one_of(state, "RUN UNKWN")) return Phase::running;  // A silent host may yet come back.
  if (is_one_of(state, "USUSP SSUSP")) return Phase::suspended;
  if (is_one_of(state, "DONE EXIT ZOMBI")) return Phase::ended;
  if (says(reason, {"never satisfied"})) return Phase::broken;
  // A host's "job slot limit" only means that it is full.
  const bool is_barred =
      says(reason, {"dependency condition", "specified start time", "user has reached",
                    "array has reached", "limit defined on"});
  return is_barred || state == "PSUSP" ? Phase::held : Phase::waiting;
}

Ending ending_of(const std::string& state, const std::string& reason) {
  if (says(reason, {"term_runlimit"})) return Ending::time_limit;
  if (says(reason, {"term_memlimit", "term_swap"})) return Ending::out_of_memory;
  if (says(reason, {"term_owner", "term_admin", "term_force_"})) return Ending::removed;
  const bool is_evicted = says(reason, {"term_preempt", "term_window", "term_load", "term_zombie",
                                        "term_remove_hung_job", "term_rc_reclaim"});
  return is_evicted || state == "ZOMBI" ? Ending::evicted : Ending::other;
}

Job job_of(Record& record, Instant now) {
  Job job{.id = record["jobid"],
          .name = record["job_name"],
          .owner = record["user"],
          .phase = phase_of(record["stat"], record["pend_reason"]),
          .partition = record["queue"],
          .cpus = std::max(1, count_in(record["nreq_slot"])),
          .limit = limit_in(record["runtimelimit"])};
  if (count_in(record["jobindex"]) > 0) job.id += "[" + record["jobindex"] + "]";
  if (job.phase <= Phase::held || job.phase == Phase::broken) {
    job.reason = trim(record["pend_reason"]);
    job.start = instant_in(record["estimated_start_time"], now + std::chrono::days{300});
    return job;
  }
  job.start = instant_in(record["start_time"], now + std::chrono::days{1});
  if (job.phase == Phase::ended) job.reason = record["exit_reason"];
  job.ending = ending_of(record["stat"], job.reason);
  std::set<std::string_view> seen{"-"};
  for (const std::string_view slots : words_in(record["exec_host"], ":")) {  // "4*c1:c2:c2"
    const std::string_view host = split(slots, '*').back();
    if (seen.insert(host).second) job.nodes.emplace_back(host);
  }
  return job;
}

std::int64_t mib_in(std::string_view text) { return parse_bytes(text, kMiB).value_or(0) / kMiB; }

// `load` is from bhosts, and `facts` from lshosts.
Node node_of(Record& load, Record& facts) {
  const std::string& status = load["status"];
  Node node{.name = load["host_name"],
            .has = {.cpus = count_in(count_in(load["max"]) > 0 ? load["max"] : facts["ncpus"]),
                    .memory_mib = mib_in(facts["maxmem"]),
                    .tmp_mib = mib_in(facts["maxtmp"]) > 0 ? mib_in(facts["maxtmp"]) : kUncounted},
            .used = {.cpus = count_in(load["njobs"]), .gpus = count_in(load["ngpus_alloc"])}};
  if (const auto free = parse_bytes(load["available_mem"], kMiB)) {
    node.used.memory_mib = std::max<std::int64_t>(0, node.has.memory_mib - *free / kMiB);
  }
  if (is_one_of(status, "closed closed_Full closed_Excl closed_Cu_excl closed_Busy")) {
    node.used.cpus = node.has.cpus;
  } else if (status != "ok") {
    node.fault = status;
  }
  for (const auto word : words_in(facts["resources"], "() ")) node.features.emplace_back(word);
  return node;
}

// Under "HOST_NAME gpu_id gpu_model ...", only a host's first card has its name.
std::map<std::string, std::vector<Gpu>> gpus_in(std::string_view table) {
  std::map<std::string, std::vector<Gpu>> gpus;
  std::string host;
  for (const std::string_view line : words_in(table, "\n")) {
    const auto words = words_in(line, " ");
    const std::size_t id = line.starts_with(' ') ? 0 : 1;
    if (id == 1) host = words.front();
    if (words.size() < id + 2 || !parse_integer<int>(words[id])) continue;
    gpus[host].push_back({std::string(words[id]), std::string(words[id + 1])});
  }
  return gpus;
}

// `list` is like "all ~c1" or "racks/+2 c9", and `groups` has a line of members for each group.
std::set<std::string_view> hosts_in(std::string_view list, std::string_view groups,
                                    const std::vector<Node>& nodes) {
  std::set<std::string_view> hosts;
  for (const std::string_view word : words_in(list, " ")) {
    const std::string_view name = cut(cut(split(word, '~').back(), '/').first, '+').first;
    std::vector<std::string_view> members{name};
    for (const std::string_view line : split(groups, '\n')) {
      if (cut(line, ' ').first == name) members = words_in(cut(line, ' ').second, " ");
    }
    if (!members.empty() && is_one_of(members.front(), "all others")) {
      for (const Node& node : nodes) members.emplace_back(node.name);
    }
    for (const std::string_view member : members) {
      hosts.insert(member);
      if (word.starts_with('~')) hosts.erase(member);
    }
  }
  return hosts;
}

// From `bqueues -l`, which puts a limit's value below its label.
void add_queues(Inventory& all, std::string_view text, std::string_view groups) {
  bool are_defaults = false;
  std::string_view above;
  for (const std::string_view line : words_in(text, "\n")) {
    const auto [label, value] = cut(trim(line), ':');
    if (line.starts_with("QUEUE:")) all.partitions.push_back({.name = std::string(trim(value))});
    if (all.partitions.empty()) continue;
    Partition& queue = all.partitions.back();
    if (says(line, {"this is the default queue"})) queue.is_default = true;
    if (label == "QUEUE" || label.ends_with(" LIMITS")) are_defaults = label.starts_with("DEFAULT");
    if (std::exchange(above, trim(line)).ends_with("RUNLIMIT") && !are_defaults) {
      // The last, because a CPULIMIT may come before it: "20.0 min of c1  90.0 min of c1"
      const std::string_view before = line.substr(0, line.rfind(" min"));
      queue.max_time = limit_in(split(before, ' ').back());
    }
    if (!line.starts_with("HOSTS:")) continue;
    const std::set<std::string_view> hosts = hosts_in(value, groups, all.nodes);
    for (Node& node : all.nodes) {
      if (hosts.contains(node.name)) node.partitions.push_back(queue.name);
    }
  }
}

// Left to a cluster's settings, a bare amount could be in any unit and for a task, host or job.
Words resources_of(const Ticket& ticket) {
  const Request& request = ticket.request;
  const Resources& each = ticket.each;
  // LSF fills each host before the next, so uneven ranks would take too few hosts.
  const int slots = std::max({1, each.cpus, request.cpus_per_node()});
  std::string needs = request.nodes == 1 ? "span[hosts=1]" : fmt::format("span[ptile={}]", slots);
  Words usage;
  if (each.memory_mib > 0) usage.push_back(fmt::format("mem={}MB/host", each.memory_mib));
  if (each.tmp_mib > 0) usage.push_back(fmt::format("tmp={}MB/host", each.tmp_mib));
  if (!usage.empty()) needs += " rusage[" + join(usage, ":") + "]";
  Words words{"-n", std::to_string(std::int64_t{slots} * request.nodes), "-R", needs};
  // Some clusters hold the sum over a job's hosts to this limit.
  if (each.memory_mib > 0) add(words, {"-M", fmt::format("{}MB", each.memory_mib * request.nodes)});
  if (each.gpus > 0) {
    add(words, {"-gpu", fmt::format("num={}/host:j_exclusive=yes", each.gpus)});
    if (!ticket.gpu_model.empty()) words.back() += ":gmodel=" + ticket.gpu_model;
  }
  if (request.time) {
    const Minutes time = std::max(std::chrono::ceil<Minutes>(*request.time), Minutes{1});
    add(words, {"-W", std::to_string(time.count())});
  }
  if (request.exclusive) words.emplace_back("-x");
  if (!ticket.only.empty()) add(words, {"-m", join(ticket.only, " ")});
  return words;
}

class Lsf final : public Engine {
 public:
  explicit Lsf(Commands& commands) : commands_(commands) {}

  Result<std::string> submit(const Ticket& ticket) override {
    if (ticket.only.empty() && !ticket.never.empty()) return invalid("no node of LSF's will do");
    Words words{"bsub"};
    add(words, ticket.target.options);
    // A job with an output file sends no mail.
    add(words, {"-J", ticket.tag, "-o", "/dev/null", "-e", "/dev/null", "-rn"});
    if (!ticket.target.partition.empty()) add(words, {"-q", ticket.target.partition});
    if (!ticket.target.account.empty()) add(words, {"-P", ticket.target.account});
    add(words, resources_of(ticket));
    const std::string said = SHEAF_TRY(ask(words, script_of(ticket)));
    for (const std::string_view line : split(said, '\n')) {  // A cluster's filter may print more.
      const auto [id, rest] = cut(cut(line, '<').second, '>');
      if (rest.starts_with(" is submitted") && count_in(id) > 0) return std::string(id);
    }
    return unreadable("bsub", said);
  }

  Result<std::vector<Job>> poll() override { return jobs({}); }

  // By name, so that it also finds one whose id never reached us.
  std::vector<Job> aftermath(const std::vector<Handle>& handles) override {
    if (handles.empty()) return {};
    std::set<std::string_view> tags;
    for (const Handle& handle : handles) tags.insert(handle.tag);
    std::vector<Job> found =
        jobs({"-a", "-J", fmt::format("{}*", kTagStart)}).value_or(std::vector<Job>{});
    std::erase_if(found, [&](const Job& job) { return !tags.contains(job.name); });
    return found;
  }

  Result<Inventory> inventory() override {
    const std::string fields = "host_name status max njobs ngpus_alloc";
    auto loads = status({"bhosts", "-X", "-json", "-o", fields + " available_mem"});
    // Only recent fix packs know that field.
    if (!loads && says(loads.error().message, {"available_mem", "field"})) {
      loads = status({"bhosts", "-X", "-json", "-o", fields});
    }
    if (!loads) return fail(loads.error());
    std::map<std::string, Record> facts;
    const Words lshosts{"lshosts", "-json", "-o", "HOST_NAME ncpus maxmem maxtmp RESOURCES"};
    for (Record& host : SHEAF_TRY(status(lshosts))) facts[host["host_name"]] = host;
    auto gpus = gpus_in(SHEAF_TRY(if_any({"lshosts", "-gpu", "-w"})));
    Inventory all;
    for (Record& load : *loads) {
      const std::string& name = load["host_name"];
      if (name.empty() || name == "lost_and_found") continue;
      all.nodes.emplace_back(node_of(load, facts[name])).gpus = gpus[name];
    }
    const std::string groups = SHEAF_TRY(if_any({"bmgroup", "-r", "-w"}));
    add_queues(all, SHEAF_TRY(ask({"bqueues", "-l"})), groups);
    return all;
  }

  Result<void> cancel(const Handle& job) override {
    Result<void> done = act("bkill", job);
    const std::string said = done ? "" : done.error().message;
    return says_none(said) || says(said, {"already finished", "is not found"}) ? Result<void>{}
                                                                               : done;
  }
  Result<void> suspend(const Handle& job) override { return act("bstop", job); }
  Result<void> resume(const Handle& job) override { return act("bresume", job); }

  // These lead mpirun and blaunch to the job's hosts, and to LSF's daemons there.
  [[nodiscard]] spool::Allocation allocation() const override {
    return {.nodes = {{"LSB_MCPU_HOSTS", spool::NodeList::Form::pairs}},
            .passed = {"LSB_JOBID=", "LSB_BATCH_JID=", "LSB_MCPU_HOSTS=", "LSB_HOSTS=", "LSB_DJOB_",
                       "LSB_AFFINITY_HOSTFILE=", "LSB_MAX_NUM_PROCESSORS=", "LSF_ENVDIR=",
                       "LSF_BINDIR=", "LSF_LIBDIR=", "LSF_SERVERDIR="},
            .launcher = {"blaunch"}};
  }

 private:
  Result<std::string> ask(const Words& words, std::string_view input = {}) {
    return commands_.ask(words, input,
                         {"is down", "not responding", "cannot connect", "please wait", "try later",
                          "timed out", "timeout", "threshold reached", "queue has been closed"});
  }

  // For a command that may fail when there is nothing to list.
  Result<std::string> if_any(const Words& words) {
    Result<std::string> said = ask(words);
    return said || said.error().code != ErrorCode::invalid ? said : std::string();
  }

  // A list is empty only if LSF says so, which it may do with any exit status.
  Result<std::vector<Record>> status(const Words& words) {
    const Finished finished = SHEAF_TRY(commands_.run(words, {}));
    auto records = records_in(finished.output);
    std::string said = finished.errors;
    if (!records && !says(finished.output, {"{"})) said += finished.output;
    if (records && records->size() == 1 && records->front().contains("error")) {
      said += std::exchange(*records, {}).front()["error"];
    }
    const bool is_empty = !records || records->empty();
    if (is_empty && says_none(said)) return std::vector<Record>{};
    if (records && finished.succeeded && (!is_empty || trim(said).empty()))
      return *std::move(records);
    if (trim(said).empty()) return unreadable(words.front(), finished.output);
    return unanswered(words.front(), said);
  }

  // LSF lists waiting jobs in the order in which it considers them.
  Result<std::vector<Job>> jobs(const Words& filter) {
    Words words{"bjobs", "-u", "all", "-X", "-json", "-o", kJobFields};
    add(words, filter);
    std::vector<Job> all;
    for (Record& record : SHEAF_TRY(status(words))) {
      if (record["stat"].empty()) return unreadable("bjobs", record["error"]);
      all.push_back(job_of(record, commands_.now()));
    }
    return all;
  }

  // The id 0 means every job that has the name.
  Result<void> act(const std::string& command, const Handle& job) {
    if (job.tag.empty()) return invalid("a job without a tag cannot be told from the others");
    SHEAF_TRY(ask({command, "-u", "all", "-J", job.tag, "0"}));
    return {};
  }

  Commands& commands_;
};

}  // namespace

std::unique_ptr<Engine> make_lsf(Commands& commands) { return std::make_unique<Lsf>(commands); }

}  // namespace sheaf::engines
