// PBS Professional and OpenPBS. Written from their manuals, and tested only on sample output.
#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <set>

#include "base/size.h"
#include "base/text.h"
#include "engines/adapters.h"
#include "formats/values.h"

namespace sheaf::engines {
namespace {

// A job, queue, server or vnode.
struct Record {
  std::string name;
  std::map<std::string, std::string, std::less<>> values;

  std::string operator[](std::string_view key) const {
    const auto found = values.find(key);
    return found == values.end() ? "" : found->second;
  }
};

// A heading, then indented lines of "key = value". With -w, qstat spells out a value's line breaks,
// so no user can forge a record. Its JSON is not always escaped properly.
std::vector<Record> records_in(std::string_view text, std::string_view heading) {
  std::vector<Record> records;
  for (const std::string_view line : words_in(text, "\n")) {
    if (line.starts_with(' ') || line.starts_with('\t')) {
      const auto [key, value] = cut(line, '=');
      if (!records.empty()) records.back().values.emplace(trim(key), trim(value));
    } else if (line.starts_with(heading)) {
      records.push_back({.name = std::string(trim(line.substr(heading.size())))});
    }
  }
  return records;
}

bool lists(std::string_view list, std::string_view word) {
  return std::ranges::count(words_in(list, ", "), word) > 0;
}

std::optional<Instant> instant_in(const std::string& text) {
  std::tm parts{};
  if (strptime(text.c_str(), "%a %b %d %H:%M:%S %Y", &parts) == nullptr) return std::nullopt;
  return Instant{Seconds{timegm(&parts)}};
}

Phase phase_of(const std::string& state, const std::string& comment) {
  if (is_one_of(state, "R E")) return Phase::running;  // One that fails to start goes from E to Q.
  if (is_one_of(state, "S U")) return Phase::suspended;
  if (is_one_of(state, "F X M")) return Phase::ended;
  if (state == "H" && has(comment, "too many failed attempts")) return Phase::broken;
  // The scheduler still tries one that "can never run", in case somebody adds a node.
  const bool is_barred = has(comment, " limit") || has(comment, "can never run");
  return is_barred || is_one_of(state, "H W") ? Phase::held : Phase::waiting;
}

Ending ending_of(const std::string& exit_status) {
  if (exit_status == "-29") return Ending::time_limit;
  if (is_one_of(exit_status, "-26 -27 -31")) return Ending::out_of_memory;
  // qdel sends SIGTERM, and a job that had not started has no status.
  if (exit_status.empty() || exit_status == "271") return Ending::removed;
  // A node's daemon was restarted, or could not be reached.
  return is_one_of(exit_status, "-4 -14 -20 -32") ? Ending::evicted : Ending::other;
}

bool has_begun(const Job& job) { return job.phase > Phase::held && job.phase != Phase::broken; }

Job job_of(const Record& record) {
  Job job{.id = record.name,
          .name = record["Job_Name"],
          .owner = std::string(cut(record["Job_Owner"], '@').first),
          .phase = phase_of(record["job_state"], lower(record["comment"])),
          .reason = record["comment"],
          .partition = record["queue"],
          .cpus = std::max(1, count_in(record["Resource_List.ncpus"])),
          .limit = clock_time_in(record["Resource_List.walltime"])};
  job.start = instant_in(record[has_begun(job) ? "stime" : "estimated.start_time"]);
  if (job.phase == Phase::running) job.reason.clear();
  if (job.phase == Phase::ended) job.ending = ending_of(record["Exit_status"]);
  const std::string chunks = has_begun(job) ? record["exec_host"] : "";  // "c1/0*4+c2/0*4"
  std::set<std::string_view> seen;
  for (const std::string_view chunk : words_in(chunks, "+")) {
    const std::string_view host = cut(chunk, '/').first;
    if (seen.insert(host).second) job.nodes.emplace_back(host);
  }
  return job;
}

Resources amounts_of(const Record& vnode, const std::string& which) {
  return {.cpus = count_in(vnode[which + ".ncpus"]),
          .memory_mib = parse_bytes(vnode[which + ".mem"], 1).value_or(0) / kMiB,
          .gpus = count_in(vnode[which + ".ngpus"])};
}

std::string fault_of(const Record& vnode) {
  const std::string state = vnode["state"];
  const auto is_bad = [](std::string_view word) {
    return is_one_of(lower(word), "down offline state-unknown stale maintenance unresolvable");
  };
  if (std::ranges::none_of(words_in(state, ", "), is_bad)) return {};
  return vnode["comment"].empty() ? state : state + ": " + vnode["comment"];
}

// Sites tie vnodes to a queue by their `queue`, or by a resource that is by custom called Qlist.
bool reaches(const Record& queue, const Record& vnode, const std::vector<Record>& queues,
             int hops = 4) {
  if (const std::string routes = queue["route_destinations"]; !routes.empty()) {
    return hops > 0 && std::ranges::any_of(queues, [&](const Record& next) {
             return lists(routes, next.name) && reaches(next, vnode, queues, hops - 1);
           });
  }
  if (!vnode["queue"].empty() || queue["hasnodes"] == "True") return vnode["queue"] == queue.name;
  const std::string wanted = queue["default_chunk.Qlist"];
  return wanted.empty() || lists(vnode["resources_available.Qlist"], wanted);
}

// One chunk for each node. Neighbours that are alike share a term.
std::string selection_of(const Ticket& ticket) {
  const Request& request = ticket.request;
  std::vector<std::pair<int, std::string>> chunks;
  for (int node = 0; node < request.nodes; ++node) {
    const int ranks = request.ranks_on(node);
    const int cpus =
        std::max({1, ranks * request.cpus_per_rank, request.exclusive ? ticket.each.cpus : 0});
    std::string chunk = fmt::format("ncpus={}:mpiprocs={}", cpus, ranks);
    if (ticket.each.memory_mib > 0) chunk += fmt::format(":mem={}mb", ticket.each.memory_mib);
    if (ticket.each.gpus > 0) chunk += fmt::format(":ngpus={}", ticket.each.gpus);
    if (!ticket.only.empty()) chunk += ":host=" + ticket.only[static_cast<std::size_t>(node)];
    if (chunks.empty() || chunks.back().second != chunk) chunks.emplace_back(0, chunk);
    ++chunks.back().first;
  }
  std::string terms;
  for (const auto& [count, chunk] : chunks) terms += fmt::format("+{}:{}", count, chunk);
  return "select=" + terms.erase(0, 1);
}

class Pbs final : public Engine {
 public:
  explicit Pbs(Commands& commands) : commands_(commands) {}

  // PBS does not count scratch space, so there is none to ask for.
  Result<std::string> submit(const Ticket& ticket) override {
    const Request& request = ticket.request;
    if (!ticket.gpu_model.empty()) return invalid("PBS cannot choose a GPU by its model");
    const bool is_choosy = !ticket.only.empty() || !ticket.never.empty();
    if (is_choosy && std::ssize(ticket.only) != request.nodes) {
      return invalid("PBS cannot choose among some of a queue's nodes",
                     "name exactly as many nodes as the job needs, or none");
    }
    Words words{"qsub"};
    add(words, ticket.target.options);
    // Without -f, qsub leaves a process behind that serves later calls.
    add(words, {"-f", "-N", ticket.tag, "-S", "/bin/sh", "-o", "/dev/null", "-e", "/dev/null"});
    add(words, {"-m", "n", "-r", "n"});
    if (!ticket.target.partition.empty()) add(words, {"-q", ticket.target.partition});
    if (!ticket.target.account.empty()) add(words, {"-A", ticket.target.account});
    add(words, {"-l", selection_of(ticket)});
    if (request.exclusive || request.nodes > 1) {
      add(words, {"-l", request.exclusive ? "place=scatter:exclhost" : "place=scatter"});
    }
    if (request.time) {
      add(words, {"-l", "walltime=" + as_clock_time(std::max(*request.time, Seconds{1}))});
    }
    const std::string said = SHEAF_TRY(ask(words, script_of(ticket)));
    const std::string_view id = trim(split(trim(said), '\n').back());  // After what hooks print.
    if (!parse_integer<std::uint64_t>(cut(id, '.').first)) return unreadable("qsub", said);
    return std::string(id);
  }

  Result<std::vector<Job>> poll() override {
    std::vector<Job> jobs;
    for (const Record& record : SHEAF_TRY(status({"qstat", "-f", "-w", "-t"}, "Job Id:"))) {
      if (record["job_state"].empty()) return unreadable("qstat", record.name);
      Job job = job_of(record);
      // An array stands for its subjobs until they begin: "Queued:7 Running:2 ..."
      if (has(job.id, "[]")) {
        job.tasks = count_in(cut(cut(record["array_state_count"], ':').second, ' ').first);
      } else if (has(job.id, "[") && (!has_begun(job) || job.phase == Phase::ended)) {
        continue;
      }
      if (job.tasks > 0) jobs.push_back(std::move(job));
    }
    std::ranges::stable_sort(jobs, {},
                             [](const Job& job) { return job.start.value_or(Instant::max()); });
    return jobs;
  }

  // Only by id, since the whole history may hold millions of jobs.
  std::vector<Job> aftermath(const std::vector<Handle>& handles) override {
    Words words{"qstat", "-x", "-f", "-w"};
    std::map<std::string, std::string> tags;
    for (const auto& [id, tag] : handles) {
      if (!id.empty() && tags.emplace(id, tag).second) words.push_back(id);
    }
    if (tags.empty()) return {};
    // It fails if it has forgotten one of them, but still prints the others.
    const Finished finished = commands_.run(words, {}).value_or(Finished{});
    std::vector<Job> jobs;
    for (const Record& record : records_in(finished.output, "Job Id:")) {
      if (tags[record.name] == record["Job_Name"]) jobs.push_back(job_of(record));
    }
    return jobs;
  }

  Result<Inventory> inventory() override {
    const auto servers = SHEAF_TRY(status({"qstat", "-B", "-f", "-w"}, "Server:"));
    const auto queues = SHEAF_TRY(status({"qstat", "-Q", "-f", "-w"}, "Queue:"));
    if (servers.empty()) return unreadable("qstat", "");
    Inventory all;
    for (const Record& queue : queues) {
      const Record& limiter = queue["resources_max.walltime"].empty() ? servers.front() : queue;
      all.partitions.push_back({.name = queue.name,
                                .is_default = queue.name == servers.front()["default_queue"],
                                .max_time = clock_time_in(limiter["resources_max.walltime"])});
    }
    std::map<std::string, Node> hosts;  // A host may be divided into vnodes, as by its sockets.
    for (const Record& vnode : SHEAF_TRY(status({"pbsnodes", "-a", "-v"}, ""))) {
      if (vnode["state"].empty()) continue;
      const std::string host = vnode["resources_available.host"];
      Node& node = hosts[host.empty() ? vnode.name : host];
      const Resources offered = amounts_of(vnode, "resources_available");
      const bool is_taken = has(vnode["state"], "-exclusive");
      node.has = node.has + offered;
      node.used = node.used + (is_taken ? offered : amounts_of(vnode, "resources_assigned"));
      if (node.fault.empty()) node.fault = fault_of(vnode);
      for (const Record& queue : queues) {
        if (offered.cpus == 0 || std::ranges::count(node.partitions, queue.name) > 0) continue;
        if (reaches(queue, vnode, queues)) node.partitions.push_back(queue.name);
      }
    }
    for (auto& [name, node] : hosts) {
      node.name = name;
      node.gpus = gpus_of(std::exchange(node.has.gpus, 0));
      node.has.tmp_mib = kUncounted;
      all.nodes.push_back(std::move(node));
    }
    return all;
  }

  Result<void> cancel(const Handle& job) override {
    Result<void> done = act({"qdel"}, job);
    if (done || done.error().code == ErrorCode::not_found) return {};
    const std::string& said = done.error().message;
    if (has(said, "Unknown Job Id") || has(said, "has finished")) return {};
    return done;
  }
  Result<void> suspend(const Handle& job) override { return act({"qsig", "-s", "suspend"}, job); }
  Result<void> resume(const Handle& job) override { return act({"qsig", "-s", "resume"}, job); }

  // These lead mpirun and pbsdsh to the node's daemon.
  [[nodiscard]] spool::Allocation allocation() const override {
    return {.nodes = {{"PBS_NODEFILE", spool::NodeList::Form::file}},
            .passed = {"PBS_NODEFILE=", "PBS_JOBID=", "PBS_JOBCOOKIE=", "PBS_MOMPORT=",
                       "PBS_NODENUM=", "PBS_TASKNUM=", "PBS_ENVIRONMENT="},
            .launcher = {"pbs_tmrsh"}};
  }

 private:
  Result<std::string> ask(const Words& words, std::string_view input = {}) {
    return commands_.ask(words, input,
                         {"cannot connect", "no free connections", "connection table full",
                          "shutting down", "end of file", "temporarily unavailable", "would exceed",
                          "maximum number of jobs", "queue is not enabled"});
  }

  // Only silence means that there is nothing to list.
  Result<std::vector<Record>> status(const Words& words, std::string_view heading) {
    const Finished finished = SHEAF_TRY(commands_.run(words, {}));
    std::vector<Record> records = records_in(finished.output, heading);
    const std::string& said = trim(finished.errors).empty() ? finished.output : finished.errors;
    if (finished.succeeded && (!records.empty() || trim(said).empty())) return records;
    return unanswered(words.front(), said);
  }

  Result<void> act(Words words, const Handle& job) {
    if (job.tag.empty()) return invalid("a job without a tag cannot be told from the others");
    const std::string said = SHEAF_TRY(ask({"qselect", "-N", job.tag}));
    if (trim(said).empty()) return fail(ErrorCode::not_found, "PBS has no job " + job.tag);
    for (const std::string_view id : words_in(said, " \n")) words.emplace_back(id);
    SHEAF_TRY(ask(words));
    return {};
  }

  Commands& commands_;
};

}  // namespace

std::unique_ptr<Engine> make_pbs(Commands& commands) { return std::make_unique<Pbs>(commands); }

}  // namespace sheaf::engines
