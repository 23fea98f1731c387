// stage_in.cpp: finds the files that a portable job takes, named or not, and their places in it.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "formats/file_search.h"
#include "formats/script.h"
#include "formats/staging.h"
#include "formats/text_file.h"
#include "model/limits.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_file(const std::string& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

// The kernel cannot start a script whose #! line has a byte-order mark or a carriage return.
bool is_windows_script(const std::string& path) {
  const std::string line = first_line_of(path);
  return line.starts_with(std::string(kByteOrderMark) + "#!") ||
         (line.starts_with("#!") && line.ends_with('\r'));
}

// An argument has placeholders, but no codes.
std::string pattern_for_word(std::string_view word) {
  std::string pattern;
  for (const char c : word) pattern.append(c == '%' ? 2 : 1, c);
  return pattern;
}

class Stager {
 public:
  explicit Stager(Wishes& wishes)
      : wishes_(wishes), program_(wishes.program), rows_here_(wishes.rows) {}

  Result<void> settle() {
    if (wishes_.luggage.job_directory)
      SHEAF_TRY(wishes_.inputs.add({".", program_.directory, "."}));
    if (wishes_.each_file) SHEAF_TRY(add_swept_files());
    for (const Transfer& transfer : wishes_.stage_in) {
      const auto added = add_named(transfer);
      if (!added) return fail(located(transfer.place, added.error()));
    }
    if (!wishes_.conda.from.empty()) {
      const auto added = add_conda(wishes_.conda);
      if (!added) return fail(located(wishes_.conda.place, added.error()));
    }
    if (!program_.input.empty() && program_.input != "/dev/null") {
      auto place = add_unnamed(program_.input, false);
      if (!place) place.error().field = "input";
      program_.input = SHEAF_TRY(std::move(place));
    }
    if (program_.interpreter.empty()) {
      auto added = add_command();
      if (!added) added.error().field = "command";
      SHEAF_TRY(std::move(added));
    }
    if (program_.dialect < Dialect::htcondor) warn_of_files_left_behind();
    return {};
  }

 private:
  // A sweep's file names differ between this machine and the job's directory.
  [[nodiscard]] std::string here(std::string_view pattern, ForTask task = {}) const {
    return fill_pattern(pattern, facts_for(wishes_, task, rows_here_));
  }
  [[nodiscard]] std::string there(std::string_view pattern, ForTask task = {}) const {
    return fill_pattern(pattern, facts_for(wishes_, task, wishes_.rows));
  }

  [[nodiscard]] std::optional<std::string> source_of(const std::string& path, ForTask task) const {
    return wishes_.inputs.source_of(path, facts_for(wishes_, task, rows_here_).task);
  }

  // Visits each task if the pattern tells them apart, and otherwise the whole job once.
  template <class Visit>
  [[nodiscard]] Result<void> for_tasks(const std::string& pattern, Visit visit) const {
    const std::optional<IndexSet>& array = wishes_.terms.array;
    if (!array || !differs_by_task(pattern, program_.columns)) return visit(ForTask());
    if (array->size() > kMaxSweepRows) {
      return invalid(fmt::format("more than the limit of {} tasks would have inputs of their own",
                                 kMaxSweepRows));
    }
    Result<void> result;
    array->for_each([&](TaskIndex task) {
      if (!result) return;
      result = visit(ForTask(task));
      if (!result) result = fail(located(fmt::format("task {}", task), result.error()));
    });
    return result;
  }

  [[nodiscard]] std::string place_for(const std::string& written, const std::string& base) const {
    const std::string source = path_from(base, written);
    if (wishes_.luggage.job_directory) {
      if (const auto inside = beneath(program_.directory, source)) return *inside;
    }
    if (const auto inside = beneath(base, source); inside && !written.starts_with('/')) {
      return *inside;
    }
    return std::string(base_name(tidy_path(fs::path(source).lexically_normal().string())));
  }

  Result<void> add_swept_files() {
    for (SweepRow& row : wishes_.rows) {
      const fs::path place = place_for(row.front(), wishes_.each_base);
      row.front() = (place.native().starts_with('-') ? "./" : "") + place.string();
      row.back() = place.has_parent_path() ? place.parent_path() : ".";
    }
    return for_tasks("{file}", [&](ForTask task) -> Result<void> {
      // check() has words for a task that has no row.
      if (here("{file}", task).empty()) return {};
      return wishes_.inputs.add(
          {here("{file}", task), wishes_.each_base, there("{file}", task), task});
    });
  }

  Result<void> add_download(const Transfer& transfer) {
    const WebFile file{transfer.to, url_pattern(transfer.from)};
    std::string path = file.path;
    if (path.empty() || path.ends_with('/')) {
      const std::string name = is_url(transfer.from) ? file_name_in(transfer.from) : "";
      if (name.empty()) {
        return invalid(fmt::format("{} ends in no file name", in_quotes(transfer.from)),
                       "give it one: URL::NAME");
      }
      // A name with a code or a placeholder is a pattern, and has no escapes to undo.
      const std::string_view last = base_name(split(file.url, '?').front());
      path += differs_by_task(last, program_.columns) ? std::string(last) : literal_pattern(name);
    }
    wishes_.luggage.downloads.push_back({path, file.url});
    return for_tasks(path, [&](ForTask task) {
      return wishes_.inputs.reserve(there(path, task), task, there(file.url, task));
    });
  }

  // What a shell would make of it, unless a file has that very name.
  [[nodiscard]] static Result<std::vector<std::string>> matches(const std::string& written,
                                                                const std::string& base) {
    if (exists(path_from(base, written))) return std::vector{written};
    std::vector<std::string> names = SHEAF_TRY(matching_paths(written, base));
    if (names.empty()) names.push_back(written);
    return names;
  }

  Result<void> add_named(const Transfer& transfer) {
    if (is_url(here(transfer.from))) return add_download(transfer);
    const bool is_literal = exists(path_from(transfer.base, transfer.from));
    const std::string from = is_literal ? literal_pattern(transfer.from) : transfer.from;
    return for_tasks(from + transfer.to, [&](ForTask task) -> Result<void> {
      if (here(from, task).empty()) return invalid(in_quotes(from) + " names no file");
      for (const std::string& written : SHEAF_TRY(matches(here(from, task), transfer.base))) {
        std::string path = there(transfer.to, task);
        if (path.ends_with('/')) path += base_name(tidy_path(written));
        if (path.empty()) path = place_for(written, transfer.base);
        SHEAF_TRY(wishes_.inputs.add({written, transfer.base, path, task}));
      }
      return {};
    });
  }

  Result<void> add_conda(const Transfer& archive) {
    const std::string path = place_for(archive.from, archive.base);
    SHEAF_TRY(wishes_.inputs.add({archive.from, archive.base, path}));
    wishes_.luggage.conda = literal_pattern(path);
    if (is_file(path_from(archive.base, archive.from))) return {};
    return invalid(in_quotes(archive.from) + " is a folder, not a packed environment",
                   "make an archive of it with conda-pack");
  }

  // A file that the job plainly needs, unless it travels already. Gives the pattern of its place.
  Result<std::string> add_unnamed(const std::string& pattern, bool executable) {
    const std::string folder = literal_pattern(program_.directory);
    std::string place =
        beneath(folder, path_from(folder, pattern)).value_or(std::string(base_name(pattern)));
    SHEAF_TRY(for_tasks(pattern, [&](ForTask task) -> Result<void> {
      const std::string path = there(place, task);
      const std::string written = here(pattern, task);
      const auto source = stays_inside(pattern) ? source_of(path, task) : std::nullopt;
      if (source) {
        if (!executable || is_url(*source) || access(source->c_str(), X_OK) == 0) return {};
        return wishes_.inputs.add({*source, "/", path, task, true});
      }
      const bool is_built = !wishes_.luggage.build.empty() && stays_inside(pattern) &&
                            (executable || !exists(path_from(program_.directory, written)));
      if (is_built) return {};
      return wishes_.inputs.add({written, program_.directory, path, task, executable});
    }));
    return place;
  }

  Result<void> add_command() {
    if (program_.arguments.empty()) return {};
    std::string& word = program_.arguments.front();
    const auto travels = [&](const std::string& path) {
      return is_file(wishes_.inputs.source_of(path, {}).value_or(""));
    };
    if (program_.dialect == Dialect::htcondor) return make_runnable(word);
    std::string pattern = pattern_for_word(word);
    if (here(pattern).find('/') == std::string::npos) {
      // PATH has a job directory's bin/, but not the directory itself.
      const bool in_bin = wishes_.luggage.job_directory && travels("bin/" + word);
      if (!in_bin && !travels(word)) {
        if (wishes_.luggage.job_directory) warn_if_misspelt(word);
        return {};
      }
      if (!in_bin) word.insert(0, "./");
      pattern.insert(0, in_bin ? "bin/" : "./");
    } else if (here(pattern).starts_with('/') && !beneath(program_.directory, here(pattern))) {
      return {};
    }
    const std::string place = SHEAF_TRY(add_unnamed(pattern, true));
    const bool is_fixed = !differs_by_task(place, program_.columns);
    if (!stays_inside(word)) word = "./" + (is_fixed ? there(place) : place);
    return is_fixed ? make_runnable(there(place)) : Result<void>();
  }

  // It may be a program that the nodes have, or that the build step makes.
  void warn_if_misspelt(const std::string& word) {
    const std::string near = hint_for_missing("bin/" + word, program_.directory + "/bin/" + word);
    if (near.find("'bin/") == std::string::npos || !wishes_.luggage.build.empty()) return;
    wishes_.warn(fmt::format("{} is not in bin/; {}", in_quotes(word), near));
  }

  // For the command's program, where it could not be started as it arrives.
  Result<void> make_runnable(const std::string& path) {
    const std::string source = wishes_.inputs.source_of(path, {}).value_or("");
    std::vector<std::string>& command = program_.arguments;
    if (is_url(source)) {
      command.insert(command.begin(), {"/bin/sh", "-c", R"(chmod +x "$0" && exec "$0" "$@")"});
    }
    if (!is_windows_script(source)) return {};
    TextFile script = SHEAF_TRY(read_text_file(source, "/", "script", kMaxScriptBytes));
    program_.interpreter = named_interpreter(script.text);
    if (program_.interpreter.empty()) return {};
    wishes_.script = std::move(script.text);
    program_.script_name = command.front();
    command.erase(command.begin());
    return {};
  }

  // `-- python3 fit.py` would fail only after its wait in the queue.
  void warn_of_files_left_behind() {
    for (const std::string& word : program_.arguments) {
      const std::string path = there(pattern_for_word(word));
      const auto is_output = [&](const Transfer& output) { return there(output.from) == path; };
      if (path.starts_with('/') || !is_file(path_from(program_.directory, path)) ||
          source_of(path, {}) || !wishes_.luggage.build.empty() ||
          std::ranges::any_of(wishes_.stage_out, is_output)) {
        continue;
      }
      wishes_.warn(
          fmt::format("{} is a file here, but does not travel; if the job reads it, add "
                      "--stage-in {}",
                      in_quotes(path), in_quotes(word)));
    }
  }

  Wishes& wishes_;
  Program& program_;
  std::vector<SweepRow> rows_here_;
};

}  // namespace

Result<void> settle_inputs(Wishes& wishes) { return Stager(wishes).settle(); }

}  // namespace sheaf
