#include "cli/shims/stand_in.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/posix.h"
#include "base/process.h"
#include "base/size.h"
#include "base/text.h"
#include "formats/values.h"

namespace sheaf::cli::shims {
namespace {

// submitit always sends the first, and Nextflow the second.
constexpr std::string_view kAlwaysIgnored = "wckey notify";

std::vector<std::string> programs_named(std::string_view name) {
  std::vector<std::string> found;
  const std::string folders = environment_variable("PATH");
  for (const std::string_view folder : words_in(folders, ":")) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (access(path.c_str(), X_OK) == 0) found.push_back(std::move(path));
  }
  return found;
}

}  // namespace

bool Use::may_ignore(std::string_view option) const {
  const auto bare = [](std::string_view text) {
    return text.substr(std::min(text.find_first_not_of('-'), text.size()));
  };
  return is_one_of(bare(option), kAlwaysIgnored) ||
         std::ranges::any_of(ignore, [&](const std::string& it) {
           return it == "all" || bare(it) == bare(option);
         });
}

std::string how_to_ignore(std::string_view option) {
  return fmt::format("remove it, or accept it with `sheaf shims DIR --ignore={}`", option);
}

bool is_stand_in(const std::string& path) {
  return read_file(path, 64 * kKiB).value_or("").starts_with(kStandInHeader);
}

bool is_stood_in_for(std::string_view name) {
  const std::vector<std::string> programs = programs_named(name);
  return !programs.empty() && is_stand_in(programs.front());
}

std::optional<std::string> real_program(std::string_view name) {
  for (const std::string& program : programs_named(name)) {
    if (!is_stand_in(program)) return program;
  }
  return std::nullopt;
}

std::vector<std::string> values_of(const ParsedWords& words, std::string_view option) {
  std::vector<std::string> values;
  for (const GivenOption& given : words.options) {
    if (given.name == option) values.push_back(given.value);
  }
  return values;
}

std::vector<std::string> listed(const ParsedWords& words, std::string_view option) {
  std::vector<std::string> items;
  for (const std::string& value : values_of(words, option)) {
    const std::vector<std::string_view> parts = words_in(value, ",");
    for (const std::string_view part : parts) items.emplace_back(trim(part));
    if (parts.empty()) items.emplace_back();
  }
  return items;
}

}  // namespace sheaf::cli::shims
