// tes.h: the documents of the GA4GH Task Execution Service API, v1.1, by its own names.
#pragma once

#include <boost/describe/class.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/size.h"

namespace sheaf::tes {

using Texts = std::map<std::string, std::string>;

inline constexpr std::string_view kFile = "FILE";
inline constexpr std::string_view kDirectory = "DIRECTORY";

inline constexpr std::size_t kMostExecutors = 64;
// Of a task's Log as Sheaf stores it, and of each stream's end in there.
inline constexpr std::int64_t kLargestLog = 64 * kKiB;
inline constexpr std::size_t kLongestTail = 4 * kKiB;

struct Input {
  std::string name;
  std::string description;
  std::string url;
  std::string path;
  std::string type;
  std::string content;
  std::optional<bool> streamable;

  [[nodiscard]] bool is_literal() const { return !content.empty() || url.empty(); }
};
BOOST_DESCRIBE_STRUCT(Input, (), (name, description, url, path, type, content, streamable))

struct Output {
  std::string name;
  std::string description;
  std::string url;
  std::string path;
  std::string path_prefix;
  std::string type;

  [[nodiscard]] bool has_wildcards() const {
    return path.find_first_of("*?[") != std::string::npos;
  }
};
BOOST_DESCRIBE_STRUCT(Output, (), (name, description, url, path, path_prefix, type))

struct Resources {
  std::optional<int> cpu_cores;
  std::optional<bool> preemptible;
  std::optional<double> ram_gb;
  std::optional<double> disk_gb;
  std::vector<std::string> zones;
  Texts backend_parameters;
  std::optional<bool> backend_parameters_strict;
};
BOOST_DESCRIBE_STRUCT(Resources, (),
                      (cpu_cores, preemptible, ram_gb, disk_gb, zones, backend_parameters,
                       backend_parameters_strict))

struct Executor {
  std::string image;
  std::vector<std::string> command;
  std::string workdir;
  std::string stdin;
  std::string stdout;
  std::string stderr;
  Texts env;
  std::optional<bool> ignore_error;
};
BOOST_DESCRIBE_STRUCT(Executor, (),
                      (image, command, workdir, stdin, stdout, stderr, env, ignore_error))

struct ExecutorLog {
  std::string start_time;
  std::string end_time;
  std::string stdout;
  std::string stderr;
  int exit_code = 0;
};
BOOST_DESCRIBE_STRUCT(ExecutorLog, (), (start_time, end_time, stdout, stderr, exit_code))

struct OutputLog {
  std::string url;
  std::string path;
  std::string size_bytes;
};
BOOST_DESCRIBE_STRUCT(OutputLog, (), (url, path, size_bytes))

struct Log {
  std::vector<ExecutorLog> logs;
  Texts metadata;
  std::string start_time;
  std::string end_time;
  std::vector<OutputLog> outputs;
  std::vector<std::string> system_logs;
};
BOOST_DESCRIBE_STRUCT(Log, (), (logs, metadata, start_time, end_time, outputs, system_logs))

struct Task {
  std::string id;
  std::string state;
  std::string name;
  std::string description;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  Resources resources;
  std::vector<Executor> executors;
  std::vector<std::string> volumes;
  Texts tags;
  std::vector<Log> logs;
  std::string creation_time;
};
BOOST_DESCRIBE_STRUCT(Task, (),
                      (id, state, name, description, inputs, outputs, resources, executors, volumes,
                       tags, logs, creation_time))

struct Page {
  std::vector<Task> tasks;
  std::string next_page_token;
};
BOOST_DESCRIBE_STRUCT(Page, (), (tasks, next_page_token))

// For a Task, a Page or a Log. The API has no nulls, so what is empty is left out unless it is
// required.
template <class Document>
[[nodiscard]] std::string text_of(const Document& document);
template <class Document>
[[nodiscard]] Result<Document> read(std::string_view text);
// For another service's Task or Page. If need be it keeps only each task's id, name and state.
template <class Document>
[[nodiscard]] Result<Document> read_foreign(std::string_view text);

// As text of no more than kLargestLog. The streams give way first, and then the list of outputs.
[[nodiscard]] std::string abridged(Log log);

// Says what is wrong by the path of its field, as in "inputs[2].path".
[[nodiscard]] Result<void> check(const Task& task);
// The path that a URL of the task's names on a shared file system, if it does.
[[nodiscard]] std::optional<std::string> path_in(const std::string& url);
// Of its executors, as a Program names them.
[[nodiscard]] std::vector<std::string> images_in(const Task& task);
// Of its inputs and outputs.
[[nodiscard]] std::vector<std::string> urls_in(const Task& task);
// Whether an executor has failed in a way that ends the task.
[[nodiscard]] bool has_failed(const Task& task, const Log& log);

// Where a task's process keeps, in its directory, what the containers see, and what is to be
// uploaded for the output at a place in the list.
inline constexpr std::string_view kFiles = "files";
[[nodiscard]] inline std::string place_of_output(std::size_t at) {
  return "outputs/" + std::to_string(at);
}

}  // namespace sheaf::tes
