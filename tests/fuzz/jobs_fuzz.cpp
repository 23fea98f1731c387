// Whatever describes a job, through to what a node is told to run. The first line is a command and
// its words. The rest is the script, submit file, xRSL description, job.toml or table.

#include <filesystem>

#include "base/enum.h"
#include "base/json.h"
#include "base/text.h"
#include "formats/dialects.h"
#include "formats/draft.h"
#include "formats/invocation.h"
#include "formats/job_directory.h"
#include "formats/reservation_draft.h"
#include "formats/values.h"
#include "fuzz.h"
#include "model/patterns.h"

namespace sheaf {
namespace {

void launch(const Submission& job) {
  const TaskIndex task = job.terms.array ? job.terms.array->back() : 0;
  AttemptFacts facts{.task = task, .user = "ana", .node = "c1", .request = job.terms.request};
  if (!job.rows.empty()) facts.row = job.rows.at(task - first_row_task(job.program));
  // A file of nodes has a line for each rank.
  if (facts.request.cpus() <= 1000) std::ignore = make_invocation(job.terms, job.program, facts);
}

void submit(const std::vector<std::string>& words, Dialect dialect) {
  const Submitter submitter{.user = "ana",
                            .home = "/job",
                            .directory = "/job",
                            .environment = {"PATH=/bin", "COLOUR=blue"},
                            .now = kNow,
                            .dialect = dialect};
  const Result<ParsedWords> parsed = rules_of(dialect).parse(words);
  if (!accepted(parsed)) return;
  accepted(read_amendment(*parsed, kNow));
  if (!parsed->operands.empty() && is_job_directory(parsed->operands.front(), submitter))
    accepted(read_workflow(parsed->operands.front(), submitter));
  const Result<Draft> draft = draft_job(*parsed, submitter);
  if (!accepted(draft)) return;
  // The site takes whatever the client does.
  const std::string sent = to_json(draft->submission);
  const Submission job = certain(from_json<Submission>(sent));
  certain(check(job));
  launch(job);
}

void prepare() {
  confine();
  for (const char* name : {"in.dat", "d/a.dat", "d/b.dat", "bin/run"})
    write_file(std::string("/job/") + name, "#!/bin/sh\r\n");
  write_file("/job/t.csv", "a,b\n1,x y\n2,z\n");
  write_file("/job/d/job.toml", "command = ['true']\n");
}

}  // namespace

void fuzz(std::string_view input) {
  [[maybe_unused]] static const bool kReady = (prepare(), true);
  const auto [line, text] = cut(input, '\n');
  if (line.find('\0') != std::string_view::npos) return;  // No command line has one.
  const auto [command, rest] = cut(line, ' ');
  const auto each = words_in(rest, " ");
  const std::vector<std::string> words(each.begin(), each.end());
  if (command == "reserve") {
    static const std::vector<Option> kOptions = reserve_options();
    const Result<ParsedWords> parsed = parse_words(kOptions, words, Operands::anywhere);
    if (accepted(parsed)) accepted(draft_reservation(*parsed, kNow));
    return;
  }
  write_file(command == "toml" ? "/job/job.toml" : "/job/f", text);
  const Dialect dialect = named<Dialect>(command).value_or(Dialect::none);
  if (dialect <= Dialect::htcondor) submit(words, dialect);
  // So that an input does the same when it is run by itself.
  std::filesystem::remove(command == "toml" ? "/job/job.toml" : "/job/f");
}

}  // namespace sheaf
