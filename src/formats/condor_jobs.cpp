#include "formats/condor_jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "formats/condor_words.h"
#include "formats/file_search.h"
#include "formats/rulebook.h"
#include "formats/values.h"
#include "model/limits.h"
#include "model/patterns.h"

namespace sheaf::condor {
namespace {

namespace fs = std::filesystem;

using Texts = std::vector<std::string>;

// Of all the jobs' words and paths, whether they differ or not.
constexpr std::int64_t kMostBytes = 256 * kMiB;
constexpr std::int64_t kMostInputs = 2'000'000;

auto at(const Said& said) {
  return [&said](Error error) { return located(said.place, std::move(error)); };
}

Texts names_in(const Said& list) {
  Texts names;
  for (const std::string_view name : words_in(unquoted(list.text), ",\n")) {
    if (!trim(name).empty()) names.emplace_back(trim(name));
  }
  return names;
}

// "name = new name; other = https://host/other"
Result<std::map<std::string, std::string>> remaps_in(const Said& list) {
  std::map<std::string, std::string> remaps;
  for (const std::string_view remap : words_in(unquoted(list.text), ";\n")) {
    const auto [from, to] = cut(remap, '=');
    if (trim(remap).empty()) continue;
    if (trim(from).empty() || trim(to).empty() || remap.find('\\') != std::string_view::npos) {
      return invalid(in_quotes(trim(remap)) + " is not NAME = NEW NAME");
    }
    remaps[tidy_path(trim(from))] = trim(to);
  }
  return remaps;
}

// HTCondor puts a file at the top, and of "folder/" only what it holds.
std::string place_for(const std::string& written, const Habits& habits) {
  if (habits.preserve_relative_paths && stays_inside(written)) return tidy_path(written);
  return written.ends_with('/') ? "." : std::string(base_name(written));
}

std::string absolute(const std::string& folder, const std::string& path) {
  return tidy_path(fs::path(path_from(folder, path)).lexically_normal().string());
}

bool all_alike(const Texts& values) {
  return std::ranges::count(values, values.front()) == std::ssize(values);
}

}  // namespace

void Jobs::note(const std::string& slot, std::string value, const Said& said) {
  Slot& noted = slots_[slot];
  if (noted.place.empty()) noted.place = said.place;
  bytes_ += std::ssize(value) + std::int64_t{sizeof(std::string)};
  noted.values.push_back(std::move(value));
}

Result<void> Jobs::add_input(const std::string& written, const std::string& folder,
                             const Said& said, const Habits& habits, int& downloads) {
  if (++inputs_ > kMostInputs)
    return invalid(
        fmt::format("the jobs name more than the limit of {} inputs in all", kMostInputs));
  if (!is_url(written)) {
    return wishes_.inputs.add({written, folder, place_for(written, habits), count_});
  }
  const std::string name = file_name_in(written);
  SHEAF_TRY(wishes_.inputs.reserve(name, count_, written));
  note(fmt::format("download{}", ++downloads), name, said);
  note(fmt::format("download{}_url", downloads), written, said);
  return {};
}

Result<void> Jobs::add_inputs(const Job& job, const std::string& folder, const Habits& habits) {
  std::string program = job.executable.text;
  if (habits.shared_files) {
    program = path_from(wishes_.base, program);
  } else if (habits.transfer_executable) {
    // Unlike the other inputs, it is not looked for in the initialdir.
    const std::string name(base_name(program));
    SHEAF_TRY(wishes_.inputs.add({program, wishes_.base, name, count_, true})
                  .map_error(at(job.executable)));
    program = "./" + name;
  }
  note(std::string(kExecutableColumn), program, job.executable);
  int downloads = 0;
  if (const std::string& input = job.input.text; !input.empty() && input != "/dev/null") {
    if (habits.shared_files) {
      note("input", path_from(folder, input), job.input);
    } else {
      SHEAF_TRY(add_input(input, folder, job.input, habits, downloads).map_error(at(job.input)));
      note("input", is_url(input) ? file_name_in(input) : place_for(input, habits), job.input);
    }
  }
  for (const std::string& name : names_in(job.input_files)) {
    SHEAF_TRY(
        add_input(name, folder, job.input_files, habits, downloads).map_error(at(job.input_files)));
  }
  return {};
}

Result<void> Jobs::add_outputs(const Job& job, const std::string& folder, const Habits& habits) {
  auto remaps = SHEAF_TRY(remaps_in(job.remaps).map_error(at(job.remaps)));
  std::map<std::string_view, int> counts;
  const auto send = [&](const std::string& path, const std::string& to, std::string_view kind,
                        const Said& said) {
    if (is_url(to)) kind = "upload";
    const std::string slot = fmt::format("{}{}", kind, ++counts[kind]);
    note(slot, tidy_path(path), said);
    note(slot + "_to", is_url(to) ? to : absolute(folder, to), said);
  };
  for (const std::string& name : names_in(job.output_files)) {
    if (has_wildcards(name) || !stays_inside(name)) {
      return invalid(fmt::format("{}: {} {}", job.output_files.place, in_quotes(name),
                                 stays_inside(name) ? "has wildcards, which only --stage-out takes"
                                                    : "is outside the job's directory"));
    }
    auto remap = remaps.extract(place_for(name, habits));
    if (!remap) remap = remaps.extract(tidy_path(name));
    send(name, remap ? remap.mapped() : place_for(name, habits), "result",
         remap ? job.remaps : job.output_files);
  }
  for (const auto& [name, to] : remaps) send(name, to, "remap", job.remaps);
  if (job.output_files.text.empty()) note("new_files", folder, job.initialdir);
  return {};
}

Result<void> Jobs::add(const Job& job, const Habits& habits) {
  const std::string folder = absolute(wishes_.base, job.initialdir.text);
  std::error_code error;
  if (!job.initialdir.text.empty() && !fs::is_directory(folder, error)) {
    return invalid(
        fmt::format("{}: {} is not a folder", job.initialdir.place, in_quotes(job.initialdir.text)),
        hint_for_missing(tidy_path(job.initialdir.text), folder));
  }
  note("initialdir", folder, job.initialdir);
  const Texts arguments =
      SHEAF_TRY(read_arguments(job.arguments.text).map_error(at(job.arguments)));
  const Texts variables =
      SHEAF_TRY(read_environment(job.environment.text).map_error(at(job.environment)));
  note(std::string(kArgumentsColumn), join_words(arguments), job.arguments);
  note(std::string(kEnvironmentColumn), join_words(variables), job.environment);
  for (const auto& [slot, said] : {std::pair("output", &job.output), {"error", &job.error}}) {
    if (!said->text.empty()) note(slot, absolute(folder, said->text), *said);
  }
  for (const Said* said : {&job.input_files, &job.output_files, &job.remaps}) {
    if (!habits.shared_files || said->text.empty()) continue;
    return invalid(said->place + ": it needs should_transfer_files = YES");
  }
  SHEAF_TRY(add_inputs(job, folder, habits));
  if (!habits.shared_files) SHEAF_TRY(add_outputs(job, folder, habits));
  ++count_;
  if (bytes_ <= kMostBytes) return {};
  return invalid(fmt::format("{}: the jobs' words and paths are longer than the limit of {}",
                             wishes_.program.script_name, bytes_in_words(kMostBytes)));
}

std::string Jobs::column(const std::string& name, const Texts& values) {
  wishes_.program.columns.push_back(name);
  wishes_.rows.resize(count_);
  for (std::size_t job = 0; job < count_; ++job) wishes_.rows[job].push_back(values[job]);
  return fmt::format("{{{}}}", name);
}

Result<std::string> Jobs::pattern_for(const std::string& slot, bool is_result) {
  const auto found = slots_.find(slot);
  if (found == slots_.end()) return "";
  const auto& [values, place] = found->second;
  // A row's values are never searched for codes, so each part round the job's id is a column.
  std::vector<Texts> parts(split_at_cluster(values.front()).size());
  for (const std::string& value : values) {
    const auto inside = is_result ? beneath(wishes_.program.directory, value) : std::nullopt;
    if (is_result && !inside && value != "/dev/null") {
      return invalid(fmt::format("{}: {} is outside the directory of the job's results", place,
                                 in_quotes(value)),
                     "a portable job writes only beneath " + printable(wishes_.program.directory));
    }
    Texts cuts = split_at_cluster(inside.value_or(value));
    if (cuts.size() != parts.size() || values.size() != count_) {
      return invalid(place + ": it differs too much between the file's jobs",
                     "give all of them the same number of files, or submit them apart");
    }
    for (std::size_t part = 0; part < parts.size(); ++part) parts[part].push_back(cuts[part]);
  }
  Texts patterns;
  for (const Texts& part : parts) {
    const std::string name = patterns.empty() ? slot : fmt::format("{}_{}", slot, patterns.size());
    patterns.push_back(all_alike(part) ? literal_pattern(part.front()) : column(name, part));
  }
  return join(patterns, "%A");
}

// Results go beneath the submit directory, unless the initialdirs lie elsewhere.
Result<void> Jobs::settle_directory(const Habits& habits) {
  const auto& [folders, place] = slots_.at("initialdir");
  if (habits.shared_files && !all_alike(folders)) {
    return unsupported(place + ": one for each job", "it needs should_transfer_files = YES");
  }
  const auto holds_all = [&all = folders](const std::string& top) {
    return std::ranges::all_of(all, [&](const auto& one) { return beneath(top, one).has_value(); });
  };
  std::string top =
      !habits.shared_files && holds_all(wishes_.base) ? wishes_.base : folders.front();
  while (!holds_all(top)) top = fs::path(top).parent_path();
  wishes_.program.directory = top;
  wishes_.names_directory = true;
  return {};
}

Result<void> Jobs::settle_command() {
  Texts& words = wishes_.program.arguments;
  const auto values_of = [&](std::string_view slot) -> const Texts& {
    return slots_.at(std::string(slot)).values;
  };
  const Texts& programs = values_of(kExecutableColumn);
  const Texts& arguments = values_of(kArgumentsColumn);
  const Texts& variables = values_of(kEnvironmentColumn);
  words = all_alike(arguments) ? SHEAF_TRY(split_words(arguments.front()))
                               : Texts{column(std::string(kArgumentsColumn), arguments)};
  words.insert(words.begin(), all_alike(programs)
                                  ? programs.front()
                                  : column(std::string(kExecutableColumn), programs));
  if (!all_alike(variables) || variables.front().find(kCluster) != std::string::npos) {
    std::ignore = column(std::string(kEnvironmentColumn), variables);
    return {};
  }
  for (const std::string& entry : SHEAF_TRY(split_words(variables.front()))) {
    const auto [name, value] = cut(entry, '=');
    wishes_.variables[std::string(name)] = value;
  }
  return {};
}

Result<void> Jobs::settle_luggage() {
  Luggage& luggage = wishes_.luggage;
  for (const std::string_view kind : {"download", "upload", "result", "remap"}) {
    const bool is_web = kind.ends_with("load");
    for (int number = 1;; ++number) {
      const std::string slot = fmt::format("{}{}", kind, number);
      if (!slots_.contains(slot)) break;
      const std::string other = slot + (kind == "download" ? "_url" : "_to");
      wishes_.origins[kind == "download" ? "stage-in" : "stage-out"] = slots_.at(other).place;
      const std::string path = SHEAF_TRY(pattern_for(slot));
      const std::string end = SHEAF_TRY(pattern_for(other, !is_web));
      if (!is_web) luggage.returns.push_back({path, end, kind == "result"});
      if (is_web) (kind == "upload" ? luggage.uploads : luggage.downloads).push_back({path, end});
    }
  }
  luggage.new_files_to = SHEAF_TRY(pattern_for("new_files", true));
  wishes_.names_results = wishes_.terms.request.portable = true;
  return {};
}

Result<void> Jobs::settle(const Habits& habits) {
  SHEAF_TRY(settle_directory(habits));
  SHEAF_TRY(settle_command());
  wishes_.input.text = SHEAF_TRY(pattern_for("input"));
  wishes_.output.text = SHEAF_TRY(pattern_for("output", !habits.shared_files));
  wishes_.error.text = SHEAF_TRY(pattern_for("error", !habits.shared_files));
  // HTCondor drops a stream that has no file. Sheaf keeps it, but not among the other's lines.
  if (!wishes_.output.text.empty()) wishes_.join = Join::apart;
  if (!habits.shared_files) SHEAF_TRY(settle_luggage());
  const IndexSet all(0, count_ - 1);
  wishes_.inputs.share_if_for(all);
  if (count_ > 1 || !wishes_.rows.empty()) wishes_.terms.array = all;

  std::int64_t bytes = 0;
  for (const SweepRow& row : wishes_.rows) bytes += std::ssize(join(row, ","));
  if (bytes <= kMaxSweepBytes) return {};
  return invalid(fmt::format("{}: what differs between the jobs is larger than the limit of {}",
                             wishes_.program.script_name, bytes_in_words(kMaxSweepBytes)));
}

}  // namespace sheaf::condor
