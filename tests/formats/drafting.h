// drafting.h: a scratch directory to submit from, and a way to state what a job should look like.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "base/enum.h"
#include "base/posix.h"
#include "base/text.h"
#include "formats/draft.h"
#include "formats/invocation.h"
#include "model/patterns.h"

namespace sheaf {

using Words = std::vector<std::string>;

// `expected` holds lines of Drafting::facts(). One that ends in "*" need only begin a line, and one
// that starts with "!" must begin none.
struct Case {
  std::string text;
  Words expected;
};

class Drafting : public testing::Test {
 protected:
  Drafting() {
    std::filesystem::create_directories(submitter.directory);
    submitter.now = parse_rfc3339("2027-01-04T09:00:00Z").value();
    use_zone("UTC0");
  }
  ~Drafting() override {
    std::error_code error;
    std::filesystem::remove_all(submitter.directory, error);
  }

  static void use_zone(const char* zone) { setenv("TZ", zone, 1); }

  void write(const std::string& name, const std::string& text) const {
    const auto path = std::filesystem::path(submitter.directory) / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << text;
  }

  void touch(const Words& names) const {
    for (const std::string& name : names) write(name, "");
  }

  [[nodiscard]] Result<Draft> draft(const Words& words) const {
    return parse_words(submit_options(), words, Operands::end_options)
        .and_then([&](const ParsedWords& parsed) { return draft_job(parsed, submitter); });
  }

  // Of job 12, or of the task that is number 40 to Slurm.
  static Invocation invocation(const Submission& job, TaskIndex task) {
    return make_invocation(
        job.terms, job.program,
        {.job = JobId{12},
         .task = task,
         .task_number = JobId{job.terms.array ? 40U : 12U},
         .user = "ana",
         .site = "lab",
         .node = "c01",
         .request = job.terms.request,
         .granted = {.cpus = job.terms.request.cpus_per_node()},
         .row = job.rows.empty() ? SweepRow{} : job.rows.at(task - first_row_task(job.program))});
  }

  // The job and its first task, or `shown_task`, as "name=value" lines, with "@" for the submit
  // directory.
  [[nodiscard]] Words facts(const Words& words) const {
    const auto drafted = draft(words);
    Words lines;
    const auto add = [&](std::string_view name, const auto& value) {
      std::string line = fmt::format("{}={}", name, value);
      for (std::size_t at = 0; (at = line.find(submitter.directory)) != std::string::npos;) {
        line.replace(at, submitter.directory.size(), "@");
      }
      lines.push_back(line);
    };
    if (!drafted) {
      add(name_of(drafted.error().code), drafted.error().message);
      add("hint", drafted.error().hint);
      return lines;
    }
    const Submission& job = drafted->submission;
    const Terms& terms = job.terms;
    const Request& request = terms.request;
    const Invocation run =
        invocation(job, shown_task.value_or(terms.array ? terms.array->front() : 0));
    add("dialect", name_of(job.program.dialect));
    add("name", terms.name);
    add("queue", terms.queue);
    add("account", terms.account);
    add("shape", fmt::format("{}/{}/{}", request.nodes, request.ranks, request.cpus_per_rank));
    add("mib", request.all_memory ? -1 : request.memory_mib.value_or(0));
    add("tmp", request.tmp_mib.value_or(0));
    add("gpus", fmt::format("{}{}", request.gpus, request.gpu_type));
    add("time", request.time.value_or(Seconds{}).count());
    add("exclusive", request.exclusive);
    add("on", join(request.on_nodes, " "));
    add("off", join(request.not_on_nodes, " "));
    add("array", terms.array.value_or(IndexSet{}).text());
    add("throttle", terms.throttle);
    Words conditions;
    for (const Dependency& dependency : terms.dependencies) {
      conditions.push_back(fmt::format("{}:{}", name_of(dependency.kind), dependency.on.text()));
    }
    add("after", join(conditions, terms.any_dependency ? "?" : ","));
    add("begin", terms.begin ? to_rfc3339(*terms.begin).substr(0, 19) : "");
    add("hold", terms.hold);
    add("requeue", terms.requeue);
    add("retries", terms.retries);
    add("wait", drafted->wait);
    add("dry", job.dry_run);
    if (const auto& signal = job.program.signal) {
      add("signal", fmt::format("{}{}@{}", signal->shell_only ? "B:" : "", signal->number,
                                signal->before.count()));
    }
    add("interpreter", join(run.interpreter, "|"));
    add("argv", join(run.arguments, "|"));
    add("dir", run.directory);
    add("in", run.input);
    add("out", run.output);
    add("err", run.error);
    add("append", run.append);
    add("umask", fmt::format("{:03o}", run.umask));
    add("nodefile", join(run.node_file_variables, "") + ":" + join(run.node_file_lines, "|"));
    for (const std::string& name : run.directory_variables) add("here", name);
    add("script", job.script);
    add("requirements", request.requirements);
    add("rank", request.rank);
    add("pools", join(request.pools, " "));
    add("software", join(run.software, " "));
    for (const auto& [name, value] : request.attributes) add("attribute " + name, value);
    add("portable", request.portable);
    add("web", request.uses_web);
    add("results", job.program.directory);
    for (const LocalInput& input : drafted->inputs) {
      std::string line = fmt::format("{} > {}", input.source, input.path);
      if (input.tasks) line += " for " + input.tasks->text();
      if (input.executable) line += " +x";
      add("send", input.without.empty() ? line : line + " without " + join(input.without, " "));
    }
    if (const auto& luggage = run.luggage) {
      for (const auto& [path, url] : luggage->downloads) add("get", join(Words{url, path}, " > "));
      for (const auto& [path, url] : luggage->uploads) add("put", join(Words{path, url}, " > "));
      for (const auto& [path, destination, required] : luggage->returns) {
        add("back", fmt::format("{} > {}{}", path, destination, required ? "" : " if any"));
      }
      add("new", luggage->new_files_to);
      add("build", join(luggage->build, "|"));
      add("conda", luggage->conda);
    }
    for (const SweepRow& row : job.rows) add("row", join(row, "|"));
    for (const std::string& entry : job.environment) add("env", entry);
    for (const std::string& entry : run.variables) add("env", entry);
    for (const std::string& warning : drafted->warnings) add("warning", warning);
    for (const auto& [field, place] : drafted->origins)
      add("origin", fmt::format("{} {}", field, place));
    return lines;
  }

  void expect(const Words& words, const Words& expected) const {
    using testing::Contains;
    const Words lines = facts(words);
    for (const std::string& line : expected) {
      if (line.starts_with('!')) {
        EXPECT_THAT(lines, Not(Contains(testing::StartsWith(line.substr(1)))));
      } else if (line.ends_with('*')) {
        EXPECT_THAT(lines, Contains(testing::StartsWith(line.substr(0, line.size() - 1))));
      } else {
        EXPECT_THAT(lines, Contains(line)) << join(lines, "\n");
      }
    }
  }

  // Writes each case to `file`, then submits `words`.
  void expect_files(const std::string& file, const Words& words,
                    const std::vector<Case>& cases) const {
    for (const auto& [text, expected] : cases) {
      SCOPED_TRACE(text);
      write(file, text);
      expect(words, expected);
    }
  }

  // Each line of a case is a directive.
  void expect_directives(std::string_view prefix, std::vector<Case> cases) const {
    for (Case& each : cases) {
      std::string script = "#!/bin/sh\n";
      for (const auto line : split(each.text, '\n')) script += fmt::format("{} {}\n", prefix, line);
      each.text = script + "true\n";
    }
    expect_files("j.sh", {"j.sh"}, cases);
  }

  // Each case is a command line, split at spaces, before `tail`.
  void expect_options(const std::vector<Case>& cases, const Words& tail = {"--", "true"}) const {
    for (const auto& [text, expected] : cases) {
      SCOPED_TRACE(text);
      Words words;
      for (const auto word : split(text, ' ')) words.emplace_back(word);
      words.insert(words.end(), tail.begin(), tail.end());
      expect(words, expected);
    }
  }

  std::optional<TaskIndex> shown_task;
  Submitter submitter{.user = "ana",
                      .home = "/home/ana",
                      .shell = "/bin/zsh",
                      .host = "desk",
                      .directory = testing::TempDir() + "sheaf-" + random_token(),
                      .environment = {"PATH=/usr/bin:/bin", "COLOUR=blue"}};
};

}  // namespace sheaf
