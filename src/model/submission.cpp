#include "model/submission.h"

#include <fmt/core.h>

#include <csignal>
#include <map>
#include <span>
#include <utility>

#include "base/text.h"
#include "model/limits.h"
#include "model/luggage_check.h"
#include "model/patterns.h"
#include "model/refusal.h"
#include "model/tes.h"

namespace sheaf {
namespace {

constexpr std::int64_t kLongestPath = 4 * kKiB;
constexpr std::int64_t kMostColumns = 1000;

Result<void> at_most(std::string_view field, std::string_view what, std::size_t bytes,
                     std::int64_t most) {
  if (std::cmp_less_equal(bytes, most)) return {};
  return refuse(field,
                fmt::format("{} is larger than the limit of {}", what, bytes_in_words(most)));
}

// Strings that go to the kernel, which would cut one at a NUL or refuse a long one.
Result<void> check_words(std::string_view field, std::string_view what,
                         std::span<const std::string> words, std::int64_t most) {
  std::size_t total = 0;
  for (const std::string& word : words) total += word.size() + 1;
  SHEAF_TRY(at_most(field, what, total, most + 1));
  for (const std::string& word : words) {
    const bool has_nul = word.find('\0') != std::string::npos;
    if (!has_nul && std::cmp_less_equal(word.size(), kMaxWordBytes)) continue;
    const std::string culprit = fmt::format("{} in {}", in_quotes(word.substr(0, 32)), what);
    if (has_nul) return refuse(field, culprit + " contains a NUL byte");
    return at_most(field, culprit, word.size(), kMaxWordBytes);
  }
  return {};
}

Result<void> check_name(std::string_view field, const std::string& name) {
  if (name.empty()) return {};
  const std::string what = fmt::format("the {}", field);
  SHEAF_TRY(at_most(field, what, name.size(), kMaxNameBytes));
  return check_words(field, what, {&name, 1}, kMaxNameBytes);
}

Result<void> check_gpus(const Request& request) {
  SHEAF_TRY(in_range("gpus", "the number of GPUs", request.gpus, 0, kMaxCount));
  SHEAF_TRY(in_range("gpus", "GPU memory in MiB", request.gpu_memory_mib.value_or(1), 1, kMaxMib));
  SHEAF_TRY(in_range("gpus", "the part of a GPU in thousandths", request.gpu_permille,
                     request.gpu_memory_mib ? 0 : 1, kWholeGpu));
  if (request.gpu_memory_mib && request.gpus == 0) {
    return refuse("gpus", "the job asks for GPU memory, but for no GPU");
  }
  if (request.gpu_permille < kWholeGpu && (request.gpus != 1 || request.nodes > 1)) {
    return refuse("gpus", "only a job with one node and one GPU can have part of a card");
  }
  return check_words("gpus", "the GPU type", {&request.gpu_type, 1}, kMaxNameBytes);
}

Result<void> check_licences(const std::vector<NamedCount>& licences) {
  SHEAF_TRY(in_range("licences", "the number of kinds of licence", std::ssize(licences), 0,
                     kMaxLicenceKinds));
  for (std::size_t i = 0; i < licences.size(); ++i) {
    const auto& [name, count] = licences[i];
    SHEAF_TRY(check_words("licences", "a licence's name", {&name, 1}, kMaxNameBytes));
    SHEAF_TRY(in_range("licences", "the number of licences", count, 1, kMaxCount));
    if (name != lower(name) || (i > 0 && licences[i - 1].name >= name)) {
      return refuse("licences", "licences must be in lower case, in order, and each named once");
    }
  }
  return {};
}

Result<void> check_sites(const Request& request) {
  const SiteWishes& sites = request.sites;
  for (const auto* names : {&sites.only, &sites.never, &sites.preferred, &sites.sealed_to}) {
    SHEAF_TRY(check_words("site", "the list of sites", *names, kMaxWordBytes));
  }
  return {};
}

Result<void> check_benchmark(const Request& request) {
  if (!request.benchmark) return {};
  const auto& [name, score, time, pace] = *request.benchmark;
  SHEAF_TRY(check_name("benchmark", name));
  if (!is_score(score) || !is_score(pace)) return refuse("benchmark", "a score must be above 0");
  return in_range("time", "the time limit in seconds", time.value_or(Seconds{1}).count(), 1,
                  kMaxTime.count());
}

Result<void> check_cpu_share(const Request& request) {
  if (!request.min_cpu_share) return {};
  const auto& [percent, over] = *request.min_cpu_share;
  SHEAF_TRY(in_range("min-cpu-share", "the share in per cent", percent, 1, 100));
  return in_range("min-cpu-share", "its time in seconds", over.count(), 1, kMaxTime.count());
}

Result<void> check_checkpoint(const Request& request) {
  if (!request.checkpoint) return {};
  const auto& [signal, every, grace, transparent] = *request.checkpoint;
  if (transparent && (!request.portable || request.nodes > 1 || request.gpus > 0))
    return refuse("checkpoint",
                  "only a portable job with one node and no GPU can checkpoint transparently");
  if (transparent && signal != Checkpointing{}.signal)
    return refuse("checkpoint", "a job that checkpoints transparently gets no signal");
  if (request.interactive) return refuse("checkpoint", "an interactive job cannot checkpoint");
  if (!request.sites.sealed_to.empty())
    return refuse("checkpoint", "a sealed job cannot checkpoint, since that would not be sealed");
  if (signal < 1 || signal >= NSIG || signal == SIGKILL || signal == SIGSTOP)
    return refuse("checkpoint", "the checkpoint signal must be one that a program can handle");
  SHEAF_TRY(in_range("checkpoint", "the seconds between checkpoints", every.count(), 0,
                     kMaxTime.count()));
  return in_range("checkpoint", "the seconds in which to save", grace.count(), 1,
                  kLongestSave.count());
}

Result<void> check(const Request& request) {
  SHEAF_TRY(check_cpu_share(request));
  SHEAF_TRY(check_checkpoint(request));
  SHEAF_TRY(check_sites(request));
  SHEAF_TRY(check_benchmark(request));
  SHEAF_TRY(in_range("nodes", "the number of nodes", request.nodes, 1, kMaxCount));
  SHEAF_TRY(in_range("cpus", "the number of ranks", request.ranks, request.nodes, kMaxCount));
  SHEAF_TRY(in_range("cpus", "the number of CPUs", request.cpus_per_rank, 1, kMaxCount));
  SHEAF_TRY(in_range("cpus", "the number of CPUs",
                     std::int64_t{request.ranks} * request.cpus_per_rank, 1, kMaxCount));
  SHEAF_TRY(check_gpus(request));
  SHEAF_TRY(check_licences(request.licences));
  SHEAF_TRY(in_range("memory", "memory in MiB", request.memory_mib.value_or(1), 1, kMaxMib));
  SHEAF_TRY(in_range("tmp", "scratch space in MiB", request.tmp_mib.value_or(1), 1, kMaxMib));
  SHEAF_TRY(check_words("nodelist", "the node list", request.on_nodes, kMaxWordBytes));
  SHEAF_TRY(check_words("nodelist", "the node list", request.not_on_nodes, kMaxWordBytes));
  SHEAF_TRY(check_words("pool", "the list of pools", request.pools, kMaxWordBytes));
  SHEAF_TRY(check_words("software", "the list of software", request.software, kMaxWordBytes));
  std::vector<std::string> expressions{request.requirements};
  for (const auto& [name, value] : request.attributes) expressions.push_back(name + value);
  SHEAF_TRY(check_words("requirements", "the requirements", expressions, kMaxWordBytes));
  SHEAF_TRY(check_words("rank", "the rank", {&request.rank, 1}, kMaxWordBytes));
  return in_range("time", "the time limit in seconds", request.time.value_or(Seconds{1}).count(), 1,
                  kMaxTime.count());
}

Result<void> check(const Program& program) {
  if (program.interpreter.empty() && program.arguments.empty()) {
    return refuse("command", "the job has neither a script nor a command");
  }
  if (!program.directory.starts_with('/')) {
    return refuse("directory", "the job's directory must be an absolute path");
  }
  if (program.output.empty()) return refuse("output", "the job has no output file");
  SHEAF_TRY(check_words("command", "the command", program.arguments, kMaxCommandBytes));
  SHEAF_TRY(check_words("command", "the interpreter", program.interpreter, kMaxWordBytes));
  SHEAF_TRY(check_words("each", "the list of columns", program.columns, kMaxWordBytes));
  const std::vector texts{program.script_name, program.directory, program.submit_directory,
                          program.submit_host, program.input,     program.output,
                          program.error,       program.comment};
  SHEAF_TRY(check_words("output", "the job's paths and comment", texts, kMaxWordBytes));
  // Each %x in them may become the job's name.
  for (const std::string* path : {&program.input, &program.output, &program.error})
    SHEAF_TRY(at_most("output", "the path of an input or output", path->size(), kLongestPath));
  if (program.luggage) {
    SHEAF_TRY(check_words("build", "the build step", program.luggage->build, kMaxCommandBytes));
  }
  if (program.signal) {
    SHEAF_TRY(in_range("signal", "the signal number", program.signal->number, 1, NSIG - 1));
    SHEAF_TRY(in_range("signal", "the signal's lead in seconds", program.signal->before.count(), 0,
                       kMaxTime.count()));
  }
  return in_range("umask", "the umask", program.umask, 0, 0777);
}

// How often a task's command and streams have each column's value filled in.
std::vector<std::size_t> uses_of_columns(const Program& program) {
  std::map<std::string_view, std::size_t> places;
  for (std::size_t at = 0; at < program.columns.size(); ++at)
    places.emplace(program.columns[at], at);
  std::vector<std::size_t> uses(program.columns.size());
  const auto count = [&](const std::string& text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
      const auto name = placeholder_at(text, at);
      if (const auto place = name ? places.find(*name) : places.end(); place != places.end())
        ++uses[place->second];
    }
  };
  std::ranges::for_each(program.arguments, count);
  for (const std::string* path : {&program.input, &program.output, &program.error}) count(*path);
  return uses;
}

Result<void> check_sweep(const Submission& submission) {
  const auto& rows = submission.rows;
  if (rows.empty() && submission.program.columns.empty()) return {};
  SHEAF_TRY(in_range("each", "the number of rows", std::ssize(rows), 1, kMaxSweepRows));
  // A visitor is one task, and brings only its own row.
  const bool is_visitor = submission.program.origin.has_value();
  const std::optional<IndexSet> array = is_visitor ? IndexSet(0) : submission.terms.array;
  const TaskIndex first = is_visitor ? 0 : first_row_task(submission.program);
  const std::size_t last = first + rows.size() - 1;
  if (!array || array->front() < first || array->back() > last) {
    return refuse("array", fmt::format("this sweep's tasks are numbered {} to {}", first, last));
  }
  SHEAF_TRY(in_range("each", "the number of columns", std::ssize(submission.program.columns), 0,
                     kMostColumns));
  const std::vector<std::size_t> uses = uses_of_columns(submission.program);
  for (const SweepRow& row : rows) {
    if (row.size() != submission.program.columns.size()) {
      return refuse("each", "every row of a sweep needs one value for each column");
    }
    SHEAF_TRY(check_words("each", "a row of the sweep", row, kMaxWordBytes));
    std::size_t filled = 0;
    for (std::size_t at = 0; at < row.size(); ++at) filled += uses[at] * row[at].size();
    SHEAF_TRY(at_most("each", "what a row puts into the command", filled, kMaxCommandBytes));
  }
  return {};
}

Result<void> check_images(const Request& request, const Program& program) {
  for (const std::string& image : program.images) {
    if (Result<void> checked = check_image(image, request.portable); !checked) {
      checked.error().field = "container";
      return checked;
    }
  }
  if (program.is_closed()) return {};
  Request implied = request;
  note_needs(implied, program);
  if (implied != request)
    return invalid("a request's uses_web, needs_porter and image must be those of its program");
  const bool is_tes = program.dialect == Dialect::tes;
  if (is_tes ? program.images.empty() : program.images.size() > 1)
    return refuse("container", "a job has one image, and a TES task one for each executor");
  if (program.images.empty()) return {};
  if (!request.software.empty() || (program.luggage && !program.luggage->conda.empty()))
    return refuse(
        "container",
        "a job in a container has its image's software, so it can have no --software or --conda");
  if (request.checkpoint.value_or(Checkpointing{}).transparent)
    return refuse("container", "a job in a container cannot checkpoint transparently");
  return {};
}

// A TES engine passes the script on, so it must ask for nothing that a portable job may not have.
Result<void> check_tes_task(const Submission& submission) {
  const Program& program = submission.program;
  if (program.dialect != Dialect::tes || program.is_closed()) return {};
  const auto task = SHEAF_TRY(tes::read<tes::Task>(submission.script));
  SHEAF_TRY(tes::check(task));
  if (tes::images_in(task) != program.images)
    return refuse("container", "a TES task's images must be those of its executors");
  if (!submission.terms.request.portable) return {};
  for (const std::string& url : tes::urls_in(task)) SHEAF_TRY(check_url(url));
  return {};
}

}  // namespace

std::string folder_of_child(JobId child) { return fmt::format("job-{}", raw(child)); }

std::string directory_of(const Program& program, JobId job) {
  if (!program.has_own_folder) return program.directory;
  return program.directory + (program.directory.ends_with('/') ? "" : "/") + folder_of_child(job);
}

void note_needs(Request& request, const Program& program) {
  const std::optional<Luggage>& luggage = program.luggage;
  request.image = kind_of_images(program.images);
  request.uses_web = luggage && (!luggage->downloads.empty() || !luggage->uploads.empty() ||
                                 std::ranges::any_of(program.images, is_url));
  // A TES service sees to a task's uploads by itself.
  request.needs_porter =
      luggage && program.dialect != Dialect::tes &&
      (!luggage->conda.empty() || !luggage->build.empty() || !luggage->uploads.empty());
}

Result<void> check(const Terms& terms) {
  if (terms.name.empty()) return refuse("name", "the job's name is empty");
  SHEAF_TRY(check_name("name", terms.name));
  SHEAF_TRY(check_name("queue", terms.queue));
  SHEAF_TRY(check_name("account", terms.account));
  SHEAF_TRY(check_name("account", terms.project));
  if (terms.mail) SHEAF_TRY(check_name("mail", terms.mail->to));
  SHEAF_TRY(check_name("reservation", terms.reservation));
  SHEAF_TRY(check(terms.request));
  if (terms.array && terms.array->empty()) return refuse("array", "the array has no tasks");
  if (terms.array && terms.request.interactive)
    return refuse("array", "an interactive job cannot be an array");
  if (const auto& company = terms.company) {
    SHEAF_TRY(in_range("reservation", "the number of parts", company->parts, 1, kMaxCount));
    SHEAF_TRY(in_range("reservation", "the part", company->part, 0, company->parts - 1));
  }
  SHEAF_TRY(in_range("array", "the throttle", terms.throttle, 0, kMaxTasks));
  if (terms.throttle > 0 && !terms.array) return refuse("array", "only an array has a throttle");
  SHEAF_TRY(in_range("dependency", "the number of dependencies", std::ssize(terms.dependencies), 0,
                     kMaxDependencies));
  return in_range("retries", "the number of retries", terms.retries, 0, kMaxRetries);
}

Result<void> check(const Submission& submission) {
  SHEAF_TRY(check_name("key", submission.key));
  SHEAF_TRY(check(submission.terms));
  SHEAF_TRY(check(submission.program));
  SHEAF_TRY(at_most("script", "the script", submission.script.size(), kMaxScriptBytes));
  SHEAF_TRY(
      check_words("environment", "the environment", submission.environment, kMaxEnvironmentBytes));
  SHEAF_TRY(check_sweep(submission));
  std::int64_t budget = kMostFilledBytes;
  SHEAF_TRY(check_luggage(submission, budget));
  SHEAF_TRY(check_images(submission.terms.request, submission.program));
  return check_tes_task(submission);
}

}  // namespace sheaf
