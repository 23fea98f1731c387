#include "formats/condor_macros.h"

#include <fmt/printf.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ctime>
#include <filesystem>

#include "base/text.h"
#include "classad/evaluate.h"
#include "formats/calendar.h"
#include "formats/condor_words.h"
#include "formats/job_environment.h"
#include "formats/rulebook.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf::condor {
namespace {

constexpr int kDeepest = 40;
// In bytes copied. It is enough for the most jobs that a file may queue, and takes seconds.
constexpr std::int64_t kMostWork = 512 * kMiB;
constexpr std::int64_t kMostWorkOfLine = 16 * kMiB;
constexpr std::int64_t kWorkOfReference = 48;
constexpr std::size_t kMostMacros = 10'000;
constexpr double kLargestWhole = 9e15;

// "$FUNCTION(arguments)", where the function of a plain reference is empty.
struct Call {
  std::string_view function;
  std::string_view arguments;
  std::size_t length = 0;
};

// `text` starts with a dollar. As in HTCondor, $HOME and $(date +%s) are plain text.
std::optional<Call> call_at(std::string_view text) {
  std::size_t open = 1;
  while (open < text.size() && (std::isalpha(static_cast<unsigned char>(text[open])) != 0 ||
                                text[open] == '_' || text.substr(0, open + 1) == "$$")) {
    ++open;
  }
  if (open == text.size() || text[open] != '(') return std::nullopt;
  int depth = 0;
  for (std::size_t at = open; at < text.size() && depth < kDeepest; ++at) {
    depth += text[at] == '(' ? 1 : text[at] == ')' ? -1 : 0;
    if (depth > 0) continue;
    const Call call{text.substr(1, open - 1), text.substr(open + 1, at - open - 1), at + 1};
    const std::string_view name = cut(call.arguments, ':').first;
    const bool is_call = !call.function.empty() || is_macro_name(name) || name.ends_with(')');
    return is_call ? std::optional(call) : std::nullopt;
  }
  return std::nullopt;
}

tl::unexpected<Error> too_long() {
  return invalid("the macros grow past the limit of " + bytes_in_words(kMaxCommandBytes));
}

tl::unexpected<Error> too_slow() { return invalid("the file's macros take too long to expand"); }

// $Fnx(file) and its kin: the letters choose among the parts of a path.
Result<std::string> path_parts(std::string_view letters, std::string path,
                               const std::string& base) {
  if (letters.find_first_not_of("fpdnxbqau") != std::string_view::npos) {
    return unsupported(fmt::format("$F{}()", letters), "use the letters f, p, d, n, x, b, q and a");
  }
  const auto has = [&](char letter) { return std::ranges::count(letters, letter); };
  if (has('f') > 0) path = path_from(base, path);
  const std::filesystem::path name(base_name(path));
  std::string folder = path.substr(0, path.size() - name.native().size());
  if (has('d') > 0) {
    const auto parts = words_in(folder, "/");
    const auto first = parts.end() - std::min(has('d'), std::ssize(parts));
    if (first != parts.end())
      folder.erase(0, static_cast<std::size_t>(first->data() - folder.data()));
  }
  std::string text = has('p') + has('d') > 0 ? folder : "";
  if (has('n') > 0) text += name.stem();
  if (has('x') > 0) text += name.extension();
  if (has('p') + has('d') + has('n') + has('x') == 0) text = path;
  if (has('b') > 0 && text.ends_with('/')) text.pop_back();
  if (has('b') > 0 && has('x') > 0 && has('n') == 0 && text.starts_with('.')) text.erase(0, 1);
  return has('q') == 0 ? text : fmt::format("{0}{1}{0}", has('a') > 0 ? '\'' : '"', text);
}

template <class Number>
Result<std::string> printed(std::string_view format, Number number) try {
  for (const std::string_view digits : words_in(format, "%.dixXofeEgG")) {
    if (parse_integer<std::int64_t>(digits).value_or(0) > 999) throw fmt::format_error("too wide");
  }
  return fmt::sprintf(format, number);
} catch (const fmt::format_error&) {
  return invalid(in_quotes(format) + " is not a format for this number");
}

}  // namespace

bool is_macro_name(std::string_view name) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  return !name.empty() && std::ranges::all_of(name, fits);
}

Macros::Macros(Wishes& wishes) : wishes_(wishes), work_left_(kMostWork) {
  const Instant now = wishes.submitter.now;
  const std::tm date = local_fields(now);
  set("SUBMIT_TIME", std::to_string(std::chrono::system_clock::to_time_t(now)));
  set("YEAR", std::to_string(date.tm_year + 1900));
  set("MONTH", fmt::format("{:02}", date.tm_mon + 1));
  set("DAY", fmt::format("{:02}", date.tm_mday));
  set("DOLLAR", "$");
  set("OpSys", "LINUX");
}

Result<void> Macros::define(std::string_view name, std::string_view text,
                            const std::string& place) {
  const Macro* earlier = find(name);
  if (earlier == nullptr && macros_.size() >= kMostMacros)
    return invalid(fmt::format("the file has more than the limit of {} macros", kMostMacros));
  std::string whole;
  while (!text.empty()) {
    const auto call = text.front() == '$' ? call_at(text) : std::nullopt;
    const auto [target, fallback] = cut(call ? call->arguments : "", ':');
    const bool is_self = call && call->function.empty() && lower(target) == lower(name);
    whole += !is_self ? text.substr(0, 1) : earlier != nullptr ? earlier->text : fallback;
    text.remove_prefix(is_self ? call->length : 1);
    if (std::ssize(whole) > kMaxCommandBytes) return too_long();
  }
  work_left_ -= std::ssize(whole);
  if (work_left_ < 0) return too_long();
  set(name, std::move(whole), place);
  return {};
}

void Macros::set(std::string_view name, std::string text, const std::string& place) {
  Macro& macro = macros_[lower(name)];
  macro = {std::string(name), std::move(text), place, macro.used};
}

void Macros::forget(std::string_view name) { macros_.erase(lower(name)); }

Macro* Macros::find(std::string_view name) {
  const auto found = macros_.find(lower(name));
  return found == macros_.end() ? nullptr : &found->second;
}

Result<std::string> Macros::expand(std::string_view text, int depth) {
  if (depth > kDeepest) return invalid("its macros refer to each other without end");
  if (depth == 0) {
    work_left_ -= kWorkOfReference;
    work_floor_ = std::max<std::int64_t>(work_left_ - kMostWorkOfLine, 0);
  }
  std::string expanded;
  for (std::size_t at = 0; (at = text.find('$')) != std::string_view::npos;) {
    expanded += text.substr(0, at);
    const auto found = call_at(text.substr(at));
    text.remove_prefix(at + (found ? found->length : 1));
    expanded += !found ? "$"
                : found->function.empty()
                    ? SHEAF_TRY(value_of(found->arguments, depth + 1))
                    : SHEAF_TRY(call(found->function, found->arguments, depth + 1));
    work_left_ -= kWorkOfReference;
    if (std::ssize(expanded) > kMaxCommandBytes) return too_long();
  }
  expanded += text;
  work_left_ -= std::ssize(expanded);
  if (work_left_ < work_floor_) return too_slow();
  return expanded;
}

Result<void> Macros::spend(std::size_t bytes) {
  work_left_ -= static_cast<std::int64_t>(bytes);
  return work_left_ < 0 ? too_slow() : Result<void>();
}

Result<classad::Value> Macros::evaluate(std::string_view text) const {
  const classad::Expr expr = SHEAF_TRY(classad::parse_checked(text));
  // Each of the file's jobs may ask, so the cost must follow the text's length.
  const classad::Budget budget{.steps = 200 + 2 * std::ssize(text),
                               .bytes = 65'536 + 16 * text.size()};
  return classad::evaluate(expr, {}, {}, wishes_.submitter.now, budget);
}

Result<std::string> Macros::value_of(std::string_view reference, int depth) {
  const auto [written, fallback] = cut(reference, ':');
  const std::string name = SHEAF_TRY(expand(written, depth));
  if (Macro* macro = find(name)) {
    macro->used = true;
    return expand(macro->text, depth);
  }
  if (lower(name) == "cluster" || lower(name) == "clusterid") return std::string(kCluster);
  if (written.size() == reference.size() && missed_.insert(lower(name)).second) {
    wishes_.warn(fmt::format("$({}) is not defined, so it is empty", printable(name)));
  }
  return expand(fallback, depth);
}

Result<std::string> Macros::name_or_text(std::string_view word, int depth) {
  word = trim(word);
  const bool is_name = find(word) != nullptr || is_one_of(lower(word), "cluster clusterid");
  return is_name ? value_of(word, depth) : expand(word, depth);
}

Result<double> Macros::number(std::string_view word, int depth) {
  const std::string text = SHEAF_TRY(name_or_text(word, depth));
  if (text.find(kCluster) != std::string::npos) {
    return invalid("$(Cluster) cannot be worked with, because the job has no id yet");
  }
  const double value = evaluate(text).value_or(classad::Value()).as_number().value_or(NAN);
  if (std::abs(value) < kLargestWhole) return value;
  return invalid(in_quotes(text) + " is not a number");
}

// $CHOICE(index, a, b), $RANDOM_CHOICE(a, b) and $RANDOM_INTEGER(least, most[, step]).
Result<std::string> Macros::choose(std::string_view function, std::string_view arguments,
                                   int depth) {
  const auto up_to = [&](double most) {
    return std::uniform_int_distribution<std::int64_t>(0, static_cast<std::int64_t>(most))(random_);
  };
  const auto [first, rest] = cut(arguments, ',');
  if (function == "RANDOM_INTEGER") {
    const auto [second, third] = cut(rest, ',');
    const double least = SHEAF_TRY(number(first, depth));
    const double most = SHEAF_TRY(number(second, depth));
    const double step = SHEAF_TRY(number(third.empty() ? "1" : third, depth));
    if (most < least || step < 1) return invalid(in_quotes(arguments) + " is not a range");
    return fmt::format("{:.0f}", least + step * static_cast<double>(up_to((most - least) / step)));
  }
  const std::string list = SHEAF_TRY(name_or_text(function == "CHOICE" ? rest : arguments, depth));
  const auto items = split(list, ',');
  const auto last = static_cast<double>(items.size() - 1);
  const double index =
      function == "CHOICE" ? SHEAF_TRY(number(first, depth)) : static_cast<double>(up_to(last));
  if (index >= 0 && index <= last) return std::string(trim(items[static_cast<std::size_t>(index)]));
  return invalid(fmt::format("$CHOICE() has no item {} in {}", index, in_quotes(list)));
}

Result<std::string> Macros::call(std::string_view function, std::string_view arguments, int depth) {
  const auto [first, rest] = cut(arguments, ',');
  if (function == "ENV") {
    const auto [name, fallback] = cut(arguments, ':');
    if (const auto value = value_in(wishes_.submitter.environment, name))
      return std::string(*value);
    if (name.size() < arguments.size()) return expand(fallback, depth);
    if (missed_.emplace(name).second) {
      wishes_.warn(fmt::format("{0} is not set here, so $ENV({0}) is UNDEFINED", printable(name)));
    }
    return "UNDEFINED";
  }
  if (function == "INT" || function == "REAL") {
    const double value = SHEAF_TRY(number(first, depth));
    if (function == "REAL") return printed(rest.empty() ? "%.16G" : trim(rest), value);
    return printed(rest.empty() ? "%d" : trim(rest), static_cast<std::int64_t>(value));
  }
  if (is_one_of(function, "CHOICE RANDOM_CHOICE RANDOM_INTEGER")) {
    return choose(function, arguments, depth);
  }
  if (function == "SUBSTR") {
    const std::string text = SHEAF_TRY(name_or_text(first, depth));
    const std::string bounds = SHEAF_TRY(expand(rest, depth));
    const auto part = evaluate(fmt::format("substr({}, {})", classad::quote(text), bounds));
    if (const std::string* found = part ? part->if_string() : nullptr) return *found;
    return invalid("$SUBSTR() takes a name, a start and perhaps a length");
  }
  if (function.starts_with('F') || (rest.empty() && is_one_of(function, "BASENAME DIRNAME"))) {
    const std::string_view letters = function == "BASENAME"  ? "nx"
                                     : function == "DIRNAME" ? "p"
                                                             : function.substr(1);
    return path_parts(letters, SHEAF_TRY(name_or_text(arguments, depth)), wishes_.base);
  }
  return unsupported(in_quotes(fmt::format("${}({})", function, arguments)),
                     function == "$" ? "Sheaf does not fill in a node's attributes"
                                     : "Sheaf has no such function; write $(DOLLAR) for a dollar");
}

}  // namespace sheaf::condor
