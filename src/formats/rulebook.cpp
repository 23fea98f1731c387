#include "formats/rulebook.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "formats/values.h"

namespace sheaf {
namespace {

Option option_from(std::string_view spelling) {
  Option option;
  if (spelling.size() > 2 && spelling[1] == ',') {
    option.letter = spelling[0];
    spelling.remove_prefix(2);
  }
  if (spelling.ends_with('=')) option.value = "VALUE";
  if (spelling.ends_with('?')) option.value = "[=VALUE]";
  option.name = spelling.substr(0, spelling.size() - (option.value.empty() ? 0 : 1));
  return option;
}

tl::unexpected<Error> stray_word(std::string_view word) {
  return invalid(fmt::format("{} is not an option", in_quotes(word)),
                 "put quotes round a value that has spaces, and # before a comment");
}

const Option* option_named(std::span<const Option> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Option::name);
  return found == table.end() ? nullptr : &*found;
}

Result<GivenOption> take_option(std::span<const Option> table, Rulebook::Syntax syntax,
                                std::span<const std::string>& words) {
  const std::string_view word = words.front();
  words = words.subspan(1);
  if (word.size() < 2 || word[0] != '-') return stray_word(word);
  const Option* option = option_named(table, word.substr(1));
  if (option == nullptr) {
    // Where names are words, -n4 has a value but -new is a name that we do not know.
    option = option_named(table, word.substr(1, 1));
    const bool glued = option != nullptr && !option->value.empty() &&
                       (syntax == Rulebook::Syntax::letters ||
                        std::isalpha(static_cast<unsigned char>(word[2])) == 0);
    if (!glued) return invalid(fmt::format("unknown option {}", in_quotes(word)));
    return GivenOption{option->name, std::string(word.substr(2))};
  }
  const std::size_t count = words_in(option->value).size();
  if (words.size() < count) {
    return invalid(fmt::format("option {} needs {}", word, count == 1 ? "a value" : option->value));
  }
  GivenOption given{option->name, join(words.first(count), " ")};
  words = words.subspan(count);
  return given;
}

}  // namespace

void warn_ignored(Wishes& wishes, std::string_view what, std::string_view why) {
  wishes.warn(fmt::format("{} is ignored: {}", what, why));
  wishes.ignored.push_back({std::string(what), std::string(why), wishes.where});
}

tl::unexpected<Error> unsupported(std::string_view what, std::string_view why) {
  return invalid(fmt::format("{} is not supported: {}", what, why));
}

std::string squeezed(std::string_view name) {
  std::string plain = lower(name);
  std::erase(plain, '_');
  return plain;
}

Rulebook::Rulebook(Syntax syntax, std::span<const Honoured> honoured,
                   std::span<const Unhonoured> unhonoured)
    : syntax_(syntax), honoured_(honoured) {
  for (const Honoured& rule : honoured) options_.push_back(rule.option);
  for (const Unhonoured& group : unhonoured) {
    for (const std::string_view spelling : split(group.options, ' ')) {
      options_.push_back(option_from(spelling));
      excuses_.push_back(&group);
    }
  }
}

bool Rulebook::honours(std::string_view name) const {
  return option_named(options().first(honoured_.size()), name) != nullptr;
}

Result<void> Rulebook::apply(const GivenOption& given, Wishes& wishes) const {
  const Option* option = option_named(options_, given.name);
  if (option == nullptr) return {};
  const auto index = static_cast<std::size_t>(option - options_.data());
  const std::string shown =
      fmt::format("{}{}", syntax_ == Syntax::getopt_long ? "--" : "-", given.name);
  if (index < honoured_.size()) {
    wishes.claim(honoured_[index].field);
    const auto applied = honoured_[index].apply(wishes, given.value);
    if (!applied) return fail(located(shown, applied.error()));
    return {};
  }
  const Unhonoured& excuse = *excuses_[index - honoured_.size()];
  if (excuse.verdict == Verdict::refused) return unsupported(shown, excuse.why);
  warn_ignored(wishes, shown, excuse.why);
  return {};
}

Result<ParsedWords> Rulebook::parse(std::span<const std::string> words) const {
  return syntax_ == Syntax::getopt_long
             ? parse_words(options_, words, Operands::end_options)
             : parse_dashed_words(options_, words, Operands::end_options, syntax_);
}

Result<ParsedWords> parse_dashed_words(std::span<const Option> table,
                                       std::span<const std::string> words, Operands operands,
                                       Rulebook::Syntax syntax) {
  ParsedWords parsed;
  while (!words.empty() && words.front() != "--") {
    if (words.front().size() > 1 && words.front().starts_with('-')) {
      const Result<GivenOption> given = take_option(table, syntax, words);
      if (!given) return fail(ErrorCode::usage, given.error().message, given.error().hint);
      parsed.options.push_back(*given);
      continue;
    }
    if (operands == Operands::end_options) break;
    parsed.operands.push_back(words.front());
    words = words.subspan(1);
  }
  parsed.after_dashes = !words.empty() && words.front() == "--";
  parsed.operands.insert(parsed.operands.end(), words.begin() + (parsed.after_dashes ? 1 : 0),
                         words.end());
  return parsed;
}

Result<void> Rulebook::apply_directive(std::span<const std::string> words, Wishes& wishes) const {
  if (syntax_ == Syntax::getopt_long) {
    const ParsedWords parsed = SHEAF_TRY(parse_words(options_, words, Operands::anywhere));
    if (!parsed.operands.empty()) {
      const std::string& word = parsed.operands.front();
      if (word != "hetjob" && word != "packjob") return stray_word(word);
      return unsupported(word, "submit each component as a job of its own");
    }
    for (const GivenOption& given : parsed.options) SHEAF_TRY(apply(given, wishes));
    return {};
  }
  while (!words.empty()) {
    const GivenOption given = SHEAF_TRY(take_option(options_, syntax_, words));
    SHEAF_TRY(apply(given, wishes));
  }
  return {};
}

}  // namespace sheaf
