#include "formats/job_directory.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/text.h"
#include "formats/dialects.h"
#include "formats/file_search.h"
#include "formats/job_environment.h"
#include "formats/text_file.h"
#include "formats/toml_keys.h"
#include "model/limits.h"
#include "model/patterns.h"
#include "model/workflow.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFileName = "job.toml";
constexpr std::int64_t kVersion = 1;

// Each item of a list is the option once more, or else one part of its value.
constexpr std::string_view kRepeated = "stage-in stage-out software pool";
constexpr std::string_view kJoined =
    "array dependency export nodelist exclude gres licenses licences constraint mail-type";

std::string file_in(const std::string& path) {
  return base_name(path) == kFileName ? path : path_from(path, kFileName);
}

std::vector<const toml::key*> keys_in_order(const toml::table& table) {
  std::vector<const toml::key*> keys;
  for (const auto& [key, value] : table) keys.push_back(&key);
  std::ranges::stable_sort(keys, {}, [](const toml::key* key) { return key->source().begin.line; });
  return keys;
}

Result<void> check_version(const toml::node& value) {
  if (value.value_exact<std::int64_t>() == kVersion) return {};
  return invalid(fmt::format("this Sheaf reads only version {}", kVersion));
}

// As it would be typed after the option.
Result<std::string> word_in(const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* number = value.as_integer()) return std::to_string(number->get());
  if (const auto* real = value.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* flag = value.as_boolean()) return flag->get() ? "true" : "false";
  if (!value.is_value()) return invalid("expected one value, not a list or a table");
  std::ostringstream date;
  if (const auto* both = value.as_date_time()) date << both->get();
  if (const auto* day = value.as_date()) date << day->get();
  if (const auto* time = value.as_time()) date << time->get();
  return date.str();
}

Result<std::vector<std::string>> words_of(const toml::array& items) {
  std::vector<std::string> words;
  for (const toml::node& item : items) words.push_back(SHEAF_TRY(word_in(item)));
  return words;
}

Result<std::vector<std::string>> command_in(const toml::node& value) {
  const toml::array* items = value.as_array();
  if (items == nullptr || items->empty()) {
    return invalid(R"(expected a list of words, such as ["./solve", "in.dat"])",
                   "shell text goes in the key 'wrap'");
  }
  return words_of(*items);
}

// The values to give the option, one after another.
Result<std::vector<std::string>> values_for(const Option& option, const toml::node& value) {
  using Values = std::vector<std::string>;
  const auto* flag = value.as_boolean();
  if (option.value.empty() || (flag != nullptr && option.value.starts_with("[="))) {
    if (flag == nullptr) return invalid("expected true or false");
    return Values(flag->get() ? 1 : 0);
  }
  if (const toml::array* items = value.as_array()) {
    Values words = SHEAF_TRY(words_of(*items));
    if (is_one_of(option.name, kRepeated) || words.empty()) return words;
    if (is_one_of(option.name, kJoined)) return Values{join(words, ",")};
  }
  return word_in(value).map([](std::string word) { return Values{std::move(word)}; });
}

Result<void> read_variables(const toml::table& table, Wishes& wishes) {
  for (const auto& [name, value] : table) {
    if (!is_variable_name(name.str())) {
      return invalid(in_quotes(name.str()) + " is not a variable's name");
    }
    wishes.variables[std::string(name.str())] = SHEAF_TRY(word_in(value));
  }
  return {};
}

std::string hint_for(const std::string& name) {
  std::vector<std::string_view> names{"command", "version", "steps"};
  for (const Option& option : submit_options()) {
    if (!option.help.empty()) names.push_back(option.name);
  }
  // "name" is meant for job-name and "memory" for mem, though other keys are spelled more alike.
  const auto akin = std::ranges::find_if(names, [&](std::string_view known) {
    return std::ranges::count(split(known, '-'), name) > 0;
  });
  const auto stem =
      std::ranges::find_if(names, [&](std::string_view known) { return name.starts_with(known); });
  auto guess = akin != names.end() ? std::optional(*akin) : nearest(name, names);
  if (!guess && stem != names.end()) guess = *stem;
  if (!guess) return "the keys are 'command' and the long options in `sheaf submit --help`";
  return fmt::format("the nearest known key is '{}'", *guess);
}

// The keys that are no options, and the shapes of value that a command line does not have.
// Says whether it was one of those.
Result<bool> read_special(std::string_view name, const toml::node& value, Wishes& wishes) {
  std::vector<std::string>& command = wishes.program.arguments;
  if (name == "version") {
    SHEAF_TRY(check_version(value));
    return true;
  }
  if (name == "steps")
    return invalid("this is a workflow, which only `sheaf submit` takes, and not as a step");
  if (name == "command" || name == "wrap") {
    if (!command.empty()) return invalid("a job has either 'command' or 'wrap'");
    wishes.claim("command");
    if (name == "command") {
      command = SHEAF_TRY(command_in(value));
    } else {
      const std::string text = SHEAF_TRY(word_in(value));
      command = {"/bin/sh", "-c", text};
    }
  } else if (name == "build" && value.is_array()) {
    wishes.luggage.build = SHEAF_TRY(command_in(value));
  } else if (const toml::table* table = name == "export" ? value.as_table() : nullptr) {
    SHEAF_TRY(read_variables(*table, wishes));
  } else {
    return false;
  }
  return true;
}

Result<void> read_key(std::string_view key, const toml::node& value, Wishes& wishes) {
  std::string name(key);
  std::ranges::replace(name, '_', '-');
  const auto special = read_special(name, value, wishes);
  if (!special) return fail(located(name, special.error()));
  if (*special) return {};
  const auto option = std::ranges::find(submit_options(), name, &Option::name);
  if (option == submit_options().end()) {
    return invalid("unknown key " + in_quotes(key), hint_for(lower(name)));
  }
  const auto values = values_for(*option, value);
  if (!values) return fail(located(name, values.error()));
  if (name == "requeue" && values->empty()) wishes.terms.requeue = false;
  for (const std::string& each : *values) SHEAF_TRY(slurm_rules().apply({name, each}, wishes));
  return {};
}

Result<void> read_keys(const TextFile& file, Wishes& wishes) {
  const toml::table table = SHEAF_TRY(keys::document_in(file.text, file.name));
  // Of two options for one thing, the later wins.
  for (const toml::key* key : keys_in_order(table)) {
    wishes.where = file.place(key->source().begin.line);
    const auto read = read_key(key->str(), table.at(key->str()), wishes);
    if (!read) return fail(wishes.placed(read.error()));
  }
  return {};
}

Result<Step> read_step(std::string_view name, const toml::node& value) {
  const toml::table* table = value.as_table();
  if (table == nullptr)
    return invalid("expected a table", fmt::format("write [steps.{}]", printable(name)));
  Step step{std::string(name)};
  for (const toml::key* key : keys_in_order(*table)) {
    if (!is_one_of(key->str(), "after inputs")) {
      return invalid("unknown key " + in_quotes(key->str()),
                     "a step has 'inputs' and 'after' here, and the rest in its own job.toml");
    }
    const toml::node& names = table->at(key->str());
    const auto others = SHEAF_TRY(names.is_array() ? words_of(*names.as_array())
                                                   : word_in(names).map([](std::string it) {
                                                       return std::vector{std::move(it)};
                                                     }));
    if (others.size() > kMaxSteps)
      return invalid(fmt::format("it names more than the limit of {} steps", kMaxSteps));
    for (const std::string& other : others) {
      auto known = std::ranges::find(step.after, other, &Forerunner::name);
      if (known == step.after.end()) known = step.after.insert(known, {other});
      known->gives_input |= key->str() == "inputs";
    }
  }
  return step;
}

Result<void> read_workflow_key(std::string_view name, const toml::node& value,
                               WorkflowFile& workflow) {
  if (is_one_of(name, "job-name job_name")) {
    workflow.name = SHEAF_TRY(word_in(value));
  } else if (name == "version") {
    SHEAF_TRY(check_version(value));
  } else if (name != "steps") {
    return invalid(fmt::format("a workflow has no key {}", in_quotes(name)),
                   "put it in a step's job.toml, or give it to `sheaf submit` for all of them");
  } else if (!value.is_table()) {
    return invalid("steps: expected a table for each, such as [steps.render]");
  }
  return {};
}

// The folder that has the file, and the job's name unless it gives one.
Result<std::pair<std::string, std::string>> folder_of(const std::string& path,
                                                      const std::string& here) {
  const fs::path folder = fs::path(tidy_path(path_from(here, file_in(path)))).parent_path();
  std::error_code error;
  const std::string real = fs::canonical(folder, error);
  if (error) return invalid(fmt::format("cannot find {}: {}", in_quotes(path), error.message()));
  return std::pair(
      real, std::string(folder.filename() == ".." ? base_name(real) : folder.filename().native()));
}

Result<std::optional<WorkflowFile>> read_steps(const TextFile& file, WorkflowFile workflow) {
  const toml::table table = SHEAF_TRY(keys::document_in(file.text, file.name));
  if (!table.contains("steps")) return std::nullopt;
  const auto at = [&](const toml::key* key) { return file.place(key->source().begin.line); };
  for (const toml::key* key : keys_in_order(table)) {
    const auto read = read_workflow_key(key->str(), table.at(key->str()), workflow);
    if (!read) return fail(located(at(key), read.error()));
  }
  const toml::table& steps = *table.at("steps").as_table();
  for (const toml::key* key : keys_in_order(steps)) {
    auto step = read_step(key->str(), steps.at(key->str()));
    if (!step)
      return fail(
          located(fmt::format("{}: step {}", at(key), in_quotes(key->str())), step.error()));
    workflow.steps.push_back(*std::move(step));
  }
  if (const auto order = order_of(workflow.steps); !order)
    return fail(located(file.name, order.error()));
  return workflow;
}

}  // namespace

bool is_job_directory(const std::string& path, const Submitter& submitter) {
  std::error_code error;
  return fs::is_regular_file(path_from(submitter.directory, file_in(path)), error);
}

Result<std::optional<WorkflowFile>> read_workflow(const std::string& path,
                                                  const Submitter& submitter) {
  const std::string& here = submitter.directory;
  const TextFile file = SHEAF_TRY(read_text_file(file_in(path), here, "job file", kMaxScriptBytes));
  const auto [directory, name] = SHEAF_TRY(folder_of(path, here));
  std::optional<WorkflowFile> workflow = SHEAF_TRY(read_steps(file, {name, directory}));
  if (!workflow) return workflow;
  for (const Step& step : workflow->steps) {
    const std::string own = step.name + "/" + std::string(kFileName);
    if (is_job_directory(path_from(directory, own), submitter)) continue;
    return invalid(fmt::format("{}: step {} has no {}", file.name, in_quotes(step.name), own),
                   hint_for_missing(step.name, path_from(directory, step.name)));
  }
  return workflow;
}

Result<void> read_job_directory(const std::string& path, Wishes& wishes) {
  const std::string& here = wishes.submitter.directory;
  const TextFile file = SHEAF_TRY(read_text_file(file_in(path), here, "job file", kMaxScriptBytes));
  std::tie(wishes.base, wishes.terms.name) = SHEAF_TRY(folder_of(path, here));
  wishes.program.directory = wishes.base;
  wishes.names_directory = wishes.luggage.job_directory = wishes.terms.request.portable = true;

  std::vector<std::string>& command = wishes.program.arguments;
  const std::vector<std::string> more = std::exchange(command, {});
  SHEAF_TRY(read_keys(file, wishes));
  if (command.empty()) {
    return invalid(file.name + " has no command", R"(add a line such as command = ["./run.sh"])");
  }
  command.insert(command.end(), more.begin(), more.end());
  return {};
}

}  // namespace sheaf
