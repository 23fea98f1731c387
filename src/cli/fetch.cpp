// `sheaf fetch` and `sheaf files`.

#include <filesystem>

#include "base/process.h"
#include "base/size.h"
#include "cli/output.h"
#include "cli/selection.h"
#include "cli/transfers.h"
#include "cli/workflow.h"

namespace sheaf::cli {
namespace {

// The job's directory is a place on this machine only if the job was submitted here.
std::string usual_place(const Client& client, const JobDetail& job) {
  if (client.speaks_for_job()) return ".";
  // Another user's job chooses the names, and must not replace the files of whoever looks at it.
  if (job.user != client.user_name()) return "sheaf-" + job.id.text();
  std::error_code error;
  const bool is_here = job.program && job.program->submit_host == host_name() &&
                       std::filesystem::is_directory(job.program->directory, error);
  return is_here ? job.program->directory : ".";
}

Result<Exit> fetch(const ParsedWords& words) {
  if (words.operands.empty() || words.operands.size() > 2) {
    return fail(ErrorCode::usage, "give a job's id, and perhaps a directory");
  }
  const TaskRef id = SHEAF_TRY(the_one_id({.operands = {words.operands[0]}}));
  Client client;
  const auto job = SHEAF_TRY(client.get<JobDetail>(job_path(id)));
  // Nodes answer when they have sent everything, however long that takes.
  const auto snapshot =
      job.steps ? SnapshotReceipt{}
                : SHEAF_TRY(client
                                .call({.method = "POST", .path = job_path(id, "snapshot")},
                                      {.patience = std::nullopt})
                                .and_then(from_json<SnapshotReceipt>));
  const std::string directory =
      words.operands.size() == 2 ? words.operands[1] : usual_place(client, job);
  const Fetched fetched = SHEAF_TRY(fetch_all(client, job, directory));

  if (words.has("json")) print_json(fetched);
  for (const std::string& note : snapshot.notes) std::ignore = report({.message = note});
  const std::string news = headline(job.id, job.state, job.message.value_or(""));
  if (fetched.files + fetched.unchanged == 0) {
    if (snapshot.notes.empty()) warn("there are no results: " + news);
  } else {
    chat(
        fmt::format("Fetched {} ({}) into {}{}.", counted(fetched.files, "file"),
                    bytes_in_words(fetched.size_bytes), directory,
                    fetched.unchanged > 0 ? fmt::format("; {} unchanged", fetched.unchanged) : ""));
    if (job.state != State::completed) chat("  " + news);
  }
  return snapshot.notes.empty() ? Exit::success : Exit::failure;
}

Result<Exit> stored_files(const ParsedWords& words) {
  SHEAF_TRY(expect_no_operands(words));
  const net::Request request = words.has("clear")
                                   ? net::Request{.method = "POST", .path = "/v1/files/clear"}
                                   : net::Request{.path = "/v1/files"};
  const auto view = SHEAF_TRY(
      Client().call(request, {.patience = std::nullopt}).and_then(from_json<StorageView>));
  if (words.has("json")) {
    print_json(view);
    return Exit::success;
  }
  Table table({"STORED", "QUOTA", "KEPT AFTER A JOB ENDS"});
  table.add({bytes_in_words(view.used_bytes), bytes_in_words(view.quota_bytes),
             sheaf::in_words(view.keep)});
  table.print();
  return Exit::success;
}

}  // namespace

Command fetch_command() {
  return {.name = "fetch",
          .summary = "copy a portable job's results to this machine",
          .forms = {"[OPTIONS] ID [DIR]"},
          .about =
              "Copies the results and logs of a job, or of one task, into DIR. By default that is "
              "where\nthey belong if the job was submitted on this machine, and otherwise here. "
              "Only files that\ndiffer are copied. A running job gives what it has made so far.",
          .run = fetch};
}

Command files_command() {
  return {
      .name = "files",
      .summary = "show or clear the files that the site stores for you",
      .forms = {"[OPTIONS]"},
      .about = "The site stores portable jobs' inputs and results, up to a quota for each user.",
      .options = {{"clear", 0, "",
                   "remove those of ended jobs, even results that were never fetched"}},
      .run = stored_files};
}

}  // namespace sheaf::cli
