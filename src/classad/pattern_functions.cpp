// Regular expressions, by PCRE2. The work of matching is paid from the evaluation's budget.

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

#include <array>
#include <cctype>
#include <memory>

#include "base/text.h"
#include "classad/functions.h"

namespace sheaf::classad {
namespace {

constexpr std::uint32_t kHeapLimitKib = 4096;
constexpr std::size_t kItemsPerStep = 8;
constexpr std::size_t kBytesPerItem = 512;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

PCRE2_SPTR units_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

bool has(std::string_view options, char letter) {
  return options.find(letter) != std::string_view::npos;
}

// The language writes a group as \1, and PCRE2 as ${1}.
std::string in_pcre2_syntax(std::string_view replacement) {
  std::string text;
  for (std::size_t i = 0; i < replacement.size(); ++i) {
    const char next = i + 1 < replacement.size() ? replacement[i + 1] : '\0';
    if (replacement[i] == '\\' && std::isdigit(static_cast<unsigned char>(next)) != 0) {
      text += fmt::format("${{{}}}", next);
      ++i;
    } else {
      text.append(replacement[i] == '$' ? 2 : 1, replacement[i]);
    }
  }
  return text;
}

class Pattern {
 public:
  Pattern(std::string_view pattern, std::string_view options, Evaluator& evaluator)
      : evaluator_(evaluator) {
    if (!context_ || !evaluator.spend(kItemsPerStep + pattern.size())) return;
    // PCRE2's own match limit starts afresh at each position of the text, so it bounds nothing.
    // A callout before every item of the pattern does.
    pcre2_set_callout(context_.get(), pay, this);
    pcre2_set_heap_limit(context_.get(), kHeapLimitKib);
    const std::uint32_t flags = PCRE2_AUTO_CALLOUT | (has(options, 'i') ? PCRE2_CASELESS : 0) |
                                (has(options, 'm') ? PCRE2_MULTILINE : 0) |
                                (has(options, 's') ? PCRE2_DOTALL : 0) |
                                (has(options, 'x') ? PCRE2_EXTENDED : 0);
    int error = 0;
    PCRE2_SIZE place = 0;
    code_.reset(pcre2_compile(units_of(pattern), pattern.size(), flags, &error, &place, nullptr));
    if (!code_) return;
    // A short pattern with a large count can compile to a long program.
    std::size_t compiled = 0;
    pcre2_pattern_info(code_.get(), PCRE2_INFO_SIZE, &compiled);
    if (!evaluator.spend(compiled / kBytesPerItem)) return;
    match_.reset(pcre2_match_data_create_from_pattern(code_.get(), nullptr));
  }
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;

  [[nodiscard]] bool is_valid() const { return match_ != nullptr; }

  Value matches(std::string_view text) {
    if (!is_valid()) return Value::error();
    const int groups =
        pcre2_match(code_.get(), units_of(text), text.size(), 0, 0, match_.get(), context_.get());
    return groups >= PCRE2_ERROR_NOMATCH ? Value::boolean(groups >= 0) : Value::error();
  }

  Value substitute(std::string_view text, std::string_view replacement, std::uint32_t flags) {
    if (!is_valid()) return Value::error();
    const std::string spelled = in_pcre2_syntax(replacement);
    extra_bytes_ = spelled.size();
    for (std::size_t room = text.size() + spelled.size() + 1; evaluator_.spend(0, room);
         room *= 4) {
      std::string result(room, '\0');
      PCRE2_SIZE length = room;
      const int count = pcre2_substitute(code_.get(), units_of(text), text.size(), 0,
                                         flags | PCRE2_SUBSTITUTE_UNSET_EMPTY, match_.get(),
                                         context_.get(), units_of(spelled), spelled.size(),
                                         reinterpret_cast<PCRE2_UCHAR*>(result.data()), &length);
      if (count >= 0) return Value::string(result.substr(0, length));
      if (count != PCRE2_ERROR_NOMEMORY) break;
    }
    return Value::error();
  }

 private:
  // One item, such as `a*`, may read the whole text.
  static int pay(pcre2_callout_block* block, void* self) {
    Pattern& pattern = *static_cast<Pattern*>(self);
    pattern.owed_ += 1 + (block->subject_length + pattern.extra_bytes_) / kBytesPerItem;
    const bool paid = pattern.evaluator_.spend(pattern.owed_ / kItemsPerStep);
    pattern.owed_ %= kItemsPerStep;
    return paid ? 0 : PCRE2_ERROR_CALLOUT;
  }

  Evaluator& evaluator_;
  std::size_t owed_ = 0;         // In items.
  std::size_t extra_bytes_ = 0;  // Read again for each match.
  Owned<pcre2_match_context> context_{pcre2_match_context_create(nullptr),
                                      pcre2_match_context_free};
  Owned<pcre2_code> code_{nullptr, pcre2_code_free};
  Owned<pcre2_match_data> match_{nullptr, pcre2_match_data_free};
};

Value matches(const Call& call) {
  return Pattern(call.string(0), call.string_or(2, ""), call.evaluator).matches(call.string(1));
}

Value matches_a_member(const Call& call) {
  Pattern pattern(call.string(0), call.string_or(2, ""), call.evaluator);
  if (!pattern.is_valid()) return Value::error();
  Value otherwise = Value::boolean(false);
  for (const Expr& item : *call[1].if_list()) {
    const Value member = call.evaluator.member(call[1], item);
    if (member.is_undefined()) {
      otherwise = member;
      continue;
    }
    Value found = member.if_string() ? pattern.matches(*member.if_string()) : Value::error();
    if (found.is_error() || found.is_true()) return found;
  }
  return otherwise;
}

Value matches_an_item(const Call& call) {
  const auto items = items_of(call.string(1), call.string_or(2, kUsualDelimiters), call.evaluator);
  Pattern pattern(call.string(0), lower(call.string_or(3, "")), call.evaluator);
  if (!pattern.is_valid()) return Value::error();
  for (const std::string_view item : items) {
    if (Value found = pattern.matches(item); found.is_error() || found.is_true()) return found;
  }
  return items.empty() ? Value() : Value::boolean(false);
}

// The option 'f' keeps the text around a match, and 'g' goes on after the first.
Value substitute(const Call& call, std::string options) {
  options += call.string_or(3, "");
  const std::uint32_t flags = (has(options, 'f') ? 0 : PCRE2_SUBSTITUTE_REPLACEMENT_ONLY) |
                              (has(options, 'g') ? PCRE2_SUBSTITUTE_GLOBAL : 0);
  return Pattern(call.string(0), options, call.evaluator)
      .substitute(call.string(1), call.string(2), flags);
}

constexpr auto kFunctions = std::to_array<Function>({
    {"regexp", "SS|S", matches, Trait::errors_first},
    {"regexpMember", "SL|S", matches_a_member, Trait::errors_first},
    {"stringList_regexpMember", "ss|ss", matches_an_item},
    {"regexps", "SSS|S", [](const Call& call) { return substitute(call, ""); },
     Trait::errors_first},
    {"replace", "SSS|S", [](const Call& call) { return substitute(call, "f"); },
     Trait::errors_first},
    {"replaceAll", "SSS|S", [](const Call& call) { return substitute(call, "fg"); },
     Trait::errors_first},
});

}  // namespace

std::span<const Function> pattern_functions() { return kFunctions; }

}  // namespace sheaf::classad
