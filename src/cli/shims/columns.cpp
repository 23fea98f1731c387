#include "cli/shims/columns.h"

#include <fmt/core.h>

#include <cstdlib>

#include "base/text.h"
#include "formats/values.h"

namespace sheaf::cli::shims {
namespace {

constexpr std::size_t kWidest = 10'000;
constexpr std::size_t kUsualWidth = 20;

// Removes "10", ".10" or "-10" from the front. `mark` is what may stand before the number.
bool take_width(std::string_view& text, char mark, Column& column) {
  const bool is_marked = text.starts_with(mark);
  if (is_marked) text.remove_prefix(1);
  const std::size_t digits = std::min(text.find_first_not_of(kDigits), text.size());
  if (digits > 0)
    column.width =
        std::min(parse_integer<std::size_t>(text.substr(0, digits)).value_or(kWidest), kWidest);
  text.remove_prefix(digits);
  return is_marked;
}

// sacct takes the start of a name too.
Result<std::size_t> field_named(std::string_view name, std::span<const Heading> known,
                                bool may_be_short) {
  const std::string wanted = lower(trim(name));
  auto found =
      std::ranges::find_if(known, [&](const Heading& it) { return is_one_of(wanted, it.names); });
  if (found == known.end() && may_be_short && wanted.size() > 2)
    found = std::ranges::find_if(known,
                                 [&](const Heading& it) { return it.names.starts_with(wanted); });
  if (found == known.end()) {
    return invalid(fmt::format("Invalid field requested: \"{}\"", name),
                   "the manual's page on stand-ins lists the fields");
  }
  return static_cast<std::size_t>(found - known.begin());
}

std::string fitted(const Column& column, const std::string& text) {
  if (column.width == 0 || (column.is_never_cut && text.size() > column.width)) return text;
  return column.to_right ? fmt::format("{0:>{1}.{1}}", text, column.width)
                         : fmt::format("{0:<{1}.{1}}", text, column.width);
}

}  // namespace

Result<Layout> read_letters(std::string_view format, std::span<const Heading> known) {
  const std::vector<std::string_view> parts = split(format, '%');
  Layout layout{.prefix = std::string(parts.front())};
  for (const std::string_view part : std::span(parts).subspan(1)) {
    std::string_view rest = part;
    Column& column = layout.columns.emplace_back();
    // Slurm has no such flag, but people write it and it does no harm there.
    if (rest.starts_with('-')) rest.remove_prefix(1);
    column.to_right = take_width(rest, '.', column);
    const auto found = rest.empty() || rest.starts_with("all")
                           ? known.end()
                           : std::ranges::find(known, rest.front(), &Heading::letter);
    if (found == known.end()) {
      return invalid(fmt::format("the field %{} is not supported", trim(part)),
                     "the manual's page on stand-ins lists those that are");
    }
    column.field = static_cast<std::size_t>(found - known.begin());
    column.suffix = rest.substr(1);
    column.is_never_cut = found->is_never_cut;
  }
  return layout;
}

Result<Layout> read_names(std::string_view format, std::span<const Heading> known) {
  Layout layout;
  for (const std::string_view item : words_in(format, ",")) {
    auto [name, rest] = cut(item, ':');
    Column column{.field = SHEAF_TRY(field_named(name, known, false)),
                  .width = name == item ? kUsualWidth : 0};
    column.to_right = take_width(rest, '.', column);
    column.suffix = rest;
    column.is_never_cut = known[column.field].is_never_cut;
    layout.columns.push_back(std::move(column));
  }
  return layout;
}

Result<Layout> read_sacct_names(std::span<const std::string> names,
                                std::span<const Heading> known) {
  Layout layout;
  for (const std::string& item : names) {
    auto [name, rest] = cut(item, '%');
    Column column{.field = SHEAF_TRY(field_named(name, known, true)), .suffix = " "};
    const int usual = known[column.field].width;
    column.width = static_cast<std::size_t>(std::abs(usual));
    column.to_right = rest.empty() ? usual > 0 : !take_width(rest, '-', column);
    layout.columns.push_back(std::move(column));
  }
  return layout;
}

Cells titles_of(const Layout& layout, std::span<const Heading> known) {
  Cells titles;
  for (const Column& column : layout.columns) titles.emplace_back(known[column.field].title);
  return titles;
}

void print_titles(Layout layout, std::span<const Heading> known) {
  for (Column& column : layout.columns) column.is_never_cut = false;
  print_line(layout, titles_of(layout, known));
}

void print_line(const Layout& layout, const Cells& cells) {
  std::string line = layout.prefix;
  for (std::size_t at = 0; at < cells.size(); ++at)
    line += fitted(layout.columns[at], printable(cells[at])) + layout.columns[at].suffix;
  fmt::print("{}\n", line);
}

void print_sacct_table(const Layout& layout, std::span<const Heading> known,
                       const std::vector<Cells>& rows, const SacctStyle& style) {
  const bool is_aligned = style.delimiter.empty();
  Layout shown = layout;
  Cells rule;
  for (Column& column : shown.columns) {
    rule.emplace_back(column.width, '-');
    const bool is_closed = &column != &shown.columns.back() || style.ends_with_delimiter;
    if (!is_aligned) column = {.suffix = is_closed ? style.delimiter : ""};
  }
  if (style.has_header) print_line(shown, titles_of(layout, known));
  if (style.has_header && is_aligned) print_line(shown, rule);
  for (Cells cells : rows) {
    for (std::size_t at = 0; at < cells.size(); ++at) {
      const std::size_t width = shown.columns[at].width;
      if (width > 0 && cells[at].size() > width) cells[at] = cells[at].substr(0, width - 1) + "+";
    }
    print_line(shown, cells);
  }
}

}  // namespace sheaf::cli::shims
