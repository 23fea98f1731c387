#include "model/tes.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "model/container.h"

namespace sheaf::tes {
namespace {

constexpr std::size_t kMostFiles = 10'000;
constexpr std::size_t kLongestPath = 1024;

Result<void> check_path(const std::string& field, const std::string& path) {
  const std::vector<std::string_view> parts = split(path, '/');
  const auto is_name = [](std::string_view part) { return !part.empty() && part != "."; };
  if (path.starts_with('/') && path.size() <= kLongestPath && printable(path) == path &&
      std::ranges::count(parts, "..") == 0 && std::ranges::any_of(parts, is_name))
    return {};
  return invalid(fmt::format("{} must be an absolute path beneath /, without '..', and not {}",
                             field, in_quotes(path)));
}

Result<void> check_file(const std::string& field, const std::string& path,
                        const std::string& type) {
  if (!type.empty() && type != kFile && type != kDirectory)
    return invalid(fmt::format("{}.type must be {} or {}", field, kFile, kDirectory));
  return check_path(field + ".path", path);
}

Result<void> check(const std::string& field, const Output& output) {
  SHEAF_TRY(check_file(field, output.path, output.type));
  if (output.url.empty()) return invalid(field + ".url is missing");
  if (!output.has_wildcards()) return {};
  if (output.path.rfind('/', output.path.find_first_of("*?[")) == 0)
    return invalid(field + ".path has wildcards, so it must be in a folder other than /");
  if (output.path_prefix.empty() || !output.path.starts_with(output.path_prefix))
    return invalid(field + ".path has wildcards, so it must begin with a path_prefix");
  return {};
}

Result<void> check(const std::string& field, const Executor& executor) {
  if (executor.image.empty()) return invalid(field + ".image is missing");
  if (executor.command.empty()) return invalid(field + ".command is missing");
  if (!executor.workdir.empty() && executor.workdir != "/")
    SHEAF_TRY(check_path(field + ".workdir", executor.workdir));
  for (const auto& [name, path] : {std::pair(".stdin", &executor.stdin),
                                   {".stdout", &executor.stdout},
                                   {".stderr", &executor.stderr}}) {
    if (!path->empty()) SHEAF_TRY(check_path(field + name, *path));
  }
  std::string words = join(executor.command, "");
  for (const auto& [name, value] : executor.env) {
    if (name.empty() || name.find('=') != std::string::npos)
      return invalid(fmt::format("{}.env cannot set {}", field, in_quotes(name)));
    words.append(name).append(value);
  }
  if (words.find('\0') != std::string::npos) return invalid(field + " has a NUL byte");
  return {};
}

}  // namespace

std::string abridged(Log log) {
  for (std::size_t tail = kLongestTail;; tail /= 2) {
    for (ExecutorLog& each : log.logs) {
      for (std::string* text : {&each.stdout, &each.stderr})
        text->erase(0, text->size() - std::min(text->size(), tail));
    }
    if (tail == 0) {
      log.outputs.resize(log.outputs.size() / 2);
      log.logs.resize(std::min(log.logs.size(), kMostExecutors));
      log.system_logs = {"this log has been cut to " + bytes_in_words(kLargestLog)};
    }
    std::string text = text_of(log);
    if (std::ssize(text) <= kLargestLog) return text;
    if (tail == 0 && log.outputs.empty()) return text_of(Log{.system_logs = log.system_logs});
  }
}

Result<void> check(const Task& task) {
  if (task.executors.empty() || task.executors.size() > kMostExecutors)
    return invalid(fmt::format("a task needs from 1 to {} executors", kMostExecutors));
  if (task.inputs.size() + task.outputs.size() + task.volumes.size() > kMostFiles)
    return invalid(
        fmt::format("the task has more than {} inputs, outputs and volumes", kMostFiles));
  for (std::size_t at = 0; const Input& input : task.inputs) {
    const std::string field = fmt::format("inputs[{}]", at++);
    SHEAF_TRY(check_file(field, input.path, input.type));
    if (input.is_literal() && input.type == kDirectory)
      return invalid(field + " is a directory, and needs a url");
  }
  for (std::size_t at = 0; const Output& output : task.outputs)
    SHEAF_TRY(check(fmt::format("outputs[{}]", at++), output));
  for (std::size_t at = 0; const std::string& volume : task.volumes)
    SHEAF_TRY(check_path(fmt::format("volumes[{}]", at++), volume));
  for (std::size_t at = 0; const Executor& executor : task.executors)
    SHEAF_TRY(check(fmt::format("executors[{}]", at++), executor));
  return {};
}

std::optional<std::string> path_in(const std::string& url) {
  constexpr std::string_view kScheme = "file://";
  if (url.starts_with('/')) return url;
  if (!lower(url).starts_with("file:///")) return std::nullopt;
  std::string path;
  for (std::size_t at = kScheme.size(); at < url.size(); ++at) {
    unsigned char byte = 0;
    const char* const digits = url.data() + at + 1;
    const bool is_escape = url[at] == '%' && at + 2 < url.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2 &&
                           byte != 0;
    path += is_escape ? static_cast<char>(byte) : url[at];
    if (is_escape) at += 2;
  }
  return path;
}

std::vector<std::string> images_in(const Task& task) {
  std::vector<std::string> images;
  images.reserve(task.executors.size());
  for (const Executor& executor : task.executors)
    images.push_back(executor.image.starts_with('/') ? executor.image : image_url(executor.image));
  return images;
}

std::vector<std::string> urls_in(const Task& task) {
  std::vector<std::string> urls;
  for (const Input& input : task.inputs) {
    if (!input.url.empty()) urls.push_back(input.url);
  }
  for (const Output& output : task.outputs) urls.push_back(output.url);
  return urls;
}

bool has_failed(const Task& task, const Log& log) {
  const std::size_t count = std::min(log.logs.size(), task.executors.size());
  return count > 0 && log.logs[count - 1].exit_code != 0 &&
         !task.executors[count - 1].ignore_error.value_or(false);
}

}  // namespace sheaf::tes
