#include "formats/tes_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/values.h"
#include "model/limits.h"
#include "model/patterns.h"

namespace sheaf {
namespace {

// Clients send 0 for an amount that they have not been given.
Result<std::optional<std::int64_t>> mib_of(const char* field, std::optional<double> gigabytes) {
  const double mib = std::ceil(gigabytes.value_or(0) * kKiB);
  if (mib < 0 || mib > static_cast<double>(kMaxMib))
    return invalid(fmt::format("resources.{} is out of range", field));
  return mib == 0 ? std::nullopt : std::optional(static_cast<std::int64_t>(mib));
}

Result<void> apply_parameter(const std::string& name, const std::string& value, Terms& terms) {
  Request& request = terms.request;
  if (name == "queue") terms.queue = value;
  if (name == "account") terms.account = value;
  if (name == "time") request.time = SHEAF_TRY(parse_time_limit(value));
  if (name == "site") request.sites.only = comma_list(value);
  if (name == "requirements") request.requirements = value;
  if (name == "gpus") {
    const Gpus gpus = SHEAF_TRY(parse_gpus(value));
    std::tie(request.gpus, request.gpu_type, request.gpu_permille) =
        std::tie(gpus.count, gpus.type, gpus.permille);
  }
  return {};
}

// What Sheaf passes over is taken out of the task, and noted in its log.
Result<Terms> terms_for(tes::Task& task) {
  tes::Resources& asked = task.resources;
  Terms terms{.name = task.name.empty() ? "task" : task.name.substr(0, kMaxNameBytes),
              .cpus_unsaid = asked.cpu_cores.value_or(0) == 0};
  Request& request = terms.request;
  request.cpus_per_rank = terms.cpus_unsaid ? 1 : asked.cpu_cores.value_or(1);
  request.memory_mib = SHEAF_TRY(mib_of("ram_gb", asked.ram_gb));
  request.tmp_mib = SHEAF_TRY(mib_of("disk_gb", asked.disk_gb));
  request.pools = asked.zones;
  task.logs.clear();
  for (const auto& [name, value] : tes::Texts(asked.backend_parameters)) {
    if (std::ranges::count(kBackendParameters, lower(name)) > 0) {
      SHEAF_TRY(apply_parameter(lower(name), value, terms)
                    .map_error(std::bind_front(located, "backend parameter " + name)));
      continue;
    }
    const std::string words =
        fmt::format("the backend parameter {} is not supported", in_quotes(name));
    if (asked.backend_parameters_strict.value_or(false)) return invalid(words);
    asked.backend_parameters.erase(name);
    task.logs.resize(1);
    task.logs.front().system_logs.push_back(words);
  }
  return terms;
}

// Says whether it is a shared file system's.
Result<bool> is_shared(const std::string& url) {
  if (tes::path_in(url)) return true;
  if (check_url(url)) return false;
  return invalid(in_quotes(url.substr(0, url.find('?'))) + " is not an http, https or file URL");
}

// Empty if the task must run in place.
Result<std::optional<Luggage>> luggage_for(const tes::Task& task) {
  Luggage luggage;
  bool in_place =
      std::ranges::any_of(task.executors, [](const auto& it) { return it.image.starts_with('/'); });
  for (const tes::Input& input : task.inputs) {
    if (input.is_literal()) continue;
    const bool shared = SHEAF_TRY(is_shared(input.url));
    if (!shared && input.type == tes::kDirectory)
      return invalid(in_quotes(input.path) + " is a directory, which HTTP cannot list",
                     "name each of its files");
    in_place = in_place || shared;
    luggage.downloads.push_back(
        {literal_pattern(std::string(tes::kFiles) + input.path), literal_pattern(input.url)});
  }
  for (std::size_t at = 0; const tes::Output& output : task.outputs) {
    in_place = SHEAF_TRY(is_shared(output.url)) || in_place;
    luggage.uploads.push_back({tes::place_of_output(at++), literal_pattern(output.url)});
  }
  return in_place ? std::nullopt : std::optional(std::move(luggage));
}

}  // namespace

Result<Submission> job_for(tes::Task task, Environment login) {
  SHEAF_TRY(tes::check(task));
  task.id = task.state = task.creation_time = "";
  for (tes::Input& input : task.inputs) {
    if (input.is_literal()) input.url.clear();
  }
  // No folder has this inode, so a portable task's logs stay at the site.
  Submission job{.terms = SHEAF_TRY(terms_for(task)),
                 .program = {.dialect = Dialect::tes,
                             .interpreter = {"tes"},
                             .script_name = "task",
                             .directory = "/",
                             .directory_inode = 0,
                             .output = "/dev/null"}};
  Program& program = job.program;
  program.luggage = SHEAF_TRY(luggage_for(task));
  job.terms.request.portable = program.luggage.has_value();
  if (program.luggage) {
    program.output = "task-%j.out";
  } else {
    job.environment = std::move(login);
  }
  program.images = tes::images_in(task);
  note_needs(job.terms.request, program);
  job.script = tes::text_of(task);
  return job;
}

}  // namespace sheaf
