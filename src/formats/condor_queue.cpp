#include "formats/condor_queue.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/file_search.h"
#include "formats/job_environment.h"
#include "formats/rulebook.h"
#include "formats/text_file.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf::condor {
namespace {

using Texts = std::vector<std::string>;

constexpr std::string_view kSeparators = ", \t";
constexpr std::size_t kMostVariables = 100;
constexpr std::size_t kWorkOfItem = 256;
constexpr std::size_t kWorkOfValue = 32;

std::size_t offset_in(std::string_view whole, std::string_view part) {
  return static_cast<std::size_t>(part.data() - whole.data());
}

// "[COUNT] [VARIABLES]"
Result<QueueStatement> read_head(std::string_view head, bool has_items, const Macros& macros) {
  QueueStatement queue;
  auto words = words_in(head, kSeparators);
  for (; has_items && !words.empty() && is_variable_name(words.back()); words.pop_back()) {
    if (queue.variables.size() == kMostVariables)
      return invalid(fmt::format("it names more than the limit of {} variables", kMostVariables));
    queue.variables.emplace(queue.variables.begin(), words.back());
    head = head.substr(0, offset_in(head, words.back()));
  }
  if (has_items && queue.variables.empty()) queue.variables = {"Item"};
  if (words.empty()) return queue;
  const classad::Value count = macros.evaluate(head).value_or(classad::Value());
  if (count.if_integer() == nullptr || *count.if_integer() < 0) {
    return invalid(in_quotes(trim(head)) + " is not a number of jobs",
                   "write it like queue 10, queue x in (a b) or queue x, y from list.txt");
  }
  queue.count = std::min(*count.if_integer(), kMaxSweepRows + 1);
  return queue;
}

// Python's, without a step backwards.
struct Slice {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;

  [[nodiscard]] bool has(std::int64_t index, std::int64_t size) const {
    const auto bound = [&](std::int64_t at) {
      return at < 0 ? std::max<std::int64_t>(at + size, 0) : at;
    };
    const std::int64_t first = bound(start.value_or(0));
    return index >= first && index < bound(stop.value_or(size)) && (index - first) % step == 0;
  }
};

Result<Slice> take_slice(std::string_view& text) {
  const auto [inside, after] = cut(text, ']');
  // [ab]*.dat is a pattern of file names.
  if (!text.starts_with('[') || inside.find(':') == std::string_view::npos) return Slice{};
  std::vector<std::optional<std::int64_t>> bounds;
  bool sound = true;
  for (const std::string_view bound : split(inside.substr(1), ':')) {
    sound &= bounds.emplace_back(parse_integer<std::int32_t>(trim(bound))) || trim(bound).empty();
  }
  const std::int64_t step = bounds.size() > 2 ? bounds[2].value_or(1) : 1;
  if (!sound || bounds.size() > 3 || step < 1) {
    return invalid(in_quotes(fmt::format("{}]", inside)) + " is not a slice such as [0:10:2]");
  }
  text = trim(after);
  return Slice{bounds[0], bounds[1], step};
}

Result<Texts> lines_of(std::string_view list, bool is_file, const MoreLines& more,
                       const Wishes& wishes) {
  Texts lines{std::string(list)};
  if (list.starts_with('(') && list.ends_with(')')) {
    lines = {std::string(trim(list.substr(1, list.size() - 2)))};
  } else if (list.starts_with('(')) {
    lines = SHEAF_TRY(more());
    lines.emplace(lines.begin(), trim(list.substr(1)));
  } else if (is_file && list.ends_with('|')) {
    return unsupported("reading items from a command", "save its output in a file, and name that");
  } else if (is_file) {
    const TextFile file = SHEAF_TRY(read_text_file(lines[0], wishes.base, "list", kMaxSweepBytes));
    lines.clear();
    for (const std::string_view line : split(file.text, '\n')) lines.emplace_back(trim(line));
  }
  std::erase_if(lines, [](const std::string& line) { return line.empty() || line.front() == '#'; });
  return lines;
}

// The last variable gets the rest of the line.
Texts fields_of(std::string_view line, std::size_t count) {
  Texts fields;
  while (fields.size() + 1 < count) {
    const std::size_t end = std::min(line.find_first_of(kSeparators), line.size());
    fields.emplace_back(line.substr(0, end));
    line = trim(line.substr(end));
    if (line.starts_with(',')) line = trim(line.substr(1));
  }
  fields.emplace_back(line);
  return fields;
}

// The name of a folder ends with a slash.
Result<Texts> matches_of(const Texts& patterns, std::string_view kind, const Wishes& wishes) {
  Texts names;
  std::set<std::string> seen;
  for (const std::string& pattern : patterns) {
    for (std::string& name : SHEAF_TRY(matching_paths(pattern, wishes.base))) {
      const bool wanted = !kind.starts_with(name.ends_with('/') ? "file" : "dir");
      if (wanted && seen.insert(name).second) names.push_back(std::move(name));
    }
  }
  if (names.empty()) return invalid("nothing matches " + in_quotes(join(patterns, " ")));
  return names;
}

}  // namespace

Result<QueueStatement> read_queue(std::string_view statement, const MoreLines& more, Macros& macros,
                                  const Wishes& wishes) {
  const std::string text = SHEAF_TRY(macros.expand(statement));
  const auto words = words_in(text, " \t([");
  const auto word = std::ranges::find_if(
      words, [](std::string_view each) { return is_one_of(lower(each), "in from matching"); });
  const std::size_t at = word == words.end() ? text.size() : offset_in(text, *word);
  QueueStatement queue =
      SHEAF_TRY(read_head(std::string_view(text).substr(0, at), at < text.size(), macros));
  if (word == words.end()) {
    queue.items.emplace_back();
    return queue;
  }

  const std::string source = lower(*word);
  std::string_view list = trim(std::string_view(text).substr(at + word->size()));
  std::string kind = lower(list.substr(0, list.find_first_of(" \t([")));
  if (source != "matching" || !is_one_of(kind, "files file dirs dir any")) kind.clear();
  list = trim(list.substr(kind.size()));
  const Slice slice = SHEAF_TRY(take_slice(list));
  if (list.empty()) return invalid(fmt::format("nothing follows '{}'", source));
  Texts items = SHEAF_TRY(lines_of(list, source == "from", more, wishes));
  if (source != "from") {
    const std::string all = join(items, " ");
    const auto each = words_in(all, kSeparators);
    items.assign(each.begin(), each.end());
  }
  if (source == "matching") items = SHEAF_TRY(matches_of(items, kind, wishes));
  for (std::int64_t index = 0; index < std::ssize(items); ++index) {
    const std::string& item = items[static_cast<std::size_t>(index)];
    SHEAF_TRY(macros.spend(kWorkOfItem + item.size() + queue.variables.size() * kWorkOfValue));
    if (!slice.has(index, std::ssize(items))) continue;
    if (std::ssize(queue.items) > kMaxSweepRows) break;
    queue.items.push_back({index, fields_of(item, queue.variables.size())});
  }
  return queue;
}

}  // namespace sheaf::condor
