#include "formats/condor.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "classad/analysis.h"
#include "formats/condor_commands.h"
#include "formats/condor_file.h"
#include "formats/condor_words.h"
#include "formats/expressions.h"
#include "formats/values.h"

namespace sheaf::condor {
namespace {

constexpr std::string_view kOwnAttribute = "my.";
constexpr std::size_t kWorkOfMacro = 16;  // For each job.

struct Spelling {
  const Command* command;
  std::string_view name;
  std::size_t order;  // Among the command's names.
};

const std::map<std::string, Spelling>& spellings() {
  static const auto kAll = [] {
    std::map<std::string, Spelling> all;
    for (const Command& command : commands()) {
      for (const std::string_view name : words_in(command.names)) {
        all.insert({squeezed(name), {&command, name, all.size()}});
      }
    }
    return all;
  }();
  return kAll;
}

// RequestMemory, the attribute's name, is as good as request_memory.
const Spelling* spelling_of(std::string_view name) {
  const auto found = spellings().find(squeezed(name));
  return found == spellings().end() ? nullptr : &found->second;
}

// As HTCondor does, keeps a compiled program to nodes like this one, unless the file says which.
void require_architecture(Wishes& wishes) {
  const auto program = wishes.inputs.source_of(wishes.program.arguments.front(), 0);
  const auto requirements = classad::parse(wishes.terms.request.requirements);
  const auto is_arch = [](const classad::Reference& it) { return lower(it.name) == "arch"; };
  utsname host{};
  if (!first_line_of(program.value_or("")).starts_with("\177ELF") || uname(&host) != 0 ||
      (requirements && std::ranges::any_of(classad::mentions(*requirements).attributes, is_arch))) {
    return;
  }
  wishes.conditions["architecture"] = architecture_condition(host.machine);
}

class Reader {
 public:
  explicit Reader(Wishes& wishes)
      : wishes_(wishes), macros_(wishes), subject_{wishes, macros_}, jobs_(wishes) {}

  Result<void> read(const TextFile& file) {
    macros_.set("SUBMIT_FILE", wishes_.program.script_name);
    for (const std::string& word : std::exchange(wishes_.program.arguments, {})) {
      const auto [name, text] = cut(word, '=');
      if (name == word || !is_macro_name(trim(name))) {
        return fail(ErrorCode::usage,
                    in_quotes(word) + " follows a submit file, and is not NAME=value",
                    "options go before the file");
      }
      macros_.set(trim(name), std::string(trim(text)), "the command line");
    }
    SHEAF_TRY(read_statements(file, macros_, wishes_, [&] { return take_job(file); }));
    for (const auto& [key, macro] : macros_.all()) SHEAF_TRY(judge_unused(key, macro));
    wishes_.where = file.name;
    SHEAF_TRY(jobs_.settle(subject_.habits));
    if (!wishes_.terms.array) wishes_.terms.throttle = 0;
    require_architecture(wishes_);
    return {};
  }

 private:
  Result<Said> value_of(const Macro& macro) {
    wishes_.where = macro.place;
    const std::string place = fmt::format("{}: {}", macro.place, printable(macro.name));
    const auto text = macros_.expand(macro.text);
    if (!text) return fail(located(place, text.error()));
    return Said{std::string(trim(*text)), place};
  }

  void warn_once(const std::string& message) {
    if (warned_.insert(message).second) wishes_.warn(message);
  }

  Result<void> take_job(const TextFile& file) {
    SHEAF_TRY(macros_.spend(macros_.all().size() * kWorkOfMacro).map_error([&](Error error) {
      return located(file.name, std::move(error));
    }));
    std::map<const Command*, std::pair<std::size_t, const Macro*>> honoured;
    for (const auto& [key, macro] : macros_.all()) {
      const Spelling* spelling = spelling_of(key);
      if (key.starts_with(kOwnAttribute)) {
        SHEAF_TRY(take_attribute(macro));
      } else if (spelling != nullptr && !spelling->command->why.empty()) {
        SHEAF_TRY(excuse(*spelling->command, macro));
      } else if (spelling != nullptr) {
        const std::pair mine(spelling->order, &macro);
        auto& best = honoured.try_emplace(spelling->command, mine).first->second;
        if (mine.first < best.first) best = mine;
      }
    }
    Job job;
    for (const auto& [command, best] : honoured) {
      counted_.insert(lower(best.second->name));
      Said said = SHEAF_TRY(value_of(*best.second));
      if (command->own != nullptr) {
        job.*command->own = std::move(said);
      } else {
        SHEAF_TRY(apply(*command, said));
      }
    }
    if (job.executable.text.empty()) return invalid(file.name + " names no executable");
    is_first_ = false;
    return jobs_.add(job, subject_.habits);
  }

  // For what is the same for all jobs, and so is settled before the job has an id.
  std::string without_cluster(const std::string& text) {
    if (text.find(kCluster) == std::string::npos) return text;
    warn_once("$(Cluster) is 0 here; it is filled in only in arguments, variables and paths");
    return join(split_at_cluster(text), "0");
  }

  Result<void> apply(const Command& command, const Said& said) {
    std::string& last = applied_[&command];
    if (said.text == last) return {};
    last = said.text;
    const std::string_view name = words_in(command.names).front();
    if (!is_first_ && !command.is_amount) {
      return invalid(said.place + ": it differs between the file's jobs",
                     "give all of them one value, or submit them apart");
    }
    if (!is_first_)
      warn_once(fmt::format("{} differs between the jobs; all get the largest", name));
    if (said.text.empty()) return {};
    wishes_.claim(command.field);
    const auto applied = command.apply(subject_, without_cluster(said.text));
    if (!applied) return fail(located(said.place, applied.error()));
    return {};
  }

  Result<void> excuse(const Command& command, const Macro& macro) {
    if (!counted_.insert(lower(macro.name)).second) return {};
    wishes_.where = macro.place;
    // Switched off, it asks for nothing. Expanding it also marks the macros that it uses.
    const std::string text = lower(trim(macros_.expand(macro.text).value_or(macro.text)));
    if (text.empty() || (text == "false" && !lower(macro.name).starts_with("transfer"))) return {};
    if (command.verdict == Verdict::refused) {
      return unsupported(fmt::format("{}: {}", macro.place, macro.name), command.why);
    }
    warn_ignored(wishes_, macro.name, command.why);
    return {};
  }

  Result<void> take_attribute(const Macro& macro) {
    const std::string name = macro.name.substr(kOwnAttribute.size());
    const Said said = SHEAF_TRY(value_of(macro));
    const auto [first, is_new] = attributes_.try_emplace(lower(name), said.text);
    if (is_new ? !is_first_ : first->second != said.text) {
      warn_once(fmt::format("+{} differs between the jobs; all get the first job's", name));
    }
    if (!is_first_ || said.text.empty()) return {};
    auto value = checked_expression(without_cluster(said.text));
    if (!classad::is_plain_name(name)) value = invalid("this is not an attribute's name");
    if (!value) return fail(located(fmt::format("{}: +{}", macro.place, name), value.error()));
    set_attribute(wishes_.terms.request.attributes, {name, *std::move(value)});
    return {};
  }

  // Any name may be a macro, so a slip shows only in that nothing uses it.
  Result<void> judge_unused(const std::string& key, const Macro& macro) {
    if (macro.used || macro.place.empty() || counted_.contains(key) ||
        key.starts_with(kOwnAttribute)) {
      return {};
    }
    std::vector<std::string_view> names;
    for (const auto& [plain, spelling] : spellings()) names.push_back(spelling.name);
    const auto meant = spelling_of(key) == nullptr ? nearest(key, names) : std::nullopt;
    const std::string hint = meant ? fmt::format("did you mean {}?", *meant) : "";
    if (key.starts_with("request_") && spelling_of(key) == nullptr) {
      return invalid(fmt::format("{}: {} is not supported: a job can ask for cpus, memory, disk "
                                 "and gpus",
                                 macro.place, macro.name),
                     hint);
    }
    wishes_.where = macro.place;
    warn_ignored(wishes_, macro.name, "nothing uses it" + (meant ? "; " + hint : ""));
    return {};
  }

  Wishes& wishes_;
  Macros macros_;
  Subject subject_;
  Jobs jobs_;
  bool is_first_ = true;
  std::map<const Command*, std::string> applied_;  // The latest value of each.
  std::map<std::string, std::string> attributes_;  // The first value of each.
  std::set<std::string> counted_;                  // The names of commands that have had their say.
  std::set<std::string> warned_;
};

}  // namespace

Result<void> read_submit_file(const TextFile& file, Wishes& wishes) {
  wishes.program.dialect = Dialect::htcondor;
  return Reader(wishes).read(file);
}

}  // namespace sheaf::condor
