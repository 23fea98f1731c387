#include "exec/containers/task_files.h"

#include <fcntl.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "base/posix.h"
#include "base/process.h"
#include "base/text.h"
#include "exec/keeper/view.h"
#include "exec/web.h"

namespace sheaf::keeper {
namespace {

namespace fs = std::filesystem;

// curl gives up by itself on a transfer that stalls.
constexpr std::chrono::days kTransferPatience{20};

std::string tidy(const std::string& path) {
  return (fs::path(path) / "").lexically_normal().parent_path();
}

Result<void> transfer(std::vector<std::string> command, const std::string& doing) {
  const Finished end = SHEAF_TRY(run_to_end({std::move(command)}, "", kTransferPatience));
  return end.succeeded ? Result<void>() : invalid(doing + ": " + std::string(trim(end.errors)));
}

Result<void> copy_tree(const std::string& from, const fs::path& to) {
  SHEAF_TRY(make_folder(to.parent_path(), 0755));
  std::error_code error;
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::overwrite_existing, error);
  if (error)
    return os_error("cannot copy " + in_quotes(from) + " to " + in_quotes(to.native()),
                    error.value());
  return {};
}

// That in which the output is made.
std::string folder_of(const tes::Output& output) {
  if (!output.has_wildcards() && output.type == tes::kDirectory) return tidy(output.path);
  const std::string plain = tidy(output.path);
  return fs::path(plain.substr(0, plain.find_first_of("*?["))).parent_path();
}

}  // namespace

TaskFiles::TaskFiles(const tes::Task& task, const std::string& directory, bool is_portable)
    : task_(task),
      directory_(directory),
      root_(directory_ / tes::kFiles),
      is_portable_(is_portable) {}

std::string TaskFiles::outside(const std::string& path) const { return root_ + tidy(path); }

Result<void> TaskFiles::bring(const tes::Input& input) const {
  const fs::path place = outside(input.path);
  if (input.is_literal()) {
    SHEAF_TRY(make_folder(place.parent_path(), 0755));
    return replace_file(place, input.content, 0755);
  }
  if (const auto path = tes::path_in(input.url)) return copy_tree(*path, place);
  if (is_portable_) return {};
  return transfer(download_command(place, input.url), "cannot download " + url_in_words(input.url));
}

Result<std::vector<Mount>> TaskFiles::lay_out() const {
  std::set<std::string> folders{"/tmp"};
  std::set<std::string> files;
  for (const std::string& volume : task_.volumes) folders.insert(tidy(volume));
  for (const tes::Input& input : task_.inputs) {
    SHEAF_TRY(bring(input));
    files.insert(tidy(input.path));
  }
  for (const tes::Output& output : task_.outputs) {
    const std::string folder = folder_of(output);
    if (folder != "/") folders.insert(folder);
    if (folder == "/" && !output.has_wildcards()) files.insert(tidy(output.path));
  }
  for (const tes::Executor& executor : task_.executors) {
    for (const std::string& stream : {executor.stdout, executor.stderr}) {
      if (!stream.empty()) files.insert(tidy(stream));
    }
  }

  // In order, so each comes after the folders that hold it.
  std::set<std::string> all = files;
  all.insert(folders.begin(), folders.end());
  std::vector<Mount> mounts;
  for (const std::string& path : all) {
    const fs::path place = outside(path);
    SHEAF_TRY(make_folder(folders.contains(path) ? place : place.parent_path(), 0755));
    if (std::ranges::any_of(
            mounts, [&](const Mount& it) { return part_within(it.place, path).has_value(); }))
      continue;
    if (std::error_code error; !fs::exists(place, error))
      SHEAF_TRY(open_file(place, O_WRONLY | O_CREAT, 0666));
    mounts.push_back({place, path});
  }
  return mounts;
}

Result<TaskFiles::Found> TaskFiles::find(const tes::Output& output) const {
  const std::string pattern = tidy(output.path);
  const bool is_pattern = output.has_wildcards();
  const std::string top = outside(is_pattern ? folder_of(output) : pattern);
  std::error_code error;
  if (!is_pattern && fs::is_regular_file(top, error)) return Found{{pattern, ""}};
  if (!fs::is_directory(top, error))
    return invalid("the task did not make " + in_quotes(output.path));
  const std::size_t prefix = is_pattern ? output.path_prefix.size() : pattern.size();
  Found found;
  for (fs::recursive_directory_iterator at(top, error), end; at != end; at.increment(error)) {
    const std::string path = tidy(at->path().native().substr(root_.size()));
    std::error_code broken_link;
    if (!at->is_regular_file(broken_link) ||
        (is_pattern &&
         fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME | FNM_PERIOD | FNM_LEADING_DIR) != 0))
      continue;
    found.emplace_back(path,
                       path.substr(std::min(path.find_first_not_of('/', prefix), path.size() - 1)));
  }
  if (error) return os_error("cannot read " + in_quotes(output.path), error.value());
  std::ranges::sort(found);
  return found;
}

Result<void> TaskFiles::hand_on(const std::string& file, const std::string& url) const {
  if (const auto path = tes::path_in(url)) return copy_tree(file, *path);
  return transfer(upload_command(file, url), "cannot upload to " + url_in_words(url));
}

Result<std::vector<tes::OutputLog>> TaskFiles::hand_on_outputs() const {
  std::vector<tes::OutputLog> logs;
  for (std::size_t at = 0; const tes::Output& output : task_.outputs) {
    const fs::path place = directory_ / tes::place_of_output(at++);
    const Found found = SHEAF_TRY(find(output));
    if (found.empty())
      SHEAF_TRY(make_folder(
          is_portable_ ? place.native() : tes::path_in(output.url).value_or(place), 0755));
    for (const auto& [path, rest] : found) {
      std::error_code error;
      const fs::path file = fs::canonical(outside(path), error);
      logs.push_back(
          {url_beneath(output.url, rest), path, std::to_string(fs::file_size(file, error))});
      if (!is_portable_) {
        SHEAF_TRY(hand_on(file, logs.back().url));
        continue;
      }
      const fs::path link = rest.empty() ? place : place / rest;
      SHEAF_TRY(make_folder(link.parent_path(), 0755));
      fs::create_hard_link(file, link, error);
      if (error) return os_error("cannot gather " + in_quotes(path), error.value());
    }
  }
  return logs;
}

}  // namespace sheaf::keeper
