// Slurm, through sbatch, squeue, sinfo, sacct, scancel and scontrol.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/node_names.h"
#include "base/posix.h"
#include "base/text.h"
#include "engines/adapters.h"
#include "formats/values.h"
#include "model/index_set.h"

namespace sheaf::engines {
namespace {

std::optional<Instant> instant_in(std::string_view seconds) {
  const auto number = parse_integer<std::uint32_t>(seconds);
  return number ? std::optional(Instant(Seconds{*number})) : std::nullopt;
}

// "12_[3-40%4]" stands for many tasks.
std::int64_t tasks_in(std::string_view id) {
  const std::size_t from = id.find('[');
  if (from == std::string_view::npos) return 1;
  const auto tasks = IndexSet::parse(id.substr(from + 1, id.find_first_of("%]") - from - 1));
  return tasks ? tasks->size() : 1;
}

void set_state(Job& job, std::string_view state, std::string_view reason) {
  const auto is = [&](std::string_view words) { return is_one_of(state, words); };
  if (is("PENDING REQUEUED REQUEUE_FED REQUEUE_HOLD RESV_DEL_HOLD")) {
    const bool has_its_turn = reason == "Resources" || reason == "Priority" || reason == "None" ||
                              reason.starts_with("Nodes required");
    const bool is_broken = has(reason, "requeued held") || reason == "BadConstraints";
    job.phase = is_broken ? Phase::broken : has_its_turn ? Phase::waiting : Phase::held;
    job.reason = reason == "None" ? "Pending" : reason;
  } else if (is("SUSPENDED STOPPED")) {
    job.phase = Phase::suspended;
  } else if (!is("COMPLETED CANCELLED FAILED TIMEOUT DEADLINE OUT_OF_MEMORY NODE_FAIL PREEMPTED "
                 "BOOT_FAIL SPECIAL_EXIT REVOKED")) {
    job.phase = Phase::running;
  } else {
    job.phase = Phase::ended;
    job.ending = is("CANCELLED")                       ? Ending::removed
                 : is("TIMEOUT")                       ? Ending::time_limit
                 : is("OUT_OF_MEMORY")                 ? Ending::out_of_memory
                 : is("NODE_FAIL PREEMPTED BOOT_FAIL") ? Ending::evicted
                                                       : Ending::other;
    job.reason = reason == "None" ? std::string(state) : fmt::format("{} ({})", state, reason);
  }
}

// "gpu:a100:2(S:0-1),gpu:t4:1,mps:200"
std::vector<Gpu> gpus_in(std::string_view resources) {
  std::vector<Gpu> all;
  for (const std::string_view item : split(resources, ',')) {
    const auto parts = split(split(item, '(').front(), ':');
    if (parts.size() < 2 || parts.front() != "gpu") continue;
    const bool is_typed = parts.size() > 2 && !parts[1].empty();
    for (Gpu& gpu : gpus_of(count_in(parts.back()), is_typed ? std::string(parts[1]) : "")) {
      gpu.id = std::to_string(all.size());
      all.push_back(std::move(gpu));
    }
  }
  return all;
}

// A node that does not respond has a * after its state.
std::string fault_in(std::string_view state, std::string_view reason) {
  const bool is_out = state.ends_with('*') || has(state, "down") || has(state, "drain") ||
                      has(state, "fail") || has(state, "maint") || has(state, "inval") ||
                      has(state, "future") || has(state, "unknown");
  if (!is_out) return "";
  return printable(reason == "none" ? std::string(state) : fmt::format("{}: {}", state, reason));
}

Words options_for(const Ticket& ticket) {
  const Request& request = ticket.request;
  const EngineTarget& target = ticket.target;
  Words words = target.options;
  const auto set = [&](std::string_view name, const auto& value) {
    words.push_back(fmt::format("--{}={}", name, value));
  };
  add(words, {"--no-requeue", "--chdir=/", "--output=/dev/null"});
  set("job-name", ticket.tag);
  set("nodes", request.nodes);
  set("ntasks", request.ranks);
  set("cpus-per-task", request.cpus_per_rank);
  if (request.nodes > 1 && request.ranks % request.nodes == 0) {
    set("ntasks-per-node", request.ranks / request.nodes);
  }
  if (request.exclusive) words.emplace_back("--exclusive");
  if (request.all_memory) set("mem", 0);
  if (!request.all_memory && request.memory_mib > 0)
    set("mem", fmt::format("{}M", ticket.each.memory_mib));
  if (request.tmp_mib > 0) set("tmp", fmt::format("{}M", ticket.each.tmp_mib));
  if (request.gpus > 0) {
    set("gres", fmt::format("gpu:{}{}{}", ticket.gpu_model, ticket.gpu_model.empty() ? "" : ":",
                            request.gpus));
  }
  if (request.time) set("time", as_clock_time(*request.time));
  if (!target.partition.empty()) set("partition", target.partition);
  if (!target.account.empty()) set("account", target.account);
  if (!ticket.reservation.empty()) set("reservation", ticket.reservation);
  if (!ticket.never.empty()) {
    const bool is_fixed = std::ssize(ticket.only) == request.nodes;
    set(is_fixed ? "nodelist" : "exclude", join(is_fixed ? ticket.only : ticket.never, ","));
  }
  return words;
}

class Slurm final : public Engine {
 public:
  explicit Slurm(Commands& commands) : commands_(commands) {}

  Result<std::string> submit(const Ticket& ticket) override {
    Words words{"sbatch", "--parsable"};
    add(words, options_for(ticket));
    const std::string said = SHEAF_TRY(commands_.ask(
        words, script_of(ticket),
        {"unable to contact", "timed out", "connection re", "zero bytes", "temporarily",
         "communication", "MaxSubmit", "GrpSubmit", "munge", "standby", "writing script"}));
    const std::string_view id = split(split(trim(said), '\n').back(), ';').front();
    if (!parse_integer<std::uint32_t>(id)) return unreadable("sbatch", said);
    return std::string(id);
  }

  Result<std::optional<Instant>> estimate(const Ticket& ticket) override {
    Words words{"sbatch", "--test-only"};
    add(words, options_for(ticket));
    const Finished finished = SHEAF_TRY(commands_.run(words, script_of(ticket)));
    constexpr std::string_view kLead = " to start at ";
    const std::size_t at = finished.errors.find(kLead);
    if (at == std::string::npos) return std::nullopt;
    return instant_in(split(std::string_view(finished.errors).substr(at + kLead.size()), ' ')[0]);
  }

  Result<std::vector<Job>> poll() override {
    // A job's name may hold a new line, and then pass for another job's record.
    const std::string mark = random_token().substr(0, 12);
    const std::string said =
        SHEAF_TRY(commands_.ask({"squeue", "--all", "--noheader", "--states=all", "--sort=-p,i",
                                 "--format=" + mark + "|%i|%u|%T|%P|%C|%l|%S|%N|%r|%j"}));
    std::vector<Job> jobs;
    for (const std::string_view line : split(said, '\n')) {
      const std::vector<std::string_view> cells = split(line, '|');
      if (cells.size() < 11 || cells[0] != mark) continue;
      Job& job = jobs.emplace_back(Job{.id = std::string(cells[1]),
                                       .name = std::string(cells[10]),
                                       .owner = std::string(cells[2]),
                                       .partition = std::string(cells[4]),
                                       .cpus = count_in(cells[5]),
                                       .tasks = tasks_in(cells[1]),
                                       .limit = clock_time_in(cells[6]),
                                       .start = instant_in(cells[7])});
      set_state(job, cells[3], cells[9]);
      if (job.name.starts_with(kTagStart)) job.nodes = parse_node_list(cells[8]).value_or(Words{});
    }
    if (jobs.empty() && !trim(said).empty()) return unreadable("squeue", said);
    return jobs;
  }

  std::vector<Job> aftermath(const std::vector<Handle>& handles) override {
    Words tags;
    for (const Handle& handle : handles) tags.push_back(handle.tag);
    const std::string said =
        commands_
            .ask({"sacct", "--allusers", "--allocations", "--noheader", "--parsable2",
                  "--starttime=now-1days", "--name=" + join(tags, ","),
                  "--format=JobID,User,State,JobName"})
            .value_or("");
    std::vector<Job> jobs;
    for (const std::string_view line : split(said, '\n')) {
      const std::vector<std::string_view> cells = split(line, '|');
      if (cells.size() != 4) continue;
      Job job{std::string(cells[0]), std::string(cells[3]), std::string(cells[1])};
      set_state(job, split(cells[2], ' ').front(), "None");
      job.reason = cells[2];
      // The database can go on showing a job that the controller has lost.
      if (job.phase == Phase::ended) jobs.push_back(std::move(job));
    }
    return jobs;
  }

  Result<Inventory> inventory() override {
    const std::string columns =
        "--Format=NodeList:|,Partition:|,Time:|,StateLong:|,CPUsState:|,Memory:|,AllocMem:|,"
        "Disk:|,Gres:|,GresUsed:|,Features:|,Reason:";
    const std::string said =
        SHEAF_TRY(commands_.ask({"sinfo", "--all", "--noheader", "--Node", columns}));
    Inventory inventory;
    std::map<std::string_view, std::size_t> places;
    for (const std::string_view line : split(trim(said), '\n')) {
      if (line.empty()) continue;
      const std::vector<std::string_view> cells = split(line, '|');
      if (cells.size() < 12) return unreadable("sinfo", line);
      const std::string partition(split(cells[1], '*').front());
      if (std::ranges::count(inventory.partitions, partition, &Partition::name) == 0) {
        inventory.partitions.push_back(
            {partition, cells[1].ends_with('*'), clock_time_in(cells[2])});
      }
      const auto [place, is_new] = places.try_emplace(cells[0], inventory.nodes.size());
      if (is_new) inventory.nodes.push_back(node_in(cells));
      inventory.nodes[place->second].partitions.push_back(partition);
    }
    return inventory;
  }

  Result<void> cancel(const Handle& job) override {
    return commands_.order({"scancel", "--name=" + job.tag});
  }
  Result<void> suspend(const Handle& job) override { return control("suspend", job); }
  Result<void> resume(const Handle& job) override { return control("resume", job); }

  Result<std::string> reserve(const Reservation& wanted) override {
    Words words{"scontrol",
                "create",
                "reservation",
                "ReservationName=" + wanted.name,
                "Users=" + wanted.user,
                "StartTime=" + in_utc(wanted.start, "%FT%T"),
                "Duration=" + as_clock_time(wanted.length),
                fmt::format("NodeCnt={}", wanted.nodes)};
    if (!wanted.only.empty()) words.push_back("Nodes=" + join(wanted.only, ","));
    if (!wanted.partition.empty()) words.push_back("PartitionName=" + wanted.partition);
    SHEAF_TRY(commands_.order(words));
    // Slurm may grant fewer nodes without a word.
    const auto shown =
        commands_.ask({"scontrol", "--oneliner", "show", "reservation", wanted.name});
    if (shown && has(*shown, fmt::format(" NodeCnt={} ", wanted.nodes))) return wanted.name;
    std::ignore = release(wanted.name);
    if (!shown) return fail(shown.error());
    return invalid("Slurm cannot reserve " + counted(wanted.nodes, "node") + " then");
  }

  Result<void> release(const std::string& name) override {
    const std::string all =
        SHEAF_TRY(commands_.ask({"scontrol", "--oneliner", "show", "reservation"}));
    if (!has(all, fmt::format("ReservationName={} ", name))) return {};
    return commands_.order({"scontrol", "delete", "ReservationName=" + name});
  }

  [[nodiscard]] spool::Allocation allocation() const override {
    return {
        .nodes = {{"SLURM_JOB_NODELIST"}},
        .passed = {"SLURM_", "SLURMD_"},
        .but = {"SLURM_JOB_NAME=", "SLURM_SUBMIT_", "SLURM_RESTART_COUNT=", "SLURM_TIME_FORMAT="},
        // srun refuses to have the first beside SLURM_MEM_PER_NODE.
        .dropped = {"SLURM_MEM_PER_CPU=", "SLURM_NTASKS_PER_NODE="},
        // As a step that overlaps, it leaves all of the allocation to the script's own srun.
        .launcher = {"srun", "--overlap", "--whole", "--nodes=1", "--ntasks=1",
                     "--ntasks-per-node=1", "--cpu-bind=none", "--mpi=none", "--quiet",
                     "--job-name=sheaf", "--nodelist"}};
  }

 private:
  static Node node_in(const std::vector<std::string_view>& cells) {
    const std::vector<std::string_view> cpus = split(cells[4], '/');
    const auto mib = [&](std::size_t at) {
      return parse_integer<std::int64_t>(cells[at]).value_or(0);
    };
    Node node{.name = std::string(cells[0]),
              .has = {.cpus = count_in(cpus.back()), .memory_mib = mib(5), .tmp_mib = mib(7)},
              .used = {count_in(cpus.front()), mib(6), static_cast<int>(gpus_in(cells[9]).size())},
              .gpus = gpus_in(cells[8]),
              .fault = fault_in(cells[3], cells[11])};
    for (const std::string_view feature : split(cells[10], ',')) {
      if (feature != "(null)") node.features.emplace_back(feature);
    }
    return node;
  }

  // scontrol takes only an id, and ours may have become another job's.
  Result<void> control(const char* verb, const Handle& job) {
    const std::string id = SHEAF_TRY(commands_.ask(
        {"squeue", "--all", "--noheader", "--states=R,S", "--name=" + job.tag, "--format=%i"}));
    if (trim(id).empty()) return invalid("Slurm is not running the job");
    return commands_.order({"scontrol", verb, std::string(split(trim(id), '\n').front())});
  }

  Commands& commands_;
};

}  // namespace

std::unique_ptr<Engine> make_slurm(Commands& commands) { return std::make_unique<Slurm>(commands); }

}  // namespace sheaf::engines
