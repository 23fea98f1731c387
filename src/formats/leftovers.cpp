#include "formats/leftovers.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "formats/staging.h"
#include "formats/values.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

using Paths = std::set<std::string>;

bool is_real_folder(const std::string& path) {
  std::error_code error;
  return fs::is_directory(fs::symlink_status(path, error));
}

// For fnmatch with FNM_EXTMATCH.
std::string wildcards_for(const std::vector<PatternPiece>& pieces, const Wishes& wishes) {
  std::string wildcards;
  for (const PatternPiece& piece : pieces) {
    std::string_view text = piece.text;
    if (piece.code == 'x') {
      text = wishes.terms.name;
    } else if (piece.column || piece.code == 'u' || piece.code == 'N' || piece.code == 's') {
      wildcards += "?*";
    } else if (piece.code != 0) {
      wildcards += "+([0-9])";
    }
    for (const char c : text) wildcards.append(c == '/' || c == '.' ? "" : "\\").push_back(c);
  }
  return tidy_path(wildcards);
}

void find_matches(const std::string& root, const std::string& folder, std::string_view wildcards,
                  Paths& found) {
  const auto [head, rest] = cut(wildcards, '/');
  const std::string pattern(head);
  std::error_code error;
  for (fs::directory_iterator entry(path_from(root, folder), error);
       entry != fs::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (fnmatch(pattern.c_str(), name.c_str(), FNM_EXTMATCH) != 0) continue;
    if (!rest.empty()) {
      find_matches(root, folder + name + "/", rest, found);
    } else if (!is_real_folder(entry->path())) {
      found.insert(folder + name);
    }
  }
}

void find_logs(const std::string& pattern, const Wishes& wishes, Paths& found) {
  if (pattern.empty() || !stays_inside(pattern)) return;
  const auto pieces = pieces_of(pattern, wishes.program.columns);
  const auto has_id = [](const PatternPiece& piece) {
    return piece.code == 'j' || piece.code == 'J' || piece.code == 'A';
  };
  if (wishes.rows.empty() || std::ranges::any_of(pieces, has_id)) {
    find_matches(wishes.program.directory, "", wildcards_for(pieces, wishes), found);
    return;
  }
  // As wildcards, {stem}.txt would match inputs too.
  TaskIndex task = first_row_task(wishes.program);
  for (std::size_t row = 0; row < wishes.rows.size(); ++row) {
    found.insert(tidy_path(fill_pattern(pattern, facts_for(wishes, task++, wishes.rows))));
  }
}

// Only names at its top can be left out of an input, so a folder with leftovers becomes one too.
void add_without(LocalInput folder, const Paths& leftovers, std::vector<LocalInput>& inputs) {
  std::map<std::string, Paths> deeper;
  for (const std::string& path : leftovers) {
    const auto [name, rest] = cut(path, '/');
    if (rest.empty()) {
      folder.without.push_back(path);
    } else {
      deeper[std::string(name)].emplace(rest);
    }
  }
  for (const auto& [name, inner] : deeper) {
    const std::string source = path_from(folder.source, name);
    if (name == ".." || leftovers.contains(name) || !is_real_folder(source)) continue;
    folder.without.push_back(name);
    add_without({source, tidy_path(path_from(folder.path, name)), folder.tasks}, inner, inputs);
  }
  inputs.push_back(std::move(folder));
}

}  // namespace

std::vector<LocalInput> without_leftovers(const Wishes& wishes) {
  std::vector<LocalInput> inputs;
  const std::string directory = tidy_path(wishes.program.directory);
  const std::vector<LocalInput> all = wishes.inputs.list();
  std::vector<const LocalInput*> programs;
  for (const LocalInput& input : all) {
    if (input.executable && !input.tasks) programs.push_back(&input);
  }
  for (const LocalInput& input : all) {
    Paths leftovers;
    // A program in a folder travels by itself, to be made executable.
    for (const LocalInput* program : programs) {
      const std::string inner = beneath(input.source, program->source).value_or(".");
      if (inner != "." && tidy_path(path_from(input.path, inner)) == program->path) {
        leftovers.insert(inner);
      }
    }
    if (input.source == directory) {
      if (wishes.luggage.job_directory) leftovers.insert("output");
      find_logs(wishes.program.output, wishes, leftovers);
      find_logs(wishes.program.error, wishes, leftovers);
      find_matches(directory, "", "sheaf-+([0-9_]).@(out|err)", leftovers);
    }
    add_without(input, leftovers, inputs);
  }
  return inputs;
}

}  // namespace sheaf
