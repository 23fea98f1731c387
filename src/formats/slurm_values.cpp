#include "formats/slurm_values.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/enum.h"
#include "base/size.h"
#include "base/text.h"
#include "formats/handlers.h"
#include "formats/rulebook.h"
#include "formats/values.h"

namespace sheaf::slurm {
namespace {

Result<void> add_condition(std::vector<Dependency>& dependencies, std::string_view condition) {
  const bool bare_ids = condition.find_first_of(kDigits) == 0;
  const auto [word, rest] = cut(condition, ':');
  const auto kind = bare_ids ? DependencyKind::afterany : named<DependencyKind>(lower(word));
  const std::string_view ids = bare_ids ? condition : rest;
  if (!kind) {
    return invalid(fmt::format("{} is not a kind of dependency", in_quotes(word)),
                   "use after, afterok, afternotok, afterany, aftercorr or singleton");
  }
  if (*kind == DependencyKind::singleton) {
    if (!ids.empty()) return invalid("singleton takes no job id");
    dependencies.push_back({.kind = *kind});
    return {};
  }
  if (ids.empty()) return invalid(fmt::format("{} needs a job id, as in {}:12", word, word));
  for (std::string_view id : split(ids, ':')) {
    if (id.find('+') != std::string_view::npos) {
      return unsupported("the delay in " + in_quotes(id), "use --begin, or sleep in the job");
    }
    if (id.ends_with("_*")) id.remove_suffix(2);
    const TaskRef on = SHEAF_TRY(TaskRef::parse(id));
    dependencies.push_back({*kind, on});
  }
  return {};
}

}  // namespace

Result<void> set_dependencies(Wishes& wishes, std::string_view value) {
  Terms& terms = wishes.terms;
  terms.any_dependency = value.find('?') != std::string_view::npos;
  if (terms.any_dependency && value.find(',') != std::string_view::npos) {
    return invalid("',' (all of them) and '?' (any of them) cannot be mixed");
  }
  terms.dependencies.clear();
  for (const std::string_view condition : words_in(value, ",?")) {
    // In "afterok:20,21" the second id continues the first condition.
    const bool continues = condition.find_first_of(kDigits) == 0 && !terms.dependencies.empty();
    const std::string kind =
        continues ? fmt::format("{}:", name_of(terms.dependencies.back().kind)) : "";
    SHEAF_TRY(add_condition(terms.dependencies, kind + std::string(condition)));
  }
  return {};
}

Result<void> set_signal(Wishes& wishes, std::string_view value) {
  WarningSignal signal;
  if (const auto [flags, rest] = cut(value, ':'); is_one_of(upper(flags), "B R BR RB")) {
    signal.shell_only = upper(flags) != "R";
    value = rest;
  }
  const auto [name, lead] = cut(value, '@');
  const int number = SHEAF_TRY(parse_signal(name));
  signal.number = number;
  if (name.size() < value.size()) {
    const auto seconds = parse_integer<std::uint32_t>(lead);
    const Duration before = SHEAF_TRY(seconds ? Seconds{*seconds} : parse_duration(lead));
    signal.before = std::chrono::ceil<Seconds>(before);
  }
  wishes.program.signal = signal;
  return {};
}

Result<void> set_export(Wishes& wishes, std::string_view value) {
  // The last --export wins, but what another dialect's -v has set stays.
  if (wishes.program.dialect <= Dialect::slurm && !wishes.luggage.job_directory)
    wishes.variables.clear();
  wishes.inherit = Inherit::login;
  std::string variables;
  for (const std::string_view item : split(value, ',')) {
    const std::string keyword = upper(item);
    if (keyword == "ALL") {
      wishes.inherit = Inherit::everything;
    } else if (keyword == "NIL") {
      wishes.inherit = Inherit::nothing;
    } else if (keyword != "NONE") {
      variables.append(item).append(",");
    }
  }
  return set_variables(wishes, variables);
}

Result<void> set_gres(Wishes& wishes, std::string_view value) {
  if (lower(value) == "none") return ask_gpus(wishes, "0", Per::node);
  if (std::ranges::count_if(split(value, ','), [](std::string_view resource) {
        return resource.find("gpu") != std::string_view::npos;
      }) > 1) {
    return unsupported("more than one type of GPU", "ask for one type");
  }
  for (std::string_view resource : split(value, ',')) {
    if (resource.starts_with("gres/") || resource.starts_with("gres:")) resource.remove_prefix(5);
    const auto [name, amount] = cut(resource, ':');
    if (lower(name) == "gpu") {
      SHEAF_TRY(ask_gpus(wishes, amount.empty() ? "1" : amount, Per::node));
    } else if (is_one_of(lower(name), "tmp tmpdir tmpspace scratch lscratch localtmp disk nvme")) {
      warn_ignored(wishes, "--gres " + in_quotes(resource), "ask for scratch space with --tmp");
    } else {
      return unsupported(in_quotes(resource), "the only generic resource is gpu");
    }
  }
  return {};
}

Result<void> ask_gpus(Wishes& wishes, std::string_view value, Per per) {
  Gpus gpus = SHEAF_TRY(parse_gpus(value));
  wishes.gpus = {gpus.count, per};
  wishes.terms.request.gpu_permille = gpus.permille;
  wishes.terms.request.gpu_type = std::move(gpus.type);
  return {};
}

Result<void> ask_memory(Wishes& wishes, std::string_view value, Per per) {
  const std::string name = per == Per::node  ? "mem"
                           : per == Per::cpu ? "mem-per-cpu"
                                             : "mem-per-gpu";
  const std::int64_t bytes = SHEAF_TRY(parse_bytes(value, kMiB));
  for (const auto& [other, share] : wishes.memory) {
    if (other != name && share.source == wishes.source) {
      return invalid(fmt::format("it cannot be given together with --{}", other));
    }
  }
  wishes.memory = {{name, {bytes, per, wishes.source}}};
  wishes.terms.request.all_memory = bytes == 0;
  return {};
}

}  // namespace sheaf::slurm
