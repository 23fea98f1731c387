// pbs.cpp: the options of qsub in PBS Professional and Torque.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/enum.h"
#include "base/size.h"
#include "base/text.h"
#include "formats/calendar.h"
#include "formats/dialects.h"
#include "formats/expressions.h"
#include "formats/handlers.h"

namespace sheaf {
namespace {

constexpr std::int64_t kWordBytes = 8;

// Bytes unless it says otherwise; "4mw" counts in words.
Result<std::int64_t> parse_size(std::string_view text) {
  const bool words = lower(text).ends_with('w');
  const std::int64_t amount =
      SHEAF_TRY(parse_bytes(text.substr(0, text.size() - (words ? 1 : 0)), 1));
  return words ? std::min(amount, INT64_MAX / kWordBytes) * kWordBytes : amount;
}

Result<void> set_walltime(Wishes& wishes, std::string_view value) {
  const auto [whole, fraction] = cut(value, '.');
  const auto limit = parse_clock(whole, Seconds{1});
  if (!limit || fraction.find_first_not_of(kDigits) != std::string_view::npos) {
    return invalid(fmt::format("{} is not a walltime", in_quotes(value)),
                   "write it as [[hours:]minutes:]seconds");
  }
  wishes.claim("time");
  wishes.terms.request.time = unless_zero(*limit);
  return {};
}

// The resources that may be asked for the whole job, or for each chunk or node.
Result<void> ask(Wishes& wishes, const std::string& name, std::string_view value, Per per) {
  Request& request = wishes.terms.request;
  if (is_one_of(name, "mem vmem pmem pvmem")) {
    const std::int64_t bytes = SHEAF_TRY(parse_size(value));
    if (bytes > 0 && bytes < kMiB) {
      wishes.warn(fmt::format("{}={} is only {}; did you mean to give a unit?", name,
                              printable(value), bytes_in_words(bytes)));
    }
    wishes.claim("memory");
    wishes.memory[name] = {bytes, name.starts_with('p') ? Per::rank : per};
  } else if (is_one_of(name, "ngpus gpus")) {
    const int count = SHEAF_TRY(parse_count_or_zero(value));
    wishes.claim("gpus");
    wishes.gpus = {count, per};
  } else if (is_one_of(name, "gpu_type gpu_model")) {
    request.gpu_type = value;
  } else if (is_one_of(name, "host vnode")) {
    wishes.claim("nodelist");
    request.on_nodes = {std::string(value)};
  } else if (is_one_of(name, "file scratch_local jobfs")) {
    const std::int64_t bytes = SHEAF_TRY(parse_size(value));
    wishes.claim("tmp");
    wishes.tmp = {bytes, per};
  } else {
    const bool is_limit = is_one_of(name, "cput pcput nice min_walltime soft_walltime");
    warn_ignored(wishes, "the resource " + in_quotes(name), is_limit ? kNoSuchLimit : kNoFeatures);
  }
  return {};
}

// select=2:ncpus=8:mpiprocs=4:mem=16gb of PBS Professional, and nodes=2:ppn=4:gpus=1 of Torque.
Result<void> set_chunks(Wishes& wishes, std::string_view value) {
  if (value.find('+') != std::string_view::npos) {
    return unsupported("joining different kinds of node with +", "ask for one kind");
  }
  int chunks = 1;
  int cpus = 1;
  int ranks = 1;
  const auto parts = split(value, ':');
  for (const std::string_view& part : parts) {
    const auto [key, amount] = cut(part, '=');
    const std::string name = lower(key);
    const bool leads = &part == parts.data() && key.size() == part.size();
    if (leads && key.find_first_not_of("0123456789-") != std::string_view::npos) {
      SHEAF_TRY(ask(wishes, "host", key, Per::node));
    } else if (leads || is_one_of(name, "ncpus mpiprocs ppn")) {
      const int count = SHEAF_TRY(parse_count(leads ? key : amount));
      (leads ? chunks : name == "ncpus" ? cpus : ranks) = count;
    } else if (const auto property = key == part ? feature_condition(key) : std::nullopt) {
      wishes.claim("requirements");
      wishes.conditions[name] = *property;
    } else if (name == "ompthreads") {
      wishes.variables["OMP_NUM_THREADS"] = amount;
    } else {
      SHEAF_TRY(ask(wishes, name, amount, Per::node));
    }
  }
  wishes.claim("nodes");
  wishes.claim("cpus");
  wishes.nodes = chunks;
  wishes.ranks_per_node = ranks;
  wishes.terms.request.cpus_per_rank = (cpus + ranks - 1) / ranks;
  return {};
}

void set_place(Wishes& wishes, std::string_view value) {
  for (const std::string_view word : split(value, ':')) {
    if (is_one_of(word, "excl exclhost singlejob")) {
      wishes.terms.request.exclusive = true;
    } else if (word == "pack") {
      wishes.pack = true;
    } else if (!is_one_of(word, "free scatter vscatter shared")) {
      warn_ignored(wishes, "the placement " + in_quotes(word), kNoPlacement);
    }
  }
}

Result<void> set_resources(Wishes& wishes, std::string_view list) {
  for (const std::string& resource : comma_list(list)) {
    const auto [key, value] = cut(resource, '=');
    const std::string name = lower(key);
    if (name == "walltime" || name == "max_walltime") {
      SHEAF_TRY(set_walltime(wishes, value));
    } else if (name == "select" || name == "nodes") {
      SHEAF_TRY(set_chunks(wishes, value));
    } else if (name == "ncpus" || name == "procs") {
      const int count = SHEAF_TRY(parse_count(value));
      wishes.claim("cpus");
      if (name == "procs") wishes.ranks = count;
      if (name == "ncpus") wishes.least_cpus_per_node = count;
    } else if (name == "place" || name == "naccesspolicy") {
      set_place(wishes, value);
    } else if (const auto meant =
                   nearest(name, std::array<std::string_view, 2>{"walltime", "select"})) {
      return invalid("unknown resource " + in_quotes(key), fmt::format("did you mean {}?", *meant));
    } else {
      SHEAF_TRY(ask(wishes, name, value, Per::job));
    }
  }
  return {};
}

Result<void> add_dependency(Wishes& wishes, std::string_view condition) {
  auto [word, ids] = cut(condition, ':');
  if (word.ends_with("array")) word.remove_suffix(std::string_view("array").size());
  const auto kind = word == "afterstart" ? DependencyKind::after : named<DependencyKind>(word);
  if (!kind || *kind > DependencyKind::afterany) {
    return unsupported("the dependency " + in_quotes(word),
                       "use after, afterok, afternotok or afterany");
  }
  wishes.claim("dependency");
  for (const std::string_view id : split(ids, ':')) {
    const TaskRef on = SHEAF_TRY(parse_foreign_id(id));
    wishes.terms.dependencies.push_back({*kind, on});
  }
  return {};
}

Result<void> set_umask(Wishes& wishes, std::string_view value) {
  const char* const first = value.data();
  const auto [end, error] = std::from_chars(first, first + value.size(), wishes.program.umask, 8);
  if (error == std::errc{} && end == first + value.size() && wishes.program.umask <= 0777)
    return {};
  return invalid(fmt::format("{} is not a umask such as 022", in_quotes(value)));
}

Result<void> set_attributes(Wishes& wishes, std::string_view list) {
  bool in_dependencies = false;  // Commas also separate the conditions of depend=.
  for (const std::string& attribute : comma_list(list)) {
    const auto [name, value] = cut(attribute, '=');
    const bool continues = in_dependencies && name.size() == attribute.size();
    in_dependencies = continues || name == "depend";
    if (in_dependencies) {
      SHEAF_TRY(add_dependency(wishes, continues ? name : value));
    } else if (name == "umask") {
      SHEAF_TRY(set_umask(wishes, value));
    } else if (name == "x" && lower(cut(value, ':').first) == "advres") {
      wishes.claim("reservation");
      wishes.terms.reservation = cut(value, ':').second;
    } else if (name == "block") {
      SHEAF_TRY(set_parsed<&Wishes::wait, parse_yes_or_no>(wishes, value));
    } else if (name == "max_run_subjobs") {
      SHEAF_TRY(set_parsed<&Terms::throttle, parse_throttle>(wishes, value));
    } else if (is_one_of(name, "stagein stageout sandbox")) {
      return unsupported(name, kNoStaging);
    } else {
      warn_ignored(wishes, "the attribute " + in_quotes(name), kNoEffect);
    }
  }
  return {};
}

Result<Join> parse_join(std::string_view value) {
  if (value == "oe") return Join::into_output;
  if (value == "eo") return Join::into_error;
  if (value == "n") return Join::apart;
  return invalid(fmt::format("{} is not oe, eo or n", in_quotes(value)));
}

Result<void> set_torque_array(Wishes& wishes, std::string_view value) {
  wishes.torque_array = true;
  return set_array(wishes, value);
}

// Each shell in the list may name a host, as in /bin/bash@node1.
Result<void> set_shell(Wishes& wishes, std::string_view value) {
  wishes.shell = cut(cut(value, ',').first, '@').first;
  return {};
}

constexpr auto kHonoured = std::to_array<Honoured>({
    {{"N", 0, "NAME"}, set_text<&Terms::name>, "name"},
    {{"q", 0, "QUEUE"}, set_text<&Terms::queue>, "queue"},
    {{"A", 0, "ACCOUNT"}, set_text<&Terms::account>, "account"},
    {{"P", 0, "PROJECT"}, set_text<&Terms::account>, "account"},
    {{"l", 0, "RESOURCES"}, set_resources},
    {{"W", 0, "ATTRIBUTES"}, set_attributes},
    {{"J", 0, "RANGE"}, set_array, "array"},
    {{"t", 0, "RANGE"}, set_torque_array, "array"},
    {{"o", 0, "PATH"}, set_path<&Wishes::output>},
    {{"e", 0, "PATH"}, set_path<&Wishes::error>},
    {{"j", 0, "JOIN"}, set_parsed<&Wishes::join, parse_join>},
    {{"d", 0, "DIR"}, set_directory},
    {{"w", 0, "DIR"}, set_directory},
    {{"V"}, set_to<&Wishes::inherit, Inherit::everything>},
    {{"v", 0, "VARIABLES"}, set_variables},
    {{"S", 0, "SHELL"}, set_shell},
    {{"a", 0, "TIME"}, set_begin<parse_packed_time>},
    {{"h"}, set_to<&Terms::hold, true>},
    {{"r", 0, "y|n"}, set_parsed<&Terms::requeue, parse_yes_or_no>},
    {{"n"}, set_to<&Request::exclusive, true>, "cpus"},
    {{"m", 0, "EVENTS"}, set_mail, "mail"},
    {{"M", 0, "ADDRESS"}, set_mail_address},
});

constexpr auto kUnhonoured = std::to_array<Unhonoured>({
    {Verdict::ignored, "p=", kNoPriorities},
    {Verdict::ignored, "u=", "a job runs as its submitter"},
    {Verdict::ignored, "k= R=", "output goes straight to its files, and stays"},
    {Verdict::ignored, "c= b= C= f z", kNoEffect},
    {Verdict::refused, "I X x", kNoTerminal},
    {Verdict::refused, "F=", "give the script's arguments after its name"},
    {Verdict::refused, "D= L= T=", kNoCounterpart},
});

}  // namespace

const Rulebook& pbs_rules() {
  static const Rulebook kRules(Rulebook::Syntax::letters, kHonoured, kUnhonoured);
  return kRules;
}

}  // namespace sheaf
