#include "formats/inputs.h"

#include <fmt/core.h>
#include <unistd.h>

#include <climits>
#include <filesystem>

#include "base/posix.h"
#include "base/text.h"
#include "formats/file_search.h"
#include "formats/paths.h"
#include "model/patterns.h"

namespace sheaf {
namespace {

namespace fs = std::filesystem;

bool is_folder(const std::string& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

Result<void> check_readable(const std::string& written, const std::string& source) {
  std::error_code error;
  const fs::file_type type = fs::status(source, error).type();
  if (type == fs::file_type::not_found) {
    return invalid(fmt::format("the input {} does not exist", in_quotes(written)),
                   hint_for_missing(tidy_path(written), source));
  }
  if (access(source.c_str(), R_OK) != 0) {
    return invalid(os_error("cannot read the input " + in_quotes(written)).value().message);
  }
  if (type == fs::file_type::regular || type == fs::file_type::directory) return {};
  return invalid(fmt::format("the input {} is neither a file nor a folder", in_quotes(written)));
}

Result<void> check_place(const std::string& path, bool for_folder) {
  if (!stays_inside(path)) {
    return invalid(in_quotes(path) + " is outside the job's directory",
                   "write a relative path without '..'");
  }
  if (path == "." && !for_folder) return invalid("a file needs a name in the job's directory");
  return {};
}

}  // namespace

Result<void> Inputs::add(const WantedFile& file) {
  std::string source = tidy_path(path_from(file.base, file.written));
  const std::string path = tidy_path(file.path);
  // One file may be named in two ways, as `x` and `d/../x`.
  for (const ForTask owner : {ForTask(), file.task}) {
    const auto earlier = sources_.find({path, owner});
    std::error_code error;
    if (earlier != sources_.end() && fs::equivalent(earlier->second, source, error)) {
      source = earlier->second;
    }
  }
  auto known = files_.find({path, source});
  if (known == files_.end()) {
    SHEAF_TRY(check_readable(file.written, source));
    SHEAF_TRY(check_place(path, is_folder(source)));
    known = files_.insert({{path, source}, {source, path, IndexSet()}}).first;
  }
  SHEAF_TRY(claim(path, file.task, source));
  LocalInput& input = known->second;
  input.executable |= file.executable;
  if (!file.task) {
    input.tasks.reset();
  } else if (input.tasks) {
    input.tasks->insert(*file.task);
  }
  return {};
}

Result<void> Inputs::reserve(const std::string& path, ForTask task, const std::string& url) {
  SHEAF_TRY(check_url(url));
  SHEAF_TRY(check_place(tidy_path(path), false));
  return claim(tidy_path(path), task, url);
}

Result<void> Inputs::claim(const std::string& path, ForTask task, const std::string& source) {
  const auto [same, end] = sources_.equal_range({path, task});
  if (std::any_of(same, end, [&](const auto& it) { return it.second == source; })) return {};
  const auto check_from = [&](ForTask first) -> Result<void> {
    for (auto other = sources_.lower_bound({path, first}); other != sources_.end(); ++other) {
      if (other->first.first != path || (task && other->first.second != first)) break;
      // Folders merge.
      if (other->second == source || (is_folder(source) && is_folder(other->second))) continue;
      return invalid(fmt::format("{} and {} would both be {} in the job's directory",
                                 in_quotes(other->second), in_quotes(source), in_quotes(path)),
                     "give one of them another name");
    }
    return {};
  };
  SHEAF_TRY(check_from(std::nullopt));
  if (task) SHEAF_TRY(check_from(task));
  sources_.insert({{path, task}, source});
  return {};
}

void Inputs::share_if_for(const IndexSet& tasks) {
  for (auto& [key, input] : files_) {
    if (input.tasks != tasks) continue;
    input.tasks.reset();
    sources_.insert({{input.path, std::nullopt}, input.source});
  }
}

std::optional<std::string> Inputs::source_of(const std::string& path, ForTask task) const {
  const std::string whole = tidy_path(path);
  if (whole.size() > PATH_MAX || !stays_inside(whole)) return std::nullopt;
  for (std::string part = whole;; part = tidy_path(fs::path(part).parent_path().string())) {
    const std::string_view rest = std::string_view(whole).substr(part == "." ? 0 : part.size());
    for (const ForTask owner : {task, ForTask()}) {
      const auto [first, last] = sources_.equal_range({part, owner});
      for (auto found = first; found != last; ++found) {
        if (part == whole) return found->second;
        std::string inner = tidy_path(fmt::format("{}/{}", found->second, rest));
        if (!is_url(found->second) && access(inner.c_str(), F_OK) == 0) return inner;
      }
    }
    if (part == ".") return std::nullopt;
  }
}

std::vector<LocalInput> Inputs::list() const {
  std::vector<LocalInput> inputs;
  inputs.reserve(files_.size());
  for (const auto& [key, input] : files_) inputs.push_back(input);
  return inputs;
}

}  // namespace sheaf
