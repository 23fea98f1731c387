// gridengine.cpp: the options of qsub in Grid Engine.
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <csignal>

#include "base/size.h"
#include "base/text.h"
#include "formats/calendar.h"
#include "formats/dialects.h"
#include "formats/handlers.h"

namespace sheaf {
namespace {

// What Grid Engine leaves between a soft limit's signal and the kill, unless a queue says
// otherwise.
constexpr Seconds kNotifyTime{60};

// Bytes unless it says otherwise. A lower-case k, m, g or t is a power of 1000.
Result<std::int64_t> parse_size(std::string_view text) {
  if (lower(text) == "infinity") return 0;
  const std::size_t power = text.empty() ? 0 : std::string_view("kmgt").find(text.back()) + 1;
  if (power == 0) return parse_bytes(text, 1);
  SHEAF_TRY(parse_bytes(text, 1));
  return parse_bytes(text.substr(0, text.size() - 1), std::llround(std::pow(1000, power)));
}

// Seconds, or hours:minutes:seconds where an empty field is zero.
Result<TimeLimit> parse_time(std::string_view text) {
  if (lower(text) == "infinity") return TimeLimit{};
  std::vector<std::string> fields;
  for (const std::string_view field : split(text, ':')) fields.push_back(fmt::format("0{}", field));
  const auto limit = parse_clock(join(fields, ":"), Seconds{1});
  if (limit && !text.empty() && (fields.size() == 1 || fields.size() == 3)) {
    return unless_zero(*limit);
  }
  return invalid(fmt::format("{} is not a Grid Engine time", in_quotes(text)),
                 "write it as seconds, or as hours:minutes:seconds");
}

Result<void> set_resource(Wishes& wishes, const std::string& name, std::string_view value) {
  if (name == "h_rt") {
    wishes.claim("time");
    return set_parsed<&Request::time, parse_time>(wishes, value);
  }
  if (name == "s_rt") return set_parsed<&Wishes::soft_time, parse_time>(wishes, value);
  if (name == "slots") {
    wishes.claim("cpus");
    return set_parsed<&Request::cpus_per_rank, parse_count>(wishes, value);
  }
  if (is_one_of(name, "exclusive excl")) {
    return set_parsed<&Request::exclusive, parse_yes_or_no>(wishes, value.empty() ? "y" : value);
  }
  if (is_one_of(name,
                "h_vmem s_vmem h_rss s_rss h_data mem_free mf m_mem_free virtual_free vf "
                "mem rmem")) {
    const std::int64_t bytes = SHEAF_TRY(parse_size(value));
    wishes.claim("memory");
    wishes.memory[name] = {bytes, Per::cpu};
  } else if (is_one_of(name, "tmpfs tmp_free tmpspace scratch")) {
    const std::int64_t bytes = SHEAF_TRY(parse_size(value));
    wishes.claim("tmp");
    wishes.tmp = {bytes};
  } else if (is_one_of(name, "gpu gpus ngpus gpu_card")) {
    const int count =
        SHEAF_TRY(parse_count_or_zero(value.empty() || value == "true" ? "1" : value));
    wishes.claim("gpus");
    wishes.gpus = {count};
  } else if (is_one_of(name, "hostname h") &&
             value.find_first_of("*?!&(") == std::string_view::npos) {
    wishes.claim("nodelist");
    const auto hosts = words_in(value, "|");
    wishes.terms.request.on_nodes.assign(hosts.begin(), hosts.end());
  } else {
    const bool is_limit = name.starts_with("h_") || name.starts_with("s_");
    warn_ignored(wishes, "the resource " + in_quotes(name), is_limit ? kNoSuchLimit : kNoFeatures);
  }
  return {};
}

Result<void> set_resources(Wishes& wishes, std::string_view list) {
  for (const std::string& resource : comma_list(list)) {
    const auto [name, value] = cut(resource, '=');
    SHEAF_TRY(set_resource(wishes, lower(name), value));
  }
  return {};
}

// Each cluster names its own parallel environments. Those named after MPI get ranks, and the others
// threads. Of a range of slots, the fewest will do.
Result<void> set_parallel_environment(Wishes& wishes, std::string_view value) {
  const auto [name, range] = cut(value, ' ');
  const auto [fewest, most] = cut(range, '-');
  const int slots = SHEAF_TRY(parse_count(fewest.empty() && !most.empty() ? "1" : fewest));
  const bool ranks = lower(name).find("mpi") != std::string::npos || name.starts_with("orte");
  wishes.ranks = ranks ? slots : 1;
  wishes.terms.request.cpus_per_rank = ranks ? 1 : slots;
  wishes.variables["PE"] = name;
  return {};
}

template <DependencyKind Kind>
Result<void> hold_for(Wishes& wishes, std::string_view ids) {
  for (const std::string_view id : split(ids, ',')) {
    const TaskRef on = SHEAF_TRY(parse_foreign_id(id));
    wishes.terms.dependencies.push_back({Kind, on});
  }
  if (Kind == DependencyKind::aftercorr) {
    wishes.warn("with -hold_jid_ad, a task starts only if its counterpart completed");
  }
  return {};
}

Result<Join> parse_join(std::string_view value) {
  const bool joined = SHEAF_TRY(parse_yes_or_no(value));
  return joined ? Join::into_output : Join::apart;
}

// Each shell in the list may name a host, as in node1:/bin/bash.
Result<void> set_shell(Wishes& wishes, std::string_view value) {
  wishes.shell = split(cut(value, ',').first, ':').back();
  return {};
}

Result<void> only_no(Wishes& /*wishes*/, std::string_view value) {
  const bool yes = SHEAF_TRY(parse_yes_or_no(value));
  if (yes) return unsupported("'y'", kNoCounterpart);
  return {};
}

Result<void> set_validation(Wishes& wishes, std::string_view value) {
  if (is_one_of(value, "v p")) wishes.dry_run = true;
  if (is_one_of(value, "v p e")) return {};
  if (!is_one_of(value, "w n")) return invalid(in_quotes(value) + " is not e, w, n, p or v");
  warn_ignored(wishes, fmt::format("-w {}", value), "a job that can never run is always refused");
  return {};
}

constexpr auto kHonoured = std::to_array<Honoured>({
    {{"N", 0, "NAME"}, set_text<&Terms::name>, "name"},
    {{"q", 0, "QUEUE"}, set_text<&Terms::queue>, "queue"},
    {{"A", 0, "ACCOUNT"}, set_text<&Terms::account>, "account"},
    {{"ar", 0, "ID"}, set_text<&Terms::reservation>, "reservation"},
    {{"P", 0, "PROJECT"}, set_text<&Terms::account>, "account"},
    {{"l", 0, "RESOURCES"}, set_resources},
    {{"hard"}, already_so},
    {{"pe", 0, "NAME SLOTS"}, set_parallel_environment, "cpus"},
    {{"t", 0, "RANGE"}, set_array, "array"},
    {{"tc", 0, "N"}, set_parsed<&Terms::throttle, parse_throttle>, "array"},
    {{"o", 0, "PATH"}, set_path<&Wishes::output>},
    {{"e", 0, "PATH"}, set_path<&Wishes::error>},
    {{"i", 0, "PATH"}, set_path<&Wishes::input>},
    {{"j", 0, "y|n"}, set_parsed<&Wishes::join, parse_join>},
    {{"cwd"}, set_directory},
    {{"wd", 0, "DIR"}, set_directory},
    {{"V"}, set_to<&Wishes::inherit, Inherit::everything>},
    {{"v", 0, "VARIABLES"}, set_variables},
    {{"S", 0, "SHELL"}, set_shell},
    {{"a", 0, "TIME"}, set_begin<parse_packed_time>},
    {{"h"}, set_to<&Terms::hold, true>},
    {{"hold_jid", 0, "IDS"}, hold_for<DependencyKind::afterany>, "dependency"},
    {{"hold_jid_ad", 0, "IDS"}, hold_for<DependencyKind::aftercorr>, "dependency"},
    {{"r", 0, "y|n"}, set_parsed<&Terms::requeue, parse_yes_or_no>},
    {{"sync", 0, "y|n"}, set_parsed<&Wishes::wait, parse_yes_or_no>},
    {{"verify"}, set_to<&Wishes::dry_run, true>},
    {{"w", 0, "LEVEL"}, set_validation},
    {{"terse"}, set_to<&Wishes::terse, true>},
    {{"m", 0, "EVENTS"}, set_mail, "mail"},
    {{"M", 0, "ADDRESS"}, set_mail_address},
    {{"now", 0, "y|n"}, only_no},
    {{"pty", 0, "y|n"}, only_no},
});

constexpr auto kUnhonoured = std::to_array<Unhonoured>({
    {Verdict::ignored, "p= js= R=", kNoPriorities},
    {Verdict::ignored, "jc= masterq= ckpt= jsv=", kOtherCluster},
    {Verdict::ignored, "binding=", kNoPlacement},
    {Verdict::ignored, "soft", "the requests after it count as hard ones"},
    {Verdict::ignored, "notify", "for a warning before the limit, set s_rt below h_rt"},
    {Verdict::ignored, "ac= dc= sc= c= C= b= shell=", kNoEffect},
    {Verdict::refused, "dl=", kNoDeadlines},
    {Verdict::refused, "display=", kNoTerminal},
    {Verdict::refused, "@= clear", "write the options that you want in the script itself"},
});

}  // namespace

const Rulebook& gridengine_rules() {
  static const Rulebook kRules(Rulebook::Syntax::words, kHonoured, kUnhonoured);
  return kRules;
}

void conclude_gridengine(Wishes& wishes) {
  if (!wishes.soft_time) return;
  TimeLimit& limit = wishes.terms.request.time;
  const Seconds hard = limit.value_or(*wishes.soft_time + kNotifyTime);
  limit = hard;
  if (*wishes.soft_time < hard) {
    wishes.program.signal = {.number = SIGUSR1, .before = hard - *wishes.soft_time};
  } else {
    warn_ignored(wishes, "s_rt", "it is not below h_rt");
  }
}

}  // namespace sheaf
