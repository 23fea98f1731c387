// amendment.cpp: reads the options of `update` and `requeue` with the rules of `submit`.
#include <algorithm>
#include <array>

#include "base/size.h"
#include "formats/dialects.h"
#include "formats/draft.h"

namespace sheaf {
namespace {

constexpr auto kOptions = std::to_array<Option>({
    {"job-name", 'J', "NAME", "rename the job"},
    {"queue", 'p', "NAME", "move it to this queue; '' lets the site choose"},
    {"partition", 0, "NAME"},
    {"cpus-per-task", 'c', "N", "CPUs for each rank"},
    {"ntasks", 'n', "N", "ranks to make room for"},
    {"mem", 0, "SIZE", "memory on each node: 512M, 1.5G; 0 for all of it"},
    {"time", 't', "TIME", "time limit: 2h30m; +30m to add to it; 0 for none"},
    {"gpus", 'G', "[TYPE:]N", "GPUs for the job; 0.25 for part of one"},
    {"gres", 0, "gpu[:TYPE]:N", "GPUs on each node"},
    {"gpus-per-node", 0, "N"},
    {"gpu-mem", 0, "SIZE", "memory on each GPU; 0 for any"},
    {"licenses", 'L', "NAME[:N]", "licences; '' for none"},
    {"tmp", 0, "SIZE", "scratch space; 0 for no limit"},
    {"requirements", 0, "EXPR", "run only where this holds; '' for anywhere"},
    {"rank", 0, "EXPR", "prefer the node where this is highest; '' for the fastest"},
    {"site", 0, "NAMES", "run only at these sites; '' for any"},
    {"exclude-site", 0, "NAMES", "keep away from these sites; '' for none"},
    {"prefer-site", 0, "NAMES", "prefer these sites; '' for none"},
    {"throttle", 0, "N", "run at most N of the tasks at once; 0 for any number"},
    {"retries", 0, "N", "run a failed task again, up to N times"},
    {"begin", 'b', "WHEN", "start no sooner than: now, now+90s, 16:00"},
});

// Copies what the option of that name has just set.
void note(std::string_view name, const Wishes& wishes, Amendment& amendment) {
  const Terms& terms = wishes.terms;
  if (name == "job-name") amendment.name = terms.name;
  if (name == "queue" || name == "partition") amendment.queue = terms.queue;
  if (name == "licenses") amendment.licences = terms.request.licences;
  if (name == "gpu-mem") amendment.gpu_memory_mib = terms.request.gpu_memory_mib.value_or(0);
  if (name == "cpus-per-task") amendment.cpus_per_rank = terms.request.cpus_per_rank;
  if (name == "ntasks") amendment.ranks = wishes.ranks;
  if (name == "mem") amendment.memory_mib = to_mib(wishes.memory.at("mem").amount);
  if (name == "time") amendment.time = terms.request.time.value_or(Seconds{});
  if (name == "tmp") amendment.tmp_mib = to_mib(wishes.tmp.amount);
  if (name == "requirements") amendment.requirements = terms.request.requirements;
  if (name == "rank") amendment.rank = terms.request.rank;
  if (name == "site") amendment.sites = terms.request.sites.only;
  if (name == "exclude-site") amendment.excluded_sites = terms.request.sites.never;
  if (name == "prefer-site") amendment.preferred_sites = terms.request.sites.preferred;
  if (name == "throttle") amendment.throttle = terms.throttle;
  if (name == "retries") amendment.retries = terms.retries;
  if (name == "begin") amendment.begin = terms.begin;
  if (name == "gpus" || name == "gres" || name == "gpus-per-node") {
    amendment.gpus = amendment.job_gpus = std::nullopt;
    (name == "gpus" ? amendment.job_gpus : amendment.gpus) = static_cast<int>(wishes.gpus.amount);
    amendment.gpu_permille = terms.request.gpu_permille;
    amendment.gpu_type = terms.request.gpu_type;
  }
}

}  // namespace

std::span<const Option> amend_options() { return kOptions; }

Result<Amendment> read_amendment(const ParsedWords& words, Instant now) {
  const Submitter submitter{.now = now};
  Wishes wishes(submitter);
  wishes.source = Source::command_line;
  Amendment amendment;
  for (GivenOption given : words.options) {
    if (std::ranges::count(kOptions, given.name, &Option::name) == 0) continue;
    const bool extends = given.name == "time" && given.value.starts_with('+');
    if (extends) given.value.erase(0, 1);
    const auto applied = slurm_rules().apply(given, wishes);
    if (!applied) return fail(wishes.placed(applied.error()));
    // There is no way to warn here, and an update that does nothing must not pass for done.
    if (!wishes.warnings.empty()) return fail(ErrorCode::usage, wishes.warnings.front());
    if (extends) {
      amendment.extra_time = wishes.terms.request.time.value_or(Seconds{});
    } else {
      note(given.name, wishes, amendment);
    }
  }
  return amendment;
}

}  // namespace sheaf
