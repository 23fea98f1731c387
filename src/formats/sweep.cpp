#include "formats/sweep.h"

#include <fmt/core.h>
#include <glob.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <memory>

#include "base/text.h"
#include "formats/job_environment.h"
#include "formats/placeholders.h"
#include "formats/shell_text.h"
#include "formats/table.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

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
  const std::string prefix = path_from(wishes.submitter.directory, "x");
  const std::string base = prefix.substr(0, prefix.size() - 1);
  const bool relative = pattern.find_first_of("/~") != 0;
  std::string full;
  for (const char c : relative ? base : "") full.append(c == '/' ? "" : "\\").push_back(c);
  full += pattern;

  glob_t found{};
  glob(full.c_str(), GLOB_NOSORT | GLOB_BRACE | GLOB_TILDE, nullptr, &found);
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (found.gl_pathc == 0) return invalid(fmt::format("no file matches {}", in_quotes(pattern)));
  if (std::cmp_greater(found.gl_pathc, kMaxSweepRows)) {
    return invalid(fmt::format("{} matches more than the limit of {} files", in_quotes(pattern),
                               kMaxSweepRows));
  }
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(files);
  // A job that starts elsewhere needs the whole path.
  if (relative && wishes.program.directory == wishes.submitter.directory) {
    for (std::string& file : files)
      file.replace(0, base.size(), file[base.size()] == '-' ? "./" : "");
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
      SHEAF_TRY(read_text_file(wishes.each, wishes.submitter.directory, "table", kMaxSweepBytes));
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

void normalise_placeholders(Wishes& wishes, const Table& table, bool of_files) {
  const std::vector<std::string>& columns = wishes.program.columns;
  std::map<std::string, std::string, std::less<>> exact;
  for (const std::string& name : placeholders_in(wishes)) {
    for (std::size_t at = 0; at < columns.size(); ++at) {
      if (name == columns[at] || names_heading(name, table.headings[at])) {
        exact[name] = fmt::format("{{{}}}", columns[at]);
      }
    }
    if (name.empty() && of_files) exact[name] = "{file}";
    if (exact.contains(name) || !is_variable_name(trim(name))) continue;
    const std::vector<std::string_view> candidates(columns.begin(), columns.end());
    if (const auto meant = nearest(trim(name), candidates)) {
      wishes.warn(fmt::format("{{{}}} names no column, and stays as it is; did you mean {{{}}}?",
                              printable(name), *meant));
    }
  }
  for (std::string* text : templates_of(wishes)) {
    *text = fill_placeholders(*text, [&](std::string_view name) {
      const auto found = exact.find(name);
      return found == exact.end() ? nullptr : &found->second;
    });
  }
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

void warn_of_placeholders_in_script(Wishes& wishes, std::string_view script) {
  if (std::ranges::none_of(wishes.program.interpreter, is_bourne_shell)) return;
  std::set<std::string_view> unwarned(wishes.program.columns.begin(), wishes.program.columns.end());
  std::size_t number = 0;
  for (const std::string_view line : split(script, '\n')) {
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

Result<std::vector<SweepRow>> read_sweep(Wishes& wishes, std::string_view script) {
  std::error_code error;
  const bool of_files = wishes.each.find_first_of("*?[{") != std::string::npos &&
                        !fs::exists(path_from(wishes.submitter.directory, wishes.each), error);
  Table table = SHEAF_TRY(of_files ? table_of_files(wishes) : table_in_file(wishes));
  if (of_files) wishes.program.columns = table.headings;
  normalise_placeholders(wishes, table, of_files);
  SHEAF_TRY(guard_values(wishes.program, table.rows));
  warn_of_placeholders_in_script(wishes, script);
  if (!wishes.terms.array) {
    wishes.terms.array = IndexSet(1, static_cast<TaskIndex>(table.rows.size()));
  }
  return std::move(table.rows);
}

}  // namespace sheaf
