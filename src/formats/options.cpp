#include "formats/options.h"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>

#include "base/text.h"

namespace sheaf {
namespace {

constexpr int kFirstLongCode = 256;

int argument_kind(const Option& option) {
  if (option.value.empty()) return no_argument;
  return option.value.starts_with("[=") ? optional_argument : required_argument;
}

const Option* option_with_code(std::span<const Option> table, int code) {
  if (code >= kFirstLongCode) return &table[static_cast<std::size_t>(code - kFirstLongCode)];
  const auto found = std::ranges::find(table, code, &Option::letter);
  return code == 0 || found == table.end() ? nullptr : &*found;
}

tl::unexpected<Error> unknown_long_option(std::span<const Option> table, std::string_view word) {
  const std::string_view name = split(word.substr(2), '=')[0];
  const std::string shown = in_quotes(word.substr(0, name.size() + 2));
  std::vector<std::string_view> names;
  std::vector<std::string> completions;
  for (const Option& option : table) {
    names.push_back(option.name);
    if (option.name.starts_with(name)) completions.push_back(fmt::format("--{}", option.name));
  }
  if (!name.empty() && completions.size() > 1) {
    return fail(ErrorCode::usage, fmt::format("option {} is ambiguous", shown),
                "it could be " + join(completions, " or "));
  }
  auto guess = nearest(name, names);
  // As --memory is to --mem.
  for (const std::string_view it : names) {
    if (!guess && it.size() > 2 && name.starts_with(it)) guess = it;
  }
  if (name == "name" && std::ranges::count(names, "job-name") > 0) guess = "job-name";
  return fail(ErrorCode::usage, fmt::format("unknown option {}", shown),
              guess ? fmt::format("did you mean --{}?", *guess) : "");
}

std::string spelling(const Option& option) {
  const std::string letter = option.letter != 0 ? fmt::format("-{},", option.letter) : "";
  return fmt::format("  {:3} --{}{}{}", letter, option.name,
                     argument_kind(option) == required_argument ? " " : "", option.value);
}

}  // namespace

std::optional<std::string> ParsedWords::last(std::string_view name) const {
  const auto found = std::ranges::find(options.rbegin(), options.rend(), name, &GivenOption::name);
  if (found == options.rend()) return std::nullopt;
  return found->value;
}

Result<ParsedWords> parse_words(std::span<const Option> table, std::span<const std::string> words,
                                Operands operands) {
  // '-' hands operands over in place, whatever POSIXLY_CORRECT says; ':' silences getopt.
  std::string letters = "-:";
  std::vector<std::string> names;
  names.reserve(table.size());
  std::vector<option> long_options;
  for (const Option& entry : table) {
    const int kind = argument_kind(entry);
    if (entry.letter != 0) letters += entry.letter + std::string(static_cast<unsigned>(kind), ':');
    const int code = kFirstLongCode + static_cast<int>(names.size());
    long_options.push_back({names.emplace_back(entry.name).c_str(), kind, nullptr, code});
  }
  long_options.push_back({});

  std::vector<std::string> copies{""};
  copies.insert(copies.end(), words.begin(), words.end());
  std::vector<char*> argv;
  argv.reserve(copies.size() + 1);
  for (std::string& word : copies) argv.push_back(word.data());
  argv.push_back(nullptr);

  ParsedWords parsed;
  optind = 0;
  while (true) {
    const auto at = static_cast<std::size_t>(std::max(optind, 1));
    const int code = getopt_long(static_cast<int>(copies.size()), argv.data(), letters.c_str(),
                                 long_options.data(), nullptr);
    if (code == -1) {
      parsed.after_dashes = at < copies.size() && parsed.operands.empty();
      break;
    }
    if (code == 1) {
      parsed.operands.emplace_back(optarg);
      if (operands == Operands::end_options) break;
    } else if (code != '?' && code != ':') {
      parsed.options.push_back({option_with_code(table, code)->name, optarg ? optarg : ""});
    } else if (const Option* known = option_with_code(table, optopt)) {
      return fail(ErrorCode::usage, fmt::format("option --{} {}", known->name,
                                                code == ':' ? "needs a value" : "takes no value"));
    } else if (copies[at].starts_with("--")) {
      return unknown_long_option(table, copies[at]);
    } else {
      return fail(ErrorCode::usage, fmt::format("unknown option {}", in_quotes(copies[at])));
    }
  }
  parsed.operands.insert(parsed.operands.end(), copies.begin() + optind, copies.end());
  return parsed;
}

std::string options_help(std::span<const Option> table) {
  std::size_t width = 0;
  for (const Option& option : table) {
    if (!option.help.empty()) width = std::max(width, spelling(option).size());
  }
  std::string text;
  for (const Option& option : table) {
    if (!option.help.empty())
      text += fmt::format("{:{}}  {}\n", spelling(option), width, option.help);
  }
  return text;
}

}  // namespace sheaf
