// slurm.cpp: the options of sbatch, with Sheaf's own, for command lines and #SBATCH lines alike.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/node_names.h"
#include "base/size.h"
#include "base/text.h"
#include "formats/calendar.h"
#include "formats/dialects.h"
#include "formats/expressions.h"
#include "formats/handlers.h"
#include "formats/images.h"
#include "formats/moves.h"
#include "formats/slurm_values.h"
#include "formats/staging.h"
#include "model/limits.h"
#include "model/policy.h"

namespace sheaf {
namespace {

constexpr std::string_view kOnlyFeatures = "Sheaf reads only names of features, joined by & and |";

template <Per Basis>
Result<void> set_memory(Wishes& wishes, std::string_view value) {
  return slurm::ask_memory(wishes, value, Basis);
}

template <Per Basis>
Result<void> set_gpus(Wishes& wishes, std::string_view value) {
  return slurm::ask_gpus(wishes, value, Basis);
}

// Of a range such as 2-4, the fewest will do.
Result<int> parse_nodes(std::string_view value) {
  const auto [fewest, most] = cut(value, '-');
  const int count = SHEAF_TRY(parse_count(fewest.empty() ? value : fewest));
  if (fewest.size() < value.size() && parse_count(most).value_or(0) < count) {
    return invalid(fmt::format("{} is not a range of node counts", in_quotes(value)));
  }
  return count;
}

Result<Share> parse_tmp(std::string_view value) {
  const std::int64_t bytes = SHEAF_TRY(parse_bytes(value, kMiB));
  return Share{bytes};
}

Result<std::optional<std::int64_t>> parse_gpu_memory(std::string_view value) {
  const std::int64_t bytes = SHEAF_TRY(parse_bytes(value, kMiB));
  return bytes > 0 ? std::optional(to_mib(bytes)) : std::nullopt;
}

Result<OpenMode> parse_open_mode(std::string_view value) {
  if (is_one_of(lower(value), "append a")) return OpenMode::append;
  if (is_one_of(lower(value), "truncate t")) return OpenMode::truncate;
  return invalid(fmt::format("{} is neither append nor truncate", in_quotes(value)));
}

template <auto Member>
Result<void> set_stream(Wishes& wishes, std::string_view value) {
  SHEAF_TRY(set_path<Member>(wishes, lower(value) == "none" ? "/dev/null" : value));
  (wishes.*Member).notation = Dialect::slurm;
  // These override a PBS or Grid Engine script, whose joining would hide the file just named.
  if (Member == &Wishes::error) wishes.join = Join::apart;
  if (Member == &Wishes::output && wishes.join == Join::into_error) wishes.join = Join::into_output;
  return {};
}

Result<void> set_exclusive(Wishes& wishes, std::string_view value) {
  if (!value.empty() && !is_one_of(value, "user mcs topo exclusive")) {
    return invalid(fmt::format("{} is not user, mcs or topo", in_quotes(value)));
  }
  wishes.terms.request.exclusive = true;
  return {};
}

Result<void> set_no_kill(Wishes& wishes, std::string_view value) {
  if (!value.empty() && !is_one_of(value, "off 1"))
    return invalid(fmt::format("{} is not off", in_quotes(value)));
  wishes.program.no_kill = value != "off";
  return {};
}

// The text itself is taken before any option is applied, as a script would be.
Result<void> check_wrap(Wishes& wishes, std::string_view value) {
  if (wishes.source == Source::script)
    return invalid("a script cannot wrap another command",
                   "write the command in the script itself");
  if (trim(value).empty()) return invalid("the command is empty");
  return {};
}

Result<void> set_each(Wishes& wishes, std::string_view value) {
  if (value.empty()) return invalid("it needs a table or a pattern of file names");
  if (wishes.program.dialect == Dialect::htcondor) {
    return invalid("a submit file has its own way", "use `queue from` or `queue matching`");
  }
  wishes.each_base = wishes.base;
  return set_text<&Wishes::each>(wishes, value);
}

Result<void> check_count(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNames = 1000;
  if (names.size() <= kMostNames) return {};
  return invalid(fmt::format("the list has more than the limit of {} names", kMostNames));
}

// Each option adds to the list, which is kept in order so that equal requests compare equal.
template <auto Member>
Result<void> add_names(Wishes& wishes, std::string_view value) {
  std::vector<std::string>& names = member_of(wishes, Member);
  const auto added = words_in(value, ",");
  if (added.empty()) return invalid("it needs a name");
  for (const std::string_view name : added) names.emplace_back(trim(name));
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return check_count(names);
}

// A pool on the command line replaces those of the script, where software adds to them.
Result<void> set_pools(Wishes& wishes, std::string_view value) {
  if (wishes.source == Source::command_line && !wishes.typed_fields.contains("pool")) {
    wishes.terms.request.pools.clear();
  }
  wishes.claim("pool");
  return add_names<&Request::pools>(wishes, value);
}

// As with pools. Empty text names none.
template <auto List>
Result<void> set_sites(Wishes& wishes, std::string_view value) {
  std::vector<std::string>& names = wishes.terms.request.sites.*List;
  if (wishes.source == Source::command_line && wishes.typed_lists.insert(&names).second)
    names.clear();
  for (const std::string_view name : words_in(value, ", ")) {
    if (!lists(names, name)) names.emplace_back(name);
    SHEAF_TRY(check_count(names));
  }
  return {};
}

Result<void> seal_to(Wishes& wishes, std::string_view value) {
  if (words_in(value, ", ").empty())
    return invalid("it needs the name of a site or an organisation");
  wishes.terms.request.portable = true;
  return set_sites<&SiteWishes::sealed_to>(wishes, value);
}

Result<std::optional<Benchmark>> parse_benchmark(std::string_view value) {
  const auto [name, number] = cut(value, '=');
  std::string_view rest = trim(number);
  const double score = take_decimal(rest).value_or(0);
  if (trim(name).empty() || !rest.empty() || !is_score(score)) {
    return invalid(in_quotes(value) + " is not a benchmark with its score",
                   "write NAME=SCORE, such as stream=12.5");
  }
  return Benchmark{lower(trim(name)), score};
}

Result<void> set_constraint(Wishes& wishes, std::string_view value) {
  const auto condition = feature_condition(value);
  wishes.conditions["constraint"] = condition.value_or("");
  if (!condition) warn_ignored(wishes, "--constraint " + in_quotes(value), kOnlyFeatures);
  return {};
}

Result<void> set_preference(Wishes& wishes, std::string_view value) {
  const auto condition = feature_condition(value);
  wishes.preference = condition.value_or("");
  if (!condition) warn_ignored(wishes, "--prefer " + in_quotes(value), kOnlyFeatures);
  return {};
}

Result<void> kill_on_invalid_dependency(Wishes& wishes, std::string_view value) {
  const bool kill = SHEAF_TRY(parse_yes_or_no(value));
  if (!kill) {
    warn_ignored(wishes, "--kill-on-invalid-dep=no", "a job that can never start always ends");
  }
  return {};
}

// clang-format off
constexpr auto kHonoured = std::to_array<Honoured>({
  {{"job-name", 'J', "NAME", "name the job (default: after its script or command)"},
   set_text<&Terms::name>, "name"},
  {{"cpus-per-task", 'c', "N", "CPUs for each rank (default: 1)"},
   set_parsed<&Request::cpus_per_rank, parse_count>, "cpus"},
  {{"ntasks", 'n', "N", "ranks to make room for; the script itself runs once"},
   set_parsed<&Wishes::ranks, parse_count>, "cpus"},
  {{"nodes", 'N', "N", "nodes to spread the ranks over"},
   set_parsed<&Wishes::nodes, parse_nodes>, "nodes"},
  {{"ntasks-per-node", 0, "N", "ranks on each node"},
   set_parsed<&Wishes::ranks_per_node, parse_count>, "cpus"},
  {{"no-kill", 'k', "[=off]", "carry on when a rank crashes"}, set_no_kill},
  {{"mem", 0, "SIZE", "memory on each node: 512M, 1.5G; 0 for all of it"},
   set_memory<Per::node>, "memory"},
  {{"mem-per-cpu", 0, "SIZE", "memory for each CPU"}, set_memory<Per::cpu>, "memory"},
  {{"time", 't', "TIME", "time limit: 90s, 2h30m, 45 (minutes), 2:30:00, 1-12"},
   set_parsed<&Request::time, parse_time_limit>, "time"},
  {{"gpus", 'G', "[TYPE:]N", "GPUs for the job; 0.25 for part of one"},
   set_gpus<Per::job>, "gpus"},
  {{"gpu-mem", 0, "SIZE", "memory on each GPU; without --gpus, that much of one"},
   set_parsed<&Request::gpu_memory_mib, parse_gpu_memory>, "gpus"},
  {{"licenses", 'L', "NAME[:N]", "licences or other counted resources: matlab:2,ansys"},
   set_parsed<&Request::licences, parse_licences>, "licences"},
  {{"gres", 0, "gpu[:TYPE]:N", "GPUs on each node"}, slurm::set_gres, "gpus"},
  {{"tmp", 0, "SIZE", "scratch space in the job's private TMPDIR"},
   set_parsed<&Wishes::tmp, parse_tmp>, "tmp"},
  {{"exclusive", 0, "[=WHO]", "take all of the node's CPUs"}, set_exclusive, "cpus"},
  {{"nodelist", 'w', "NODES", "run only on these nodes: c[01-04],big"},
   set_parsed<&Request::on_nodes, parse_node_list>, "nodelist"},
  {{"exclude", 'x', "NODES", "keep off these nodes"},
   set_parsed<&Request::not_on_nodes, parse_node_list>, "nodelist"},
  {{"pool", 0, "NAME", "run only on nodes of this pool; may be repeated"}, set_pools},
  {{"requirements", 0, "EXPR", "run only where this holds: 'Arch == \"X86_64\"'"},
   set_parsed<&Request::requirements, checked_expression>, "requirements"},
  {{"rank", 0, "EXPR", "prefer the node where this is highest (default: the fastest)"},
   set_parsed<&Request::rank, checked_expression>, "rank"},
  {{"constraint", 'C', "FEATURES", "run only where these attributes are true: 'avx2&ssd'"},
   set_constraint, "requirements"},
  {{"software", 0, "NAME", "run where this software is declared, and set it up"},
   add_names<&Request::software>, "software"},
  {{"portable", 0, "", "carry the job's files, so that it can run on any node"},
   set_to<&Request::portable, true>},
  {{"stage-in", 0, "PATH[::NAME]", "send a file or folder with the job, or download a URL"},
   add_stage_in, "stage-in"},
  {{"stage-out", 0, "NAME[::PATH]", "bring a file or folder back, or upload it to a URL"},
   add_stage_out, "stage-out"},
  {{"build", 0, "TEXT", "run this shell text first, once for each kind of node"},
   set_build, "build"},
  {{"conda", 0, "ARCHIVE", "run in this packed conda environment"}, set_conda, "conda"},
  {{"container", 0, "IMAGE", "run in this image: debian:12, or a .sif or .tar file"},
   set_container, "container"},
  {{"site", 0, "NAMES", "run only at these sites"}, set_sites<&SiteWishes::only>, "site"},
  {{"exclude-site", 0, "NAMES", "keep away from these sites"}, set_sites<&SiteWishes::never>, "site"},
  {{"prefer-site", 0, "NAMES", "run at these sites unless another is twice as quick"},
   set_sites<&SiteWishes::preferred>, "site"},
  {{"seal-to", 0, "NAMES", "sign the job, and encrypt it so that only these sites can run it"},
   seal_to, "seal"},
  {{"benchmark", 0, "NAME=SCORE", "--time holds on a machine with this score, and scales elsewhere"},
   set_parsed<&Request::benchmark, parse_benchmark>, "benchmark"},
  {{"queue", 'p', "NAME", "the queue or partition (default: the first that takes the job)"},
   set_text<&Terms::queue>, "queue"},
  {{"account", 'A', "NAME", "the project or group to charge"}, set_text<&Terms::account>, "account"},
  {{"mail-type", 0, "EVENTS", "send mail at BEGIN, END, FAIL or ALL"}, set_mail_types, "mail"},
  {{"mail-user", 0, "ADDRESS", "to this address, and not your account"}, set_mail_address},
  {{"reservation", 0, "ID", "run in this reservation: 7, a name, or 7.2 for one part"},
   set_text<&Terms::reservation>, "reservation"},
  {{"array", 'a', "INDICES", "one task for each index: 1-100, 0-90:10, 1,5,9; %4 throttles"},
   set_array, "array"},
  {{"each", 0, "TABLE|GLOB", "one task for each row or file; {column} or {file} is its value"},
   set_each, "each"},
  {{"throttle", 0, "N", "run at most N of the tasks at once"},
   set_parsed<&Terms::throttle, parse_throttle>, "array"},
  {{"dependency", 'd', "KIND:ID", "wait: after, afterok, afternotok, afterany, aftercorr, singleton"},
   slurm::set_dependencies, "dependency"},
  {{"begin", 'b', "WHEN", "start no sooner than: now+90s, 16:00, 2027-01-04T09:00"},
   set_begin<parse_begin>},
  {{"hold", 'H', "", "wait for 'sheaf release'"}, set_to<&Terms::hold, true>},
  {{"retries", 0, "N", "run a failed task again, up to N times"},
   set_parsed<&Terms::retries, parse_retries>},
  {{"no-requeue", 0, "", "do not run it again if its node loses it"},
   set_to<&Terms::requeue, false>},
  {{"signal", 0, "[B:]SIG[@TIME]", "send a signal this long (default: 60 s) before the time limit"},
   slurm::set_signal, "signal"},
  {{"checkpoint", 0, "", "signal it to save its work, and resume from that when it moves"},
   set_checkpoint, "checkpoint"},
  {{"checkpoint-transparent", 0, "", "save its memory by CRIU, with no help from the program"},
   set_checkpoint_transparent, "checkpoint"},
  {{"checkpoint-file", 0, "NAME", "a file or folder that it saves (default: all that it writes)"},
   add_checkpoint_file, "checkpoint"},
  {{"checkpoint-signal", 0, "SIG", "the signal (default: TERM)"}, set_checkpoint_signal, "checkpoint"},
  {{"checkpoint-every", 0, "TIME", "how often (default: 30m), or never"},
   set_checkpoint_every, "checkpoint"},
  {{"checkpoint-grace", 0, "TIME", "how long it may take to save (default: 60s)"},
   set_checkpoint_grace, "checkpoint"},
  {{"min-cpu-share", 0, "N[@TIME]", "move it if it gets under N% of its CPUs for 60 s"},
   set_parsed<&Request::min_cpu_share, parse_cpu_share>, "min-cpu-share"},
  {{"output", 'o', "PATTERN", "the output file: %j job, %A array, %a index, %x name"},
   set_stream<&Wishes::output>},
  {{"error", 'e', "PATTERN", "a separate file for errors"}, set_stream<&Wishes::error>},
  {{"input", 'i', "PATTERN", "a file to read as standard input"}, set_stream<&Wishes::input>},
  {{"open-mode", 0, "MODE", "append to the output files, or truncate them"},
   set_parsed<&Program::open_mode, parse_open_mode>},
  {{"chdir", 'D', "DIR", "the directory to start in"}, set_directory},
  {{"export", 0, "LIST", "the job's environment: ALL, NONE, NAME, NAME=VALUE"}, slurm::set_export},
  {{"comment", 0, "TEXT", "a note to keep with the job"}, set_text<&Program::comment>},
  {{"wrap", 0, "TEXT", "run this shell text instead of a script"}, check_wrap},
  {{"wait", 'W', "", "return when the job ends; succeed only if it completed"},
   set_to<&Wishes::wait, true>},
  {{"detach", 0, "", "in a job: submit one that is not its child"},
   [](Wishes& /*the client sees to it*/, std::string_view /*none*/) { return Result<void>(); }},
  {{"dry-run", 0, "", "check and show the job, but do not queue it"},
   set_to<&Wishes::dry_run, true>},

  {{"partition", 0, "NAME"}, set_text<&Terms::queue>, "queue"},
  {{"licences", 0, "NAME"}, set_parsed<&Request::licences, parse_licences>, "licences"},
  {{"prefer", 0, "FEATURES"}, set_preference, "rank"},
  {{"tasks-per-node", 0, "N"}, set_parsed<&Wishes::ranks_per_node, parse_count>, "cpus"},
  {{"ntasks-per-gpu", 0, "N"}, set_parsed<&Wishes::ranks_per_gpu, parse_count>, "cpus"},
  {{"cpus-per-gpu", 0, "N"}, set_parsed<&Wishes::cpus_per_gpu, parse_count>, "cpus"},
  {{"mincpus", 0, "N"}, set_parsed<&Wishes::least_cpus_per_node, parse_count>, "cpus"},
  {{"mem-per-gpu", 0, "SIZE"}, set_memory<Per::gpu>, "memory"},
  {{"gpus-per-node", 0, "N"}, set_gpus<Per::node>, "gpus"},
  {{"gpus-per-task", 0, "N"}, set_gpus<Per::rank>, "gpus"},
  {{"requeue"}, set_to<&Terms::requeue, true>},
  {{"workdir", 0, "DIR"}, set_directory},
  {{"test-only"}, set_to<&Wishes::dry_run, true>},
  {{"kill-on-invalid-dep", 0, "yes|no"}, kill_on_invalid_dependency},
  {{"parsable"}, set_to<&Wishes::terse, true>},
  {{"quiet", 'Q'}, already_so},
  {{"ignore-pbs"}, already_so},
});

constexpr auto kUnhonoured = std::to_array<Unhonoured>({
  {Verdict::ignored, "nice? priority=", kNoPriorities},
  {Verdict::ignored, "q,qos= M,clusters= cluster= wckey= mcs-label= network=",
   kOtherCluster},
  {Verdict::ignored, "batch= cluster-constraint= B,extra-node-info= "
                     "sockets-per-node= cores-per-socket= threads-per-core=", kNoFeatures},
  {Verdict::ignored, "m,distribution= hint= mem-bind= cpu-bind= gpu-bind= tres-bind= gres-flags= "
                     "ntasks-per-core= ntasks-per-socket= contiguous spread-job switches= "
                     "segment= spread-segments consolidate-segments use-min-nodes S,core-spec= "
                     "thread-spec= s,oversubscribe O,overcommit", kNoPlacement},
  {Verdict::ignored, "propagate? time-min= oom-kill-step?", kNoSuchLimit},
  {Verdict::ignored, "acctg-freq= profile= cpu-freq= gpu-freq= power= delay-boot= "
                     "wait-all-nodes= get-user-env? extra= resv-ports? stepmgr v,verbose",
   kNoEffect},
  {Verdict::refused, "deadline=", kNoDeadlines},
  {Verdict::refused, "x11?", kNoTerminal},
  {Verdict::refused, "bb= bbf=", kNoStaging},
  {Verdict::refused, "uid= gid=", "a job runs as its submitter"},
  {Verdict::refused, "container-id=", "give --container an image"},
  {Verdict::refused, "export-file=", "use --export"},
  {Verdict::refused, "F,nodefile=", "use --nodelist"},
  {Verdict::refused, "gpus-per-socket= tres-per-task=", "use --gpus and --cpus-per-task"},
  {Verdict::refused, "reboot I,immediate", kNoCounterpart},
});
// clang-format on

// SBATCH_MEM_PER_CPU stands for --mem-per-cpu, and so on, except for these.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kOddVariables{{
    {"array-inx", "array"},
    {"timelimit", "time"},
    {"mem-per-node", "mem"},
    {"burst-buffer", "bb"},
    {"req-switch", "switches"},
    {"wait4switch", "switches"},
    {"debug", "verbose"},
}};
constexpr std::string_view kPlainVariables =
    "account acctg-freq batch clusters constraint container container-id core-spec cpus-per-gpu "
    "delay-boot distribution error exclusive export get-user-env gpu-bind gpu-freq gpus "
    "gpus-per-node gpus-per-task gres gres-flags hint ignore-pbs input job-name mem-bind "
    "mem-per-cpu mem-per-gpu network no-kill no-requeue open-mode output overcommit partition "
    "power profile qos requeue reservation signal spread-job thread-spec tres-bind tres-per-task "
    "use-min-nodes wait wait-all-nodes wckey";

// Empty if sbatch does not read such a variable.
std::string option_for_variable(std::string_view suffix) {
  std::string name = lower(suffix);
  std::ranges::replace(name, '_', '-');
  for (const auto& [odd, option] : kOddVariables) {
    if (name == odd) return std::string(option);
  }
  return is_one_of(name, kPlainVariables) ? name : "";
}

}  // namespace

const Rulebook& slurm_rules() {
  static const Rulebook kRules(Rulebook::Syntax::getopt_long, kHonoured, kUnhonoured);
  return kRules;
}

Result<void> apply_sbatch_variables(Wishes& wishes) {
  constexpr std::string_view kPrefix = "SBATCH_";
  wishes.source = Source::environment;
  for (const std::string& entry : wishes.submitter.environment) {
    const auto [variable, value] = cut(entry, '=');
    if (!variable.starts_with(kPrefix) || value.empty()) continue;
    const std::string name = option_for_variable(variable.substr(kPrefix.size()));
    const bool is_switch = is_one_of(name, "exclusive requeue no-requeue wait");
    if (is_switch && !parse_yes_or_no(value).value_or(true)) continue;
    wishes.where = printable(variable);
    const auto applied = slurm_rules().apply({name, std::string(is_switch ? "" : value)}, wishes);
    if (!applied) return fail(wishes.placed(applied.error()));
  }
  return {};
}

}  // namespace sheaf
