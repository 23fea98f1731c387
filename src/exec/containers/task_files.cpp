#include "exec/containers/task_files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include "base/posix.h"
#include "base/process.h"
#include "base/text.h"
#include "exec/keeper/paths.h"
#include "exec/web.h"

namespace sheaf::keeper {
namespace {

namespace fs = std::filesystem;

// curl gives up by itself on a transfer that stalls.
constexpr std::chrono::days kTransferPatience{20};

constexpr int kMostLinks = 40;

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

// A file has to exist to be mounted. Its date shows whether a container has written to it.
Result<void> make_placeholder(const std::string& path) {
  const Fd file = SHEAF_TRY(open_file(path, O_WRONLY | O_CREAT, 0666));
  const std::array<timespec, 2> never{};
  return futimens(file.get(), never.data()) == 0 ? Result<void>()
                                                 : os_error("cannot date " + in_quotes(path));
}

bool is_placeholder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && status.st_size == 0 && status.st_mtime == 0;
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

std::string TaskFiles::outside(const std::string& path) const {
  fs::path reached = "/";
  fs::path rest = tidy(path);
  for (int links = 0; !rest.empty();) {
    const fs::path part = *rest.begin();
    rest = std::accumulate(std::next(rest.begin()), rest.end(), fs::path(), std::divides());
    const fs::path next = (reached / part).lexically_normal();
    std::error_code no_link;
    const fs::path target = fs::read_symlink(root_ + tidy(next), no_link);
    if (no_link) {
      reached = next;
    } else if (++links > kMostLinks) {
      return "";
    } else {
      rest = target / rest;
    }
  }
  return root_ + tidy(reached);
}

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
      if (is_file_stream(stream)) files.insert(tidy(stream));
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
    if (std::error_code error; !fs::exists(place, error)) SHEAF_TRY(make_placeholder(place));
    mounts.push_back({place, path});
  }
  return mounts;
}

// `open` has the folders that lead here, to which a link may lead back.
Result<void> TaskFiles::walk(const std::string& folder, std::vector<std::string>& open,
                             std::vector<std::string>& files) const {
  if (std::ranges::count(open, outside(folder)) > 0) return {};
  open.push_back(outside(folder));
  std::error_code error;
  for (fs::directory_iterator at(open.back(), error), end; at != end; at.increment(error)) {
    const std::string path = folder + "/" + at->path().filename().native();
    if (std::error_code unseen; fs::is_directory(outside(path), unseen)) {
      SHEAF_TRY(walk(path, open, files));
    } else {
      files.push_back(path);
    }
  }
  open.pop_back();
  return error ? os_error("cannot read " + in_quotes(folder), error.value()) : Result<void>();
}

Result<TaskFiles::Found> TaskFiles::find(const tes::Output& output) const {
  const std::string pattern = tidy(output.path);
  const bool is_pattern = output.has_wildcards();
  const std::string top = is_pattern ? folder_of(output) : pattern;
  std::error_code error;
  if (!fs::is_directory(outside(top), error)) {
    if (!is_pattern && fs::exists(outside(top), error) && !is_placeholder(outside(top)))
      return Found{{pattern, ""}};
    return invalid("the task did not make " + in_quotes(output.path));
  }
  std::vector<std::string> open;
  std::vector<std::string> files;
  SHEAF_TRY(walk(top, open, files));
  std::ranges::sort(files);
  const std::size_t prefix = is_pattern ? output.path_prefix.size() : pattern.size();
  Found found;
  for (const std::string& path : files) {
    if (!is_pattern ||
        fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME | FNM_PERIOD | FNM_LEADING_DIR) == 0)
      found.emplace_back(
          path, path.substr(std::min(path.find_first_not_of('/', prefix), path.size() - 1)));
  }
  return found;
}

Result<void> TaskFiles::hand_on(const std::string& file, const std::string& url) const {
  if (const auto path = tes::path_in(url)) return copy_tree(file, *path);
  return transfer(upload_command(file, url), "cannot upload to " + url_in_words(url));
}

Result<void> TaskFiles::hand_on_output(std::size_t at, tes::Log& log) const {
  const tes::Output& output = task_.outputs[at];
  const fs::path place = directory_ / tes::place_of_output(at);
  const Found found = SHEAF_TRY(find(output));
  if (found.empty() || !found.front().second.empty())
    SHEAF_TRY(make_folder(is_portable_ ? place.native() : tes::path_in(output.url).value_or(place),
                          0755));
  for (const auto& [path, rest] : found) {
    const std::string file = outside(path);
    std::error_code error;
    if (!fs::is_regular_file(file, error)) {
      log.system_logs.push_back(in_quotes(path) +
                                " is left out: it leads to no file of the task's");
      continue;
    }
    const std::string url = url_beneath(output.url, rest);
    const fs::path link = rest.empty() ? place : place / rest;
    SHEAF_TRY(is_portable_ ? make_folder(link.parent_path(), 0755) : hand_on(file, url));
    if (is_portable_) fs::create_hard_link(file, link, error);
    if (error) return os_error("cannot gather " + in_quotes(path), error.value());
    log.outputs.push_back({url, path, std::to_string(fs::file_size(file, error))});
  }
  return {};
}

Result<void> TaskFiles::hand_on_outputs(tes::Log& log) const {
  Result<void> all;
  for (std::size_t at = 0; at < task_.outputs.size(); ++at) {
    if (Result<void> one = hand_on_output(at, log); all) all = std::move(one);
  }
  return all;
}

}  // namespace sheaf::keeper
