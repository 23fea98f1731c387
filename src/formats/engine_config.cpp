#include "formats/engine_config.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/limits.h"
#include "model/patterns.h"
#include "model/trust.h"

namespace sheaf {
namespace {

using namespace keys;

// Some engines read these from a file of lines.
Result<std::string> one_line(std::string text) {
  if (printable(text) != text) return invalid("it must be one line of plain text");
  return text;
}

Result<std::string> line_in(const toml::node& value) { return text_in(value).and_then(one_line); }

Result<std::vector<std::string>> options_in(const toml::node& value) {
  auto options = texts_in(value);
  if (!options) options.error().hint = R"(give each word by itself: ["--qos", "low"])";
  return options;
}

Result<std::string> engine_name_in(const toml::node& value) {
  std::string name = SHEAF_TRY(text_in(value));
  SHEAF_TRY(check_plain_name(name, "an engine's name"));
  return name;
}

Result<std::string> spool_in(const toml::node& value) {
  std::string path = SHEAF_TRY(line_in(value));
  if (!path.starts_with('/')) return invalid("expected an absolute path");
  return path;
}

Result<std::string> storage_in(const toml::node& value) {
  std::string url = SHEAF_TRY(line_in(value));
  if (!is_url(url) && !url.starts_with('/')) return invalid("expected a URL");
  if (url.ends_with('/')) url.pop_back();
  return url;
}

Result<std::string> service_in(const toml::node& value) {
  constexpr std::string_view kBase = "/ga4gh/tes/v1";
  std::string url = SHEAF_TRY(storage_in(value));
  SHEAF_TRY(check_url(url));
  return url.ends_with("/v1") ? url : url.append(kBase);
}

Result<void> check_service(const EngineSettings& engine) {
  if (engine.kind != EngineKind::tes) {
    if (engine.tes == TesService{}) return {};
    return invalid(R"(url, token_file, storage, image, cpus and memory are for kind = "tes")");
  }
  if (engine.tes.url.empty()) return invalid("a TES service needs a url");
  if (engine.pilots.most > 0 || !engine.software.empty() || !engine.container_runtime.empty())
    return invalid("a TES service has no pilots, software or container_runtime");
  return {};
}

Result<void> check_target(const EngineTarget& target, EngineKind kind) {
  if (kind == EngineKind::tes && (!target.account.empty() || !target.options.empty()))
    return invalid(
        fmt::format("engine {} is a TES service, which takes no account or options", target.name));
  if (kind != EngineKind::htcondor || target.partition.empty()) return {};
  return invalid(fmt::format("engine {} is HTCondor, which has no partitions", target.name),
                 "choose its machines with a queue's `requirements`");
}

}  // namespace

Result<void> read_engine(const toml::node& table, const Place& place, EngineSettings& engine,
                         std::vector<Key> more) {
  std::optional<EngineKind> kind;
  std::optional<Seconds> longest_task;
  PilotTerms& pilots = engine.pilots;
  more.insert(
      more.end(),
      {key("engine.name", engine.name, engine_name_in),
       key("engine.kind", kind,
           one_of<EngineKind>(R"("slurm", "htcondor", "gridengine", "pbs", "lsf" or "tes")")),
       key("engine.partition", engine.partition, line_in),
       key("engine.account", engine.account, line_in),
       key("engine.options", engine.options, options_in),
       key("engine.spool", engine.spool, spool_in),
       key("engine.user", engine.user, line_in),
       key("engine.max_queued", engine.max_queued, from_to(1, kMaxCount)),
       key("engine.poll", engine.poll, period_in),
       key("engine.timeout", engine.timeout, period_in),
       key("engine.silence", engine.silence, period_in),
       key("engine.kill_grace", engine.kill_grace, seconds_in),
       key("engine.network", engine.network, one_of<Network>(R"("none", "staging" or "all")")),
       key("engine.unconfined", engine.unconfined, flag_in),
       key("engine.container_runtime", engine.container_runtime, runtime_in),
       key("engine.url", engine.tes.url, service_in),
       key("engine.token_file", engine.tes.token_file, path_in),
       key("engine.storage", engine.tes.storage, storage_in),
       key("engine.image", engine.tes.image, line_in),
       key("engine.cpus", engine.tes.cpus, from_to(1, kMaxCount)),
       key("engine.memory", engine.tes.memory_mib, mib_in),
       key("engine.pilots", pilots.most, from_to(0, kMaxCount)),
       key("engine.pilot_cpus", pilots.cpus, from_to(1, kMaxCount)),
       key("engine.pilot_time", pilots.time, period_in),
       key("engine.pilot_idle", pilots.idle, period_in),
       key("engine.pilot_task_time", longest_task, period_in)});
  SHEAF_TRY(read_table(table, place, more));
  if (engine.name.empty()) return place.refuse("it needs a name");
  if (!kind) return place.refuse(R"(it needs a kind, such as kind = "slurm")");
  engine.kind = *kind;
  SHEAF_TRY(check_service(engine).map_error(std::bind_front(&Place::blame, &place)));
  // A keeper shows that it lives every ten seconds.
  if (engine.silence < Seconds{15}) return place.refuse("silence must be at least 15 s");
  if (pilots.time < std::chrono::minutes{1})
    return place.refuse("pilot_time must be at least 1 min");
  if (longest_task > pilots.time / 2) {
    return place.refuse("pilot_task_time must be no more than half of pilot_time");
  }
  pilots.longest_task = longest_task.value_or(pilots.time / 4);
  return check_target(engine, engine.kind).map_error(std::bind_front(&Place::blame, &place));
}

Result<void> read_targets(const toml::node& value, const Place& place,
                          std::vector<EngineTarget>& targets) {
  const toml::table* table = value.as_table();
  if (table == nullptr) return place.refuse("expected tables headed [queue.engine.NAME]");
  for (const auto& [word, inner] : *table) {
    EngineTarget& target = targets.emplace_back(EngineTarget{std::string(word.str())});
    const Place here = place.of(word);
    SHEAF_TRY(read_table(inner, here,
                         {key(here.key + ".partition", target.partition, line_in),
                          key(here.key + ".account", target.account, line_in),
                          key(here.key + ".options", target.options, options_in)}));
  }
  return {};
}

Result<void> check_engines(const Settings& settings) {
  const std::vector<EngineSettings>& engines = settings.site.engines;
  for (const Queue& queue : settings.policy.queues) {
    for (const EngineTarget& target : queue.engines) {
      const EngineSettings* engine = find_named(engines, target.name);
      if (engine == nullptr) {
        return invalid(
            fmt::format("queue {} names the unknown engine {}", queue.name, in_quotes(target.name)),
            "declare it under [[engine]]");
      }
      SHEAF_TRY(check_target(target, engine->kind));
    }
  }
  return {};
}

}  // namespace sheaf
