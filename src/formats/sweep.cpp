#include "formats/sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/text.h"
#include "formats/file_search.h"
#include "formats/job_environment.h"
#include "formats/placeholders.h"
#include "formats/shell_text.h"
#include "formats/table.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostPlaceholders = 2000;

// As variables, these would change how the job's programs are found, loaded or run.
constexpr std::string_view kReserved =
    "PATH HOME USER LOGNAME SHELL PWD OLDPWD TMPDIR IFS ENV BASH_ENV BASHOPTS SHELLOPTS CDPATH PS4 "
    "UID EUID PPID RANDOM SECONDS LINENO GROUPS LD_PRELOAD LD_LIBRARY_PATH LD_AUDIT "
    "CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER SHEAF_HOME";

// "Dose (mg)" becomes Dose_mg.
std::string variable_for(std::string_view heading) {
  if (is_variable_name(heading)) return std::string(heading);
  std::string name;
  for (const char c : heading) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      name += c;
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name.find_first_of(kDigits) == 0 ? "_" + name : name;
}

bool names_heading(std::string_view placeholder, std::string_view heading) {
  const std::string name = lower(placeholder);
  return !name.empty() && (name == lower(heading) || name == lower(variable_for(heading)));
}

// Every text in which a placeholder is filled in.
std::vector<std::string*> templates_of(Wishes& wishes) {
  std::vector<std::string*> texts{&wishes.input.text, &wishes.output.text, &wishes.error.text};
  for (std::string& word : wishes.program.arguments) texts.push_back(&word);
  for (auto* transfers : {&wishes.stage_in, &wishes.stage_out}) {
    for (Transfer& transfer : *transfers) texts.insert(texts.end(), {&transfer.from, &transfer.to});
  }
  return texts;
}

std::set<std::string> placeholders_in(Wishes& wishes) {
  std::set<std::string> names;
  for (const std::string* text : templates_of(wishes)) {
    for (std::size_t at = 0; at < text->size(); ++at) {
      if (const auto name = placeholder_at(*text, at)) names.emplace(*name);
    }
  }
  return names;
}

Result<std::vector<std::string>> matching_files(const Wishes& wishes) {
  const std::string& pattern = wishes.each;
  std::vector<std::string> files = SHEAF_TRY(matching_paths(pattern, wishes.each_base));
  if (files.empty()) return invalid(fmt::format("no file matches {}", in_quotes(pattern)));
  if (std::ssize(files) > kMaxSweepRows) {
    return invalid(fmt::format("{} matches more than the limit of {} files", in_quotes(pattern),
                               kMaxSweepRows));
  }
  // A job that starts elsewhere needs the whole path.
  const bool moves = !wishes.terms.request.portable && wishes.program.directory != wishes.each_base;
  for (std::string& file : files) {
    if (moves) file = path_from(wishes.each_base, file);
    if (file.starts_with('-')) file.insert(0, "./");
  }
  return files;
}

Result<Table> table_of_files(const Wishes& wishes) {
  const std::vector<std::string> files = SHEAF_TRY(matching_files(wishes));
  Table table{.headings = {"file", "name", "stem", "dir"}};
  for (const std::string& file : files) {
    const fs::path path = file.ends_with('/') ? fs::path(file).parent_path() : fs::path(file);
    table.rows.push_back(
        {path, path.filename(), path.stem(), path.has_parent_path() ? path.parent_path() : "."});
  }
  return table;
}

Result<std::vector<std::string>> columns_for(const Table& table) {
  std::vector<std::string> columns;
  std::map<std::string, std::string_view> seen;
  for (const std::string& heading : table.headings) {
    std::string name = variable_for(heading);
    if (name.empty()) name = fmt::format("column_{}", columns.size() + 1);
    if (is_one_of(name, kReserved) || describes_a_job(name)) {
      return invalid(fmt::format("the column {} would replace the job's variable {}",
                                 in_quotes(heading), name),
                     "give the column another name, or write it in lower case");
    }
    if (const auto [earlier, added] = seen.emplace(lower(name), heading); !added) {
      return invalid(fmt::format("the columns {} and {} have the same name",
                                 in_quotes(earlier->second), in_quotes(heading)),
                     "give each a name of its own");
    }
    columns.push_back(std::move(name));
  }
  return columns;
}

Result<Table> table_in_file(Wishes& wishes) {
  const TextFile file =
      SHEAF_TRY(read_text_file(wishes.each, wishes.each_base, "table", kMaxSweepBytes));
  const std::set<std::string> placeholders = placeholders_in(wishes);
  Table table = SHEAF_TRY(read_table(file, [&](std::string_view cell) {
    // "x," is not the column x, although its variable would be.
    return cell.find_first_of(",;\t|") == std::string_view::npos &&
           cell.find_first_of(kDigits) != 0 &&
           std::ranges::any_of(placeholders,
                               [&](const std::string& name) { return names_heading(name, cell); });
  }));
  auto columns = columns_for(table);
  if (!columns) return fail(located(file.place(table.heading_line), columns.error()));
  wishes.program.columns = *std::move(columns);
  wishes.warnings.insert(wishes.warnings.end(), table.warnings.begin(), table.warnings.end());
  return table;
}

bool mentions_a_variable(const Wishes& wishes) {
  const std::string text = lower(join(wishes.program.arguments, " ").append(wishes.script));
  return std::ranges::any_of(wishes.program.columns, [&](const std::string& column) {
    return text.find("$" + lower(column)) != std::string::npos ||
           text.find("${" + lower(column)) != std::string::npos;
  });
}

// A list without a line of names would lose its first item, and run the rest on no values.
Result<void> doubt_unused_table(Wishes& wishes, const Table& table,
                                const std::vector<std::string>& unmatched) {
  const std::string names = in_quotes(join(table.headings, ", "));
  const std::string where = fmt::format("{}:{}", printable(wishes.each), table.heading_line);
  if (!unmatched.empty()) {
    return invalid(
        fmt::format("{}: {{{}}} is not among the columns that this line names: {}", where,
                    printable(unmatched.front()), names),
        "the first line must name the columns, with commas, semicolons or tabs between them");
  }
  const auto looks_like_data = [](const std::string& heading) {
    return heading.find_first_of("0123456789/.") != std::string::npos;
  };
  if (std::ranges::any_of(table.headings, looks_like_data)) {
    wishes.warnings.push_back(fmt::format(
        "{}: this line is taken to name the columns, and is no task: {}", where, names));
  }
  return {};
}

void warn_of_unmatched(Wishes& wishes, const std::string& name) {
  const std::vector<std::string>& columns = wishes.program.columns;
  const std::vector<std::string_view> candidates(columns.begin(), columns.end());
  const auto meant = nearest(trim(name), candidates);
  wishes.warn(fmt::format("{{{}}} names no column, and stays as it is; {}", printable(name),
                          meant ? fmt::format("did you mean {{{}}}?", *meant)
                                : "there are " + in_quotes(join(columns, ", "))));
}

Result<void> check_directory(const Wishes& wishes) {
  const Program& program = wishes.program;
  for (const std::string& column : program.columns) {
    const std::string placeholder = "{" + column + "}";
    if (program.directory == program.submit_directory ||
        program.directory.find(placeholder) == std::string::npos)
      continue;
    return invalid(placeholder + " is not filled in in the directory that a job starts in",
                   fmt::format("use --wrap 'cd {} && ...'", placeholder));
  }
  return {};
}

Result<void> normalise_placeholders(Wishes& wishes, const Table& table, bool of_files) {
  const std::vector<std::string>& columns = wishes.program.columns;
  std::map<std::string, std::string, std::less<>> exact;
  std::vector<std::string> unmatched;
  for (const std::string& name : placeholders_in(wishes)) {
    for (std::size_t at = 0; at < columns.size(); ++at) {
      if (name == columns[at] || names_heading(name, table.headings[at])) {
        exact[name] = fmt::format("{{{}}}", columns[at]);
      }
    }
    if (name.empty() && of_files) exact[name] = "{file}";
    if (!exact.contains(name) && (name.empty() || is_variable_name(trim(name))))
      unmatched.push_back(name);
  }
  if (!of_files && exact.empty() && !mentions_a_variable(wishes)) {
    SHEAF_TRY(doubt_unused_table(wishes, table, unmatched));
  }
  for (const std::string& name : unmatched) {
    if (!name.empty()) warn_of_unmatched(wishes, name);
  }
  for (std::string* text : templates_of(wishes)) {
    *text = fill_placeholders(*text, [&](std::string_view name) {
      const auto found = exact.find(name);
      return found == exact.end() ? nullptr : &found->second;
    });
  }
  return check_directory(wishes);
}

Result<void> guard_values(Program& program, const std::vector<SweepRow>& rows) {
  std::map<std::string_view, std::string> hazards;
  for (std::size_t at = 0; at < program.columns.size(); ++at) {
    const auto row = std::ranges::find_if_not(
        rows, is_plain_word, [at](const SweepRow& cells) { return std::string_view(cells[at]); });
    hazards[program.columns[at]] = row == rows.end() ? "" : in_quotes((*row)[at]);
  }
  return guard_shell_text(program.arguments, [&](std::string_view name) {
    const auto found = hazards.find(name);
    return found == hazards.end() ? std::nullopt : std::optional(found->second);
  });
}

void warn_of_placeholders_in_script(Wishes& wishes) {
  if (std::ranges::none_of(wishes.program.interpreter, is_bourne_shell)) return;
  std::set<std::string_view> unwarned(wishes.program.columns.begin(), wishes.program.columns.end());
  std::size_t number = 0;
  for (const std::string_view line : split(wishes.script, '\n')) {
    ++number;
    if (trim(line).starts_with('#')) continue;
    for (std::size_t at = 0; at < line.size(); ++at) {
      const std::string_view name = placeholder_at(line, at).value_or("");
      if (unwarned.erase(name) == 0) continue;
      wishes.warn(fmt::format("{}:{}: {{{}}} is not filled in inside a script; write \"${}\"",
                              printable(wishes.program.script_name), number, name, name));
    }
  }
}

}  // namespace

Result<void> read_sweep(Wishes& wishes) {
  if (placeholders_in(wishes).size() > kMostPlaceholders) {
    return invalid(fmt::format("the job has more than the limit of {} different placeholders",
                               kMostPlaceholders));
  }
  std::error_code error;
  const bool of_files = wishes.each.find_first_of("*?[{") != std::string::npos &&
                        !fs::exists(path_from(wishes.each_base, wishes.each), error);
  Table table = SHEAF_TRY(of_files ? table_of_files(wishes) : table_in_file(wishes));
  wishes.each_file = of_files;
  if (of_files) wishes.program.columns = table.headings;
  SHEAF_TRY(normalise_placeholders(wishes, table, of_files));
  SHEAF_TRY(guard_values(wishes.program, table.rows));
  warn_of_placeholders_in_script(wishes);
  if (!wishes.terms.array) {
    wishes.terms.array = IndexSet(1, static_cast<TaskIndex>(table.rows.size()));
  }
  wishes.rows = std::move(table.rows);
  return {};
}

}  // namespace sheaf
