#include "formats/job_variables.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/placeholders.h"

namespace sheaf {
namespace {

constexpr std::size_t kUsualCount = 48;

class Describer {
 public:
  Describer(Invocation& invocation, const Terms& terms, const Program& program,
            const AttemptFacts& facts)
      : invocation_(invocation),
        terms_(terms),
        program_(program),
        facts_(facts),
        cpus_(std::max(facts.granted.cpus, 1)),
        nodes_(facts.nodes.empty() ? std::vector{facts.node} : facts.nodes) {}

  void sweep() {
    for (std::size_t at = 0; at < std::min(program_.columns.size(), facts_.row.size()); ++at) {
      const std::string& name = program_.columns[at];
      set(name, facts_.row[at]);
      // A script keeps working when someone capitalises the table's headings.
      if (const std::string lowered = lower(name); lowered != name) set(lowered, facts_.row[at]);
      set(std::string(kValuePrefix) + name, facts_.row[at]);
    }
  }

  void sheaf() {
    set("SHEAF_JOB_ID", raw(facts_.job));
    if (terms_.array) set("SHEAF_TASK_ID", facts_.task);
    set("SHEAF_ATTEMPT", facts_.attempt);
    if (!terms_.reservation.empty()) set("SHEAF_RESERVATION", terms_.reservation);
    if (nodes_.size() > 1) set("SHEAF_NODES", join(nodes_, ","));
    if (facts_.gpu_permille < kWholeGpu)
      set("SHEAF_GPU_FRACTION", 1.0 * facts_.gpu_permille / kWholeGpu);
    if (const auto& memory = facts_.request.gpu_memory_mib) set("SHEAF_GPU_MEMORY_MIB", *memory);
    if (!program_.luggage) set("PWD", program_.directory);
    if (facts_.node_has_gpus || !facts_.gpu_ids.empty()) {
      set("CUDA_VISIBLE_DEVICES", join(facts_.gpu_ids, ","));
    }
    // The ids are nvidia-smi's. Left to itself, CUDA numbers the fastest card first.
    if (!facts_.gpu_ids.empty()) set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  }

  void slurm() {
    const Request& request = facts_.request;
    for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID"}) set(name, raw(facts_.task_number));
    for (const char* name : {"SLURM_NTASKS", "SLURM_NPROCS"}) set(name, request.ranks);
    for (const char* name : {"SLURM_JOB_NUM_NODES", "SLURM_NNODES"}) set(name, request.nodes);
    set("SLURM_CPUS_ON_NODE", cpus_);
    const bool as_asked = nodes_.size() > 1 && !request.exclusive;
    set("SLURM_JOB_CPUS_PER_NODE", as_asked ? on_each_node(request.cpus_per_rank)
                                   : nodes_.size() > 1
                                       ? fmt::format("{}(x{})", cpus_, nodes_.size())
                                       : std::to_string(cpus_));
    for (const char* name : {"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID"}) set(name, 0);
    for (const char* name : {"SLURM_JOB_NODELIST", "SLURM_NODELIST"}) set(name, join(nodes_, ","));
    set("SLURMD_NODENAME", facts_.node);
    set("SLURM_TASKS_PER_NODE", on_each_node(1));
    set("SLURM_NTASKS_PER_NODE", request.ranks_on(0));
    set("SLURM_CPUS_PER_TASK", request.cpus_per_rank);
    set("SLURM_JOB_NAME", terms_.name);
    set("SLURM_JOB_USER", facts_.user);
    set("SLURM_CLUSTER_NAME", facts_.site);
    set_folder("SLURM_SUBMIT_DIR", program_.submit_directory);
    set("SLURM_SUBMIT_HOST", program_.submit_host);
    if (!terms_.queue.empty()) set("SLURM_JOB_PARTITION", terms_.queue);
    if (!terms_.account.empty()) set("SLURM_JOB_ACCOUNT", terms_.account);
    if (!terms_.reservation.empty()) set("SLURM_JOB_RESERVATION", terms_.reservation);
    if (facts_.attempt > 1) set("SLURM_RESTART_COUNT", facts_.attempt - 1);
    if (request.memory_mib || request.all_memory) {
      const std::int64_t mib = request.memory_mib.value_or(facts_.granted.memory_mib);
      set("SLURM_MEM_PER_NODE", mib);
      set("SLURM_MEM_PER_CPU", mib / cpus_);
    }
    if (!facts_.gpu_ids.empty()) {
      set("SLURM_GPUS", request.gpus * request.nodes);
      set("SLURM_GPUS_ON_NODE", facts_.gpu_ids.size());
      set("SLURM_JOB_GPUS", join(facts_.gpu_ids, ","));
    }
    if (!terms_.array) return;
    set("SLURM_ARRAY_JOB_ID", raw(facts_.job));
    set("SLURM_ARRAY_TASK_ID", facts_.task);
    set("SLURM_ARRAY_TASK_COUNT", terms_.array->size());
    set("SLURM_ARRAY_TASK_MIN", terms_.array->front());
    set("SLURM_ARRAY_TASK_MAX", terms_.array->back());
    set("SLURM_ARRAY_TASK_STEP", terms_.array->step());
  }

  // Both flavours' variables: many scripts suit either.
  void pbs() {
    const auto id = raw(facts_.job);
    set("PBS_JOBID", terms_.array ? fmt::format("{}[{}]", id, facts_.task) : std::to_string(id));
    set("PBS_JOBNAME", terms_.name);
    set("PBS_ENVIRONMENT", "PBS_BATCH");
    set_folder("PBS_JOBDIR", program_.directory);
    set_folder("PBS_O_WORKDIR", program_.submit_directory);
    for (const char* name : {"PBS_QUEUE", "PBS_O_QUEUE"}) set(name, terms_.queue);
    for (const char* name : {"NCPUS", "PBS_NUM_PPN"}) set(name, cpus_);
    set("PBS_NP", cpus_ * facts_.request.nodes);
    set("PBS_NUM_NODES", facts_.request.nodes);
    set("PBS_NODENUM", 0);
    set("PBS_TASKNUM", 1);
    if (facts_.request.time) set("PBS_WALLTIME", facts_.request.time->count());
    if (terms_.array) {
      set("PBS_ARRAY_ID", fmt::format("{}[]", id));
      for (const char* name : {"PBS_ARRAY_INDEX", "PBS_ARRAYID"}) set(name, facts_.task);
    }
    node_file("PBS_NODEFILE", [&](int node) { return facts_.request.ranks_on(node); });
  }

  void lsf() {
    const auto id = raw(facts_.job);
    const auto for_task = [&](const auto& whole) {
      return terms_.array ? fmt::format("{}[{}]", whole, facts_.task) : fmt::format("{}", whole);
    };
    set("LSB_JOBID", id);
    set("LSB_BATCH_JID", for_task(id));
    set("LSB_JOBNAME", for_task(terms_.name));
    set("LSB_JOBINDEX", facts_.task);
    set("LSB_QUEUE", terms_.queue);
    set("LSB_SUB_HOST", program_.submit_host);
    set_folder("LS_SUBCWD", program_.submit_directory);
    const int slots = facts_.request.cpus();
    for (const char* name : {"LSB_DJOB_NUMPROC", "LSB_MAX_NUM_PROCESSORS"}) set(name, slots);
    set("LSB_MCPU_HOSTS", join(each_node([&](const std::string& name, int at) {
                                 return fmt::format("{} {}", name, slots_on(at));
                               }),
                               " "));
    if (terms_.array) {
      set("LSB_JOBINDEX_END", terms_.array->back());
      set("LSB_JOBINDEX_STEP", terms_.array->step());
    }
    node_file("LSB_DJOB_HOSTFILE", [&](int node) { return slots_on(node); });
    set("LSB_HOSTS", join(invocation_.node_file_lines, " "));
  }

  void gridengine() {
    set("JOB_ID", raw(facts_.job));
    for (const char* name : {"JOB_NAME", "REQUEST"}) set(name, terms_.name);
    set("NSLOTS", facts_.request.cpus());
    set("NHOSTS", facts_.request.nodes);
    set("NQUEUES", 1);
    set("QUEUE", terms_.queue);
    set("HOSTNAME", facts_.node);
    set("ENVIRONMENT", "BATCH");
    set("RESTARTED", facts_.attempt > 1 ? 1 : 0);
    set_folder("SGE_CWD_PATH", program_.directory);
    set_folder("SGE_O_WORKDIR", program_.submit_directory);
    if (!program_.luggage) {
      set("SGE_STDOUT_PATH", invocation_.output);
      set("SGE_STDERR_PATH", invocation_.error.empty() ? invocation_.output : invocation_.error);
    }
    if (terms_.array) {
      set("SGE_TASK_ID", facts_.task);
      set("SGE_TASK_FIRST", terms_.array->front());
      set("SGE_TASK_LAST", terms_.array->back());
      set("SGE_TASK_STEPSIZE", terms_.array->step());
    } else {
      for (const char* name :
           {"SGE_TASK_ID", "SGE_TASK_FIRST", "SGE_TASK_LAST", "SGE_TASK_STEPSIZE"}) {
        set(name, "undefined");
      }
    }
    const std::string queue = terms_.queue.empty() ? "all.q" : terms_.queue;
    invocation_.node_file_variables = {"PE_HOSTFILE"};
    invocation_.node_file_lines = each_node([&](const std::string& name, int at) {
      return fmt::format("{0} {1} {2}@{0} UNDEFINED", name, slots_on(at), queue);
    });
  }

  void htcondor() {
    set_folder("_CONDOR_JOB_IWD", program_.directory);
    if (program_.luggage) set_folder("_CONDOR_SCRATCH_DIR", program_.directory);
  }

 private:
  template <class Value>
  void set(std::string_view name, const Value& value) {
    invocation_.variables.push_back(fmt::format("{}={}", name, value));
  }

  void set_folder(std::string_view name, const std::string& path) {
    if (!program_.luggage) return set(name, path);
    invocation_.directory_variables.emplace_back(name);
  }

  // `times` says how many lines each node has.
  template <class Times>
  void node_file(const char* variable, Times times) {
    invocation_.node_file_variables = {variable};
    for (int at = 0; at < std::ssize(nodes_); ++at) {
      invocation_.node_file_lines.insert(invocation_.node_file_lines.end(), times(at), nodes_[at]);
    }
  }

  // `text` takes a node's name and its place among the job's.
  template <class Text>
  [[nodiscard]] std::vector<std::string> each_node(Text text) const {
    std::vector<std::string> texts;
    texts.reserve(nodes_.size());
    for (int at = 0; at < std::ssize(nodes_); ++at) texts.push_back(text(nodes_[at], at));
    return texts;
  }

  // As Slurm writes it: "3,2(x4)".
  [[nodiscard]] std::string on_each_node(int for_each_rank) const {
    const Request& request = facts_.request;
    const auto run = [&](int nodes, int ranks) {
      return fmt::format("{}{}", ranks * for_each_rank,
                         nodes > 1 ? fmt::format("(x{})", nodes) : "");
    };
    const int fuller = request.ranks % request.nodes;
    const std::string rest = run(request.nodes - fuller, request.ranks / request.nodes);
    return fuller == 0 ? rest : run(fuller, request.ranks_on(0)) + "," + rest;
  }

  [[nodiscard]] int slots_on(int node) const {
    return facts_.request.ranks_on(node) * facts_.request.cpus_per_rank;
  }

  Invocation& invocation_;
  const Terms& terms_;
  const Program& program_;
  const AttemptFacts& facts_;
  int cpus_;
  std::vector<std::string> nodes_;
};

}  // namespace

void add_job_variables(Invocation& invocation, const Terms& terms, const Program& program,
                       const AttemptFacts& facts) {
  invocation.variables.reserve(kUsualCount);
  Describer describe(invocation, terms, program, facts);
  describe.sheaf();
  switch (program.dialect) {
    case Dialect::none:
    case Dialect::xrsl:
    case Dialect::tes:
    case Dialect::slurm:
      describe.slurm();
      break;
    case Dialect::pbs:
      describe.pbs();
      break;
    case Dialect::lsf:
      describe.lsf();
      break;
    case Dialect::gridengine:
      describe.gridengine();
      break;
    case Dialect::htcondor:
      // Its columns are Sheaf's own making, and no variables of the job's.
      describe.htcondor();
      return;
  }
  describe.sweep();
}

}  // namespace sheaf
