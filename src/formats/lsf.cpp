// lsf.cpp: the options of bsub in LSF.
#include <fmt/core.h>

#include <array>
#include <csignal>

#include "base/size.h"
#include "base/text.h"
#include "formats/calendar.h"
#include "formats/dialects.h"
#include "formats/expressions.h"
#include "formats/handlers.h"

namespace sheaf {
namespace {

// The unit of a bare number is a setting of each LSF cluster, so say how it was read.
Result<Share> parse_size(Wishes& wishes, std::string_view text, std::int64_t default_unit) {
  const auto [amount, basis] = cut(text, '/');
  const bool bare = amount.find_first_not_of("0123456789.") == std::string_view::npos;
  const auto& ask_site = wishes.submitter.lsf_memory_unit;
  const auto site_unit = bare && ask_site ? ask_site() : std::nullopt;
  const std::int64_t bytes = SHEAF_TRY(parse_bytes(amount, site_unit.value_or(default_unit)));
  if (bare) {
    wishes.warn(fmt::format("{} has no unit, so it is read as {}, by {}; write one, as in 4GB",
                            in_quotes(amount), bytes_in_words(bytes),
                            site_unit ? "this site's setting" : "LSF's default"));
  }
  return Share{bytes, basis == "task" ? Per::rank : Per::node};
}

Result<void> set_memory_limit(Wishes& wishes, std::string_view value) {
  if (value.ends_with('!')) value.remove_suffix(1);  // Marks a hard limit, as all of ours are.
  const Share limit = SHEAF_TRY(parse_size(wishes, value, kKiB));
  wishes.memory["limit"] = limit;
  return {};
}

Result<void> set_gpus(Wishes& wishes, std::string_view value) {
  if (wishes.gpus.amount == 0) wishes.gpus = {1};
  for (const std::string_view part : words_in(value, ": ")) {
    const auto [name, setting] = cut(part, '=');
    if (name == "num") {
      const auto [number, basis] = cut(setting, '/');
      const int count = SHEAF_TRY(parse_count_or_zero(number));
      wishes.gpus = {count, basis == "task" ? Per::rank : Per::node};
    } else if (name == "gmodel") {
      wishes.terms.request.gpu_type = cut(setting, '-').first;
    } else if (name == "gmem") {
      wishes.terms.request.gpu_memory_mib = to_mib(SHEAF_TRY(parse_bytes(setting, kMiB)));
    } else if (!is_one_of(part, "- j_exclusive=yes mode=shared mps=no")) {
      warn_ignored(wishes, "-gpu " + in_quotes(part), "a job has whole GPUs to itself");
    }
  }
  return {};
}

// One item of a rusage[] or span[] section.
Result<void> require(Wishes& wishes, std::string_view section, std::string_view item) {
  const auto [key, text] = cut(item, '=');
  const std::string name = fmt::format("{}.{}", section, trim(key));
  const std::string_view value = trim(text);
  if (name == "rusage.mem" || name == "rusage.tmp") {
    const Share size = SHEAF_TRY(parse_size(wishes, value, kMiB));
    wishes.claim(name == "rusage.mem" ? "memory" : "tmp");
    (name == "rusage.mem" ? wishes.memory["rusage"] : wishes.tmp) = size;
  } else if (is_one_of(name, "rusage.ngpus_physical rusage.ngpus_excl_p rusage.ngpus")) {
    wishes.claim("gpus");
    return set_gpus(wishes, fmt::format("num={}", value));
  } else if (name == "span.ptile") {
    wishes.claim("nodes");
    return set_parsed<&Wishes::ranks_per_node, parse_count>(wishes, value);
  } else if (name == "span.hosts" && value == "1") {
    wishes.nodes = 1;
  } else {
    warn_ignored(wishes, in_quotes(fmt::format("{}[{}]", section, item)), kNoEffect);
  }
  return {};
}

// "mem>=4GB" or "tmp>1GB".
std::optional<std::string> size_condition(Wishes& wishes, std::string_view text) {
  const auto [name, rest] = cut(text, '>');
  const bool is_memory = trim(name) == "mem";
  if (!is_memory && trim(name) != "tmp") return std::nullopt;
  const bool may_equal = rest.starts_with('=');
  const Result<Share> size = parse_size(wishes, trim(rest.substr(may_equal ? 1 : 0)), kMiB);
  if (!size) return std::nullopt;
  return fmt::format("TARGET.{} >{} {}", is_memory ? "Memory" : "Disk", may_equal ? "=" : "",
                     size->amount / (is_memory ? kMiB : kKiB));
}

// Names joined by && and || are features. Other comparisons are of LSF's own measures.
void select_hosts(Wishes& wishes, std::string_view text) {
  std::optional<std::string> condition = feature_condition(text);
  if (!condition) condition = size_condition(wishes, text);
  if (condition) {
    wishes.claim("requirements");
    wishes.conditions[*condition] = *condition;
  } else {
    warn_ignored(wishes, "-R " + in_quotes(text), kNoFeatures);
  }
}

// "select[avx2] rusage[mem=4GB:tmp=1GB] span[hosts=1]"; what is in no section selects hosts.
Result<void> set_requirements(Wishes& wishes, std::string_view text) {
  while (!(text = trim(text)).empty()) {
    const auto [head, rest] = cut(text, '[');
    if (head.size() == text.size()) {
      select_hosts(wishes, text);
      break;
    }
    const auto [body, after] = cut(rest, ']');
    if (body.size() == rest.size()) return invalid(in_quotes(text) + " lacks a ]");
    const std::string_view lead = trim(head);
    const std::string_view section = lead.substr(lead.rfind(' ') + 1);
    if (lead.find_first_of("{}*") != std::string_view::npos) {
      return unsupported("a compound requirement", "ask for one kind of node");
    }
    if (section.size() < lead.size()) select_hosts(wishes, trim(lead.substr(0, lead.rfind(' '))));
    if (section == "rusage" || section == "span") {
      for (const std::string_view item : words_in(body, ",:")) {
        SHEAF_TRY(require(wishes, section, item));
      }
    } else if (section == "select") {
      select_hosts(wishes, body);
    } else {
      warn_ignored(wishes, in_quotes(fmt::format("{}[{}]", section, body)), kNoFeatures);
    }
    text = after;
  }
  return {};
}

// "name[1-100:2]%10"
Result<void> set_name(Wishes& wishes, std::string_view value) {
  const auto [name, rest] = cut(value, '[');
  wishes.terms.name = name;
  if (name.size() == value.size()) return {};
  const auto [ranges, throttle] = cut(rest, ']');
  if (ranges.size() == rest.size() || !(throttle.empty() || throttle.starts_with('%'))) {
    return invalid(fmt::format("{} is not an array such as name[1-100]%10", in_quotes(value)));
  }
  wishes.claim("array");
  return set_array(wishes, std::string(ranges).append(throttle));
}

Result<TimeLimit> parse_run_limit(std::string_view value) {
  // A host model may follow, against whose speed LSF scales the limit.
  const std::string_view clock = cut(value, '/').first;
  const auto limit = parse_clock(clock, std::chrono::minutes{1});
  if (limit && split(clock, ':').size() <= 2) return unless_zero(*limit);
  return invalid(fmt::format("{} is not a run limit", in_quotes(value)),
                 "write it as [hours:]minutes");
}

// Of a range such as 4,16, the fewest will do.
Result<int> parse_slots(std::string_view value) { return parse_count(cut(value, ',').first); }

Result<void> add_condition(Wishes& wishes, std::string_view condition) {
  const auto parts = words_in(condition, "() \t\"'");
  const std::string_view test = parts.size() == 2 ? parts[0] : "done";
  if (parts.empty() || parts.size() > 2 || !is_one_of(test, "done post_done ended exit started") ||
      condition.find_first_of("!,") != std::string_view::npos) {
    return unsupported("the condition " + in_quotes(trim(condition)),
                       "use done, ended, exit or started, each with one job id");
  }
  std::string_view id = parts.back();
  auto kind = test == "ended"     ? DependencyKind::afterany
              : test == "exit"    ? DependencyKind::afternotok
              : test == "started" ? DependencyKind::after
                                  : DependencyKind::afterok;
  if (id.ends_with("[*]")) {
    if (kind != DependencyKind::afterok) return unsupported(in_quotes(id), "only done takes [*]");
    kind = DependencyKind::aftercorr;
    id = cut(id, '[').first;
  }
  const TaskRef on = SHEAF_TRY(parse_foreign_id(id));
  wishes.terms.dependencies.push_back({kind, on});
  return {};
}

Result<void> set_dependencies(Wishes& wishes, std::string_view value) {
  wishes.terms.any_dependency = value.find('|') != std::string_view::npos;
  if (wishes.terms.any_dependency && value.find('&') != std::string_view::npos) {
    return unsupported("mixing && and ||", "use one of them");
  }
  wishes.terms.dependencies.clear();
  for (const std::string_view condition : words_in(value, "&|")) {
    SHEAF_TRY(add_condition(wishes, condition));
  }
  return {};
}

template <auto Member, OpenMode Mode>
Result<void> set_stream(Wishes& wishes, std::string_view value) {
  wishes.lsf_open_modes.insert(Mode);
  return set_path<Member>(wishes, value);
}

Result<void> set_hosts(Wishes& wishes, std::string_view value) {
  std::vector<std::string>& hosts = wishes.terms.request.on_nodes;
  hosts.clear();
  for (const std::string_view host : words_in(value)) {
    hosts.emplace_back(host.substr(0, host.find_first_of("+!")));  // These mark preferences.
  }
  if (std::erase(hosts, "others") > 0) {
    warn_ignored(wishes, "-m with 'others'", "Sheaf takes no preferences among nodes");
    hosts.clear();
  }
  return {};
}

Result<void> set_working_directory(Wishes& wishes, std::string_view value) {
  if (value.find('%') == std::string_view::npos) return set_directory(wishes, value);
  return unsupported("a pattern in the directory", "make it and change to it in the script");
}

// "all, ~DROPPED, NAME=value", "none" or "NAME, NAME=value".
Result<void> set_environment(Wishes& wishes, std::string_view value) {
  wishes.inherit = Inherit::login;
  std::string rest;
  for (const std::string_view part : split(value, ',')) {
    const std::string_view item = trim(part);
    if (item == "all") {
      wishes.inherit = Inherit::everything;
    } else if (item.starts_with('~')) {
      wishes.variables[std::string(item.substr(1))].reset();
    } else if (item != "none") {
      rest.append(part).append(",");
    }
  }
  return set_variables(wishes, rest);
}

Result<void> set_login_shell(Wishes& wishes, std::string_view value) {
  wishes.inherit = Inherit::login;
  wishes.shell = value;
  return {};
}

WarningSignal& warning_signal(Wishes& wishes) {
  std::optional<WarningSignal>& signal = wishes.program.signal;
  return signal ? *signal : signal.emplace(WarningSignal{.number = SIGUSR2});
}

Result<void> set_warning_action(Wishes& wishes, std::string_view value) {
  const int number = SHEAF_TRY(parse_signal(value));
  warning_signal(wishes).number = number;
  return {};
}

Result<void> set_warning_time(Wishes& wishes, std::string_view value) {
  const TimeLimit before = SHEAF_TRY(parse_run_limit(value));
  warning_signal(wishes).before = before.value_or(Seconds{});
  return {};
}

constexpr auto kHonoured = std::to_array<Honoured>({
    {{"J", 0, "NAME"}, set_name, "name"},
    {{"Jd", 0, "TEXT"}, set_text<&Program::comment>},
    {{"q", 0, "QUEUE"}, set_text<&Terms::queue>, "queue"},
    {{"B"}, mail_on<&Mailing::on_begin>, "mail"},
    {{"N"}, mail_on<&Mailing::on_end>, "mail"},
    {{"Ne"}, mail_on<&Mailing::on_failure>, "mail"},
    {{"u", 0, "ADDRESS"}, set_mail_address},
    {{"U", 0, "ID"}, set_text<&Terms::reservation>, "reservation"},
    {{"P", 0, "PROJECT"}, set_text<&Terms::account>, "account"},
    {{"n", 0, "SLOTS"}, set_parsed<&Wishes::ranks, parse_slots>, "cpus"},
    {{"nnodes", 0, "N"}, set_parsed<&Wishes::nodes, parse_count>, "nodes"},
    {{"W", 0, "TIME"}, set_parsed<&Request::time, parse_run_limit>, "time"},
    {{"M", 0, "SIZE"}, set_memory_limit, "memory"},
    {{"R", 0, "REQUIREMENTS"}, set_requirements},
    {{"gpu", 0, "GPUS"}, set_gpus, "gpus"},
    {{"m", 0, "HOSTS"}, set_hosts, "nodelist"},
    {{"x"}, set_to<&Request::exclusive, true>, "cpus"},
    {{"o", 0, "PATH"}, set_stream<&Wishes::output, OpenMode::append>},
    {{"oo", 0, "PATH"}, set_stream<&Wishes::output, OpenMode::fresh>},
    {{"e", 0, "PATH"}, set_stream<&Wishes::error, OpenMode::append>},
    {{"eo", 0, "PATH"}, set_stream<&Wishes::error, OpenMode::fresh>},
    {{"i", 0, "PATH"}, set_path<&Wishes::input>},
    {{"cwd", 0, "DIR"}, set_working_directory},
    {{"env", 0, "VARIABLES"}, set_environment},
    {{"L", 0, "SHELL"}, set_login_shell},
    {{"w", 0, "CONDITIONS"}, set_dependencies, "dependency"},
    {{"ti"}, already_so},
    {{"b", 0, "TIME"}, set_begin<parse_colon_time>},
    {{"H"}, set_to<&Terms::hold, true>},
    {{"K"}, set_to<&Wishes::wait, true>},
    {{"r"}, set_to<&Terms::requeue, true>},
    {{"rn"}, set_to<&Terms::requeue, false>},
    {{"wa", 0, "SIGNAL"}, set_warning_action, "signal"},
    {{"wt", 0, "TIME"}, set_warning_time, "signal"},
});

constexpr auto kUnhonoured = std::to_array<Unhonoured>({
    {Verdict::ignored, "notify=", kNoMail},
    {Verdict::ignored, "sp=", kNoPriorities},
    {Verdict::ignored,
     "G= g= a= app= sla= Lp= clusters= network= ext= extsched= alloc_flags=", kOtherCluster},
    {Verdict::ignored, "c= C= D= F= S= T= p= v= ul hl", kNoSuchLimit},
    {Verdict::ignored, "We= k= mig= ar rnc= freq= eptl= ptl= Zs", kNoEffect},
    {Verdict::refused, "I Ip Is IS ISp ISs IX XF tty", kNoTerminal},
    {Verdict::refused, "f= is= data= stage=", kNoStaging},
    {Verdict::refused, "t=", kNoDeadlines},
    {Verdict::refused, "E= Ep=", "run the command in the script instead"},
    {Verdict::refused, "Q=", "use --retries"},
    {Verdict::refused, "outdir=", "name the directory in -o and -e"},
    {Verdict::refused, "s= jsdl= jsdl_strict= pack= hostfile= csm= json= yaml=", kNoCounterpart},
});

}  // namespace

const Rulebook& lsf_rules() {
  static const Rulebook kRules(Rulebook::Syntax::words, kHonoured, kUnhonoured);
  return kRules;
}

void conclude_lsf(Wishes& wishes) {
  // One mode serves both files, and appending is the one that destroys nothing.
  if (wishes.lsf_open_modes.contains(OpenMode::append)) wishes.program.open_mode = OpenMode::append;
  if (wishes.lsf_open_modes.size() > 1) {
    wishes.warn("-o and -e append while -oo and -eo overwrite; with both kinds, both files append");
  }
}

}  // namespace sheaf
