#include "formats/xrsl.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/size.h"
#include "base/text.h"
#include "formats/calendar.h"
#include "formats/expressions.h"
#include "formats/handlers.h"
#include "formats/job_environment.h"
#include "formats/rsl.h"
#include "formats/rulebook.h"
#include "formats/values.h"
#include "model/patterns.h"

namespace sheaf::rsl {
namespace {

// What is settled only when all attributes have been read.
struct Subject {
  Wishes& wishes;
  std::string executable;
  std::vector<std::string> arguments;
  std::vector<std::pair<std::string, std::string>> executables;  // Each with its place.
  TimeLimit cpu_time;
};

// Minutes, or numbers with units: "1 week", "2 days, 12 hours".
Result<TimeLimit> parse_length(std::string_view text) {
  if (const auto minutes = parse_integer<std::uint32_t>(trim(text))) {
    return unless_zero(std::chrono::minutes{*minutes});
  }
  std::string rest = lower(text);
  std::ranges::replace(rest, ',', ' ');
  Seconds total{};
  if (const std::size_t unit = rest.find("week"); unit != std::string::npos) {
    if (const auto weeks = parse_integer<std::uint16_t>(trim(rest.substr(0, unit)))) {
      total = std::chrono::weeks{*weeks};
      rest.replace(0, rest.find_first_of(" 0123456789", unit), "0s ");
    }
  }
  const auto length = parse_duration(trim(rest));
  if (length) return unless_zero(total + std::chrono::ceil<Seconds>(*length));
  return invalid(in_quotes(text) + " is not a length of time",
                 R"(write minutes, or units in quotes: "2 hours, 30 minutes")");
}

// The words of a list such as ("name" "source").
Result<std::pair<std::string, std::string>> pair_in(const Value& value, Wishes& wishes) {
  if (!value.is_list || value.words.size() < 2 || value.words[0].empty()) {
    return invalid(R"(expected pairs in brackets, such as ("name" ""))");
  }
  for (const std::string& option : std::span(value.words).subspan(2)) {
    warn_ignored(wishes, "the option " + in_quotes(option), kNoEffect);
  }
  return std::pair(value.words[0], value.words[1]);
}

std::string without_file_scheme(const std::string& path) {
  const std::size_t length = path.starts_with("file://") ? 7 : path.starts_with("file:") ? 5 : 0;
  return path.substr(length);
}

Result<void> add_input(Subject& subject, const Value& value) {
  Wishes& wishes = subject.wishes;
  const auto [name, where] = SHEAF_TRY(pair_in(value, wishes));
  const std::string source = without_file_scheme(where);
  if (is_url(source)) {
    wishes.luggage.downloads.push_back({literal_pattern(name), literal_pattern(source)});
    return wishes.inputs.reserve(name, {}, source);
  }
  // Nothing, or a size with a checksum, stands for the file of that name here.
  const bool is_here =
      source.find_first_not_of("0123456789.") == std::string::npos && !source.starts_with('.');
  return wishes.inputs.add({is_here ? name : source, wishes.base, name});
}

Result<void> add_output(Subject& subject, const Value& value) {
  Wishes& wishes = subject.wishes;
  const auto [name, where] = SHEAF_TRY(pair_in(value, wishes));
  if (name.starts_with('@')) return unsupported("a list of outputs in a file", "name a folder");
  wishes.stage_out.push_back({.from = name == "/" ? "." : literal_pattern(name),
                              .to = is_url(without_file_scheme(where))
                                        ? where
                                        : literal_pattern(without_file_scheme(where)),
                              .place = wishes.where + ": outputFiles"});
  return {};
}

Result<void> add_variable(Subject& subject, const Value& value) {
  if (!value.is_list || value.words.size() != 2 || !is_variable_name(value.words[0])) {
    return invalid(R"(expected pairs in brackets, such as ("NAME" "value"))");
  }
  subject.wishes.variables[value.words[0]] = value.words[1];
  return {};
}

using Apply = Result<void> (*)(Subject& subject, const Value& value);

template <Handler Set>
Result<void> as_option(Subject& subject, const Value& value) {
  return Set(subject.wishes, value.words.front());
}

Result<void> set_executable(Subject& subject, const Value& value) {
  const std::string& path = value.words.front();
  if (path.empty() || path.starts_with('$')) {
    return invalid(in_quotes(path) + " is not a path", "a script can expand a variable");
  }
  subject.executable = path.find_first_of("/.") == 0 ? path : "./" + path;
  return {};
}

Result<void> add_argument(Subject& subject, const Value& value) {
  subject.arguments.push_back(value.words.front());
  return {};
}

Result<void> add_executable(Subject& subject, const Value& value) {
  subject.executables.emplace_back(value.words.front(), subject.wishes.where);
  return {};
}

template <auto Member>
Result<void> set_stream(Wishes& wishes, std::string_view value) {
  return set_path<Member>(wishes, literal_pattern(value));
}

Result<Join> parse_join(std::string_view value) {
  return parse_yes_or_no(value).map(
      [](bool yes) { return yes ? Join::into_output : Join::unsaid; });
}

Result<void> set_cpu_time(Subject& subject, const Value& value) {
  subject.cpu_time = SHEAF_TRY(parse_length(value.words.front()));
  return {};
}

Result<void> set_memory(Wishes& wishes, std::string_view value) {
  wishes.memory["mem"] = {SHEAF_TRY(parse_bytes(value, kMiB)), Per::rank};
  return {};
}

Result<void> set_disk(Wishes& wishes, std::string_view value) {
  wishes.tmp = {SHEAF_TRY(parse_bytes(value, kMiB))};
  return {};
}

Result<void> set_start(Wishes& wishes, std::string_view value) {
  std::string time(value);
  std::ranges::replace(time, ' ', 'T');
  return set_begin<parse_begin>(wishes, time);
}

Result<bool> parse_reruns(std::string_view value) {
  return parse_retries(value).map([](int count) { return count > 0; });
}

Result<void> add_software(Wishes& wishes, std::string_view value) {
  wishes.terms.request.software.emplace_back(value);
  return {};
}

Result<void> set_architecture(Wishes& wishes, std::string_view value) {
  wishes.conditions["architecture"] = architecture_condition(value);
  return {};
}

Result<void> set_access(Wishes& wishes, std::string_view value) {
  if (lower(value) != "outbound") return unsupported(in_quotes(value), "nothing can dial a job");
  wishes.conditions["nodeaccess"] = R"(TARGET.Network == "all")";
  return {};
}

enum class Shape : std::uint8_t {
  word,    // One, in a relation that comes once.
  amount,  // The same, which may also be asked for with >=.
  words,
  lists,
};

struct Attribute {
  std::string_view name;
  Shape shape;
  Apply apply;
  std::string_view field;  // The key in Draft::origins.
};

// clang-format off
constexpr auto kHonoured = std::to_array<Attribute>({
  {"executable", Shape::word, set_executable, "command"},
  {"arguments", Shape::words, add_argument},
  {"environment", Shape::lists, add_variable},
  {"stdin", Shape::word, as_option<set_stream<&Wishes::input>>},
  {"stdout", Shape::word, as_option<set_stream<&Wishes::output>>},
  {"stderr", Shape::word, as_option<set_stream<&Wishes::error>>},
  {"join", Shape::word, as_option<set_parsed<&Wishes::join, parse_join>>},
  {"inputFiles", Shape::lists, add_input, "stage-in"},
  {"outputFiles", Shape::lists, add_output, "stage-out"},
  {"executables", Shape::words, add_executable},
  {"jobName", Shape::word, as_option<set_text<&Terms::name>>, "name"},
  {"queue", Shape::word, as_option<set_text<&Terms::queue>>, "queue"},
  {"wallTime", Shape::amount, as_option<set_parsed<&Request::time, parse_length>>, "time"},
  {"cpuTime", Shape::amount, set_cpu_time, "time"},
  {"memory", Shape::amount, as_option<set_memory>, "memory"},
  {"disk", Shape::amount, as_option<set_disk>, "tmp"},
  {"count", Shape::amount, as_option<set_parsed<&Wishes::ranks, parse_count>>, "cpus"},
  {"countPerNode", Shape::word, as_option<set_parsed<&Wishes::ranks_per_node, parse_count>>, "nodes"},
  {"exclusiveExecution", Shape::word, as_option<set_parsed<&Request::exclusive, parse_yes_or_no>>},
  {"runTimeEnvironment", Shape::words, as_option<add_software>, "software"},
  {"architecture", Shape::word, as_option<set_architecture>, "requirements"},
  {"nodeAccess", Shape::words, as_option<set_access>, "requirements"},
  {"startTime", Shape::word, as_option<set_start>},
  {"rerun", Shape::word, as_option<set_parsed<&Terms::requeue, parse_reruns>>},
  {"dryRun", Shape::word, as_option<set_parsed<&Wishes::dry_run, parse_yes_or_no>>},
});

constexpr auto kUnhonoured = std::to_array<Unhonoured>({
  {Verdict::ignored, "gmlog", "`sheaf show` has the job's events"},
  {Verdict::ignored, "notify", kNoMail},
  {Verdict::ignored, "priority", kNoPriorities},
  {Verdict::ignored, "gridtime benchmarks", "give a wallTime"},
  {Verdict::ignored, "cluster middleware jobreport", kOtherCluster},
  {Verdict::ignored, "lifetime cache ftpthreads acl", kNoEffect},
  {Verdict::refused, "opsys", "use --requirements"},
  {Verdict::refused, "credentialserver delegationid", "Sheaf forwards no credentials"},
  {Verdict::refused, "replicacollection action", kNoCounterpart},
});
// clang-format on

Result<void> apply(const Attribute& attribute, const Relation& relation, Subject& subject) {
  const bool at_least = relation.operation == ">=";
  const bool takes_one = attribute.shape <= Shape::amount;
  if (at_least && attribute.field == "software") {
    subject.wishes.warn(relation.name + ": Sheaf matches only that very name, not later versions");
  } else if (relation.operation != "=" && !(at_least && attribute.shape == Shape::amount)) {
    return unsupported("the comparison " + relation.operation, "use =");
  }
  if (takes_one && relation.values.size() != 1) {
    return invalid("expected one value", "put quotes round a value that has spaces");
  }
  subject.wishes.claim(attribute.field);
  for (const Value& value : relation.values) {
    if (value.is_list && attribute.shape != Shape::lists) return invalid("expected no brackets");
    SHEAF_TRY(attribute.apply(subject, value));
    // What follows the name of a runtime environment are its arguments.
    if (attribute.field == "software" && relation.values.size() > 1) {
      return unsupported("an argument to a runtime environment", "set a variable instead");
    }
  }
  return {};
}

Result<void> excuse(const Relation& relation, Wishes& wishes) {
  const std::string name = squeezed(relation.name);
  for (const Unhonoured& group : kUnhonoured) {
    if (!is_one_of(name, group.options)) continue;
    if (group.verdict == Verdict::refused) return unsupported(relation.name, group.why);
    warn_ignored(wishes, relation.name, group.why);
    return {};
  }
  std::vector<std::string_view> names(kHonoured.size());
  std::ranges::transform(kHonoured, names.begin(), &Attribute::name);
  if (const auto meant = nearest(name, names)) {
    return invalid("unknown attribute " + in_quotes(relation.name),
                   fmt::format("did you mean {}?", *meant));
  }
  warn_ignored(wishes, in_quotes(relation.name), "xRSL has no such attribute");
  return {};
}

Result<void> conclude(Subject& subject) {
  Wishes& wishes = subject.wishes;
  for (const auto& [name, place] : subject.executables) {
    wishes.where = place;
    const std::string source = wishes.inputs.source_of(name, {}).value_or(name);
    if (!is_url(source)) {
      const auto added = wishes.inputs.add({source, wishes.base, name, {}, true});
      if (!added) return fail(wishes.placed(located("executables", added.error())));
    } else if (tidy_path(name) != tidy_path(subject.executable)) {
      wishes.warn(fmt::format("{} is downloaded, so the job must chmod it", in_quotes(name)));
    }
  }
  subject.arguments.insert(subject.arguments.begin(), subject.executable);
  std::vector<std::string>& command = wishes.program.arguments;
  command.insert(command.begin(), subject.arguments.begin(), subject.arguments.end());
  // CPU time is that of all slots together.
  if (TimeLimit& limit = wishes.terms.request.time; !limit && subject.cpu_time) {
    const int slots = wishes.ranks.value_or(1);
    limit = (*subject.cpu_time + Seconds{slots - 1}) / slots;
  }
  // ARC drops a stream that has no file. Sheaf keeps it, but not among the other's lines.
  if (wishes.join == Join::unsaid && !wishes.output.text.empty()) wishes.join = Join::apart;
  if (wishes.join == Join::into_output && wishes.error.text == wishes.output.text)
    wishes.error = {};
  // Descriptions often list the logs among the outputs, but those are no files of the job's.
  std::erase_if(wishes.stage_out, [&](const Transfer& output) {
    return output.to.empty() &&
           (output.from == wishes.output.text || output.from == wishes.error.text);
  });
  wishes.names_results = wishes.terms.request.portable = true;
  return {};
}

}  // namespace

Result<void> read_description(const TextFile& file, Wishes& wishes) {
  wishes.program.dialect = Dialect::xrsl;
  Subject subject{wishes};
  std::set<std::string> seen;
  for (const Relation& relation : SHEAF_TRY(parse(file))) {
    wishes.where = file.place(relation.line);
    const std::string name = squeezed(relation.name);
    const auto attribute =
        std::ranges::find(kHonoured, name, [](const Attribute& each) { return lower(each.name); });
    if (attribute == kHonoured.end()) {
      SHEAF_TRY(excuse(relation, wishes).map_error(std::bind_front(&Wishes::placed, &wishes)));
      continue;
    }
    const bool repeats = !seen.insert(name).second && attribute->shape <= Shape::amount;
    const auto applied =
        repeats ? invalid("it is given twice") : apply(*attribute, relation, subject);
    if (!applied) return fail(wishes.placed(located(printable(relation.name), applied.error())));
  }
  if (subject.executable.empty()) return invalid(file.name + " names no executable");
  return conclude(subject);
}

}  // namespace sheaf::rsl
