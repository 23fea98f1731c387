// The commands that change a job: `sheaf cancel`, `hold`, `requeue`, `update` and their kin.

#include <algorithm>

#include "base/enum.h"
#include "base/posix.h"
#include "cli/output.h"
#include "cli/selection.h"
#include "cli/wait.h"
#include "formats/draft.h"
#include "formats/values.h"

namespace sheaf::cli {
namespace {

constexpr Option kForce{"force", 0, "", "do not wait for a node or a site that is down"};

Result<ControlOptions> options_for(Action action, const ParsedWords& words) {
  ControlOptions options{.force = words.has("force")};
  options.states = SHEAF_TRY(selected_states(words));
  if (words.has("failed") && words.has("all")) {
    return fail(ErrorCode::usage, "--failed and --all exclude each other");
  }
  if (words.has("failed")) options.rerun = Rerun::failed;
  if (words.has("all")) options.rerun = Rerun::all;
  if (action == Action::update || action == Action::requeue) {
    options.amendment = SHEAF_TRY(read_amendment(words, wall_clock()));
  }
  if (action == Action::signal) {
    options.signal.number = SHEAF_TRY(parse_signal(words.last("signal").value_or("TERM")));
    options.signal.shell_only = words.has("batch");
  }
  if (action == Action::update && options.amendment == Amendment{}) {
    return fail(ErrorCode::usage, "say what to change",
                words.has("name") ? "--name chooses jobs, and --job-name renames them" : "");
  }
  return options;
}

std::string_view past_tense(Action action) {
  switch (action) {
    case Action::cancel:
      return "Cancelled";
    case Action::hold:
      return "Held";
    case Action::release:
      return "Released";
    case Action::suspend:
      return "Suspended";
    case Action::resume:
      return "Resumed";
    case Action::requeue:
      return "Requeued";
    case Action::signal:
      return "Signalled";
    case Action::update:
      break;
  }
  return "Updated";
}

void confirm(Client& client, const ControlReceipt& receipt) {
  for (const std::string& note : receipt.notes) warn(note);
  if (!is_chatty()) return;
  const bool update = receipt.action == Action::update;
  if (receipt.tasks == 0 && !update) {
    const bool meant_resume =
        receipt.action == Action::release && receipt.state == State::suspended;
    chat(fmt::format("Nothing to {}: {}.{}", name_of(receipt.action),
                     headline(receipt.id, receipt.state, ""),
                     meant_resume ? " `sheaf resume` continues it." : ""));
    return;
  }
  const JobView job = update ? JobView{} : glance(client, receipt.id).value_or(JobView{});
  chat(fmt::format("{} {}job {}.", past_tense(receipt.action),
                   job.tasks ? counted(receipt.tasks, "task") + " of " : "", receipt.id.text()));
  if (receipt.action == Action::requeue && job.request.portable)
    chat("It carries its files as they were at submission. To send new ones, submit it again.");
}

Result<Exit> control(Action action, const ParsedWords& words) {
  const ControlOptions options = SHEAF_TRY(options_for(action, words));
  Client client;
  const bool selected = words.operands.empty();
  const bool with_ended = options.rerun != Rerun::unfinished;
  std::vector<TaskRef> ids = SHEAF_TRY(chosen_jobs(client, words, with_ended));
  if (ids.empty()) {
    warn(with_ended || words.has("state") ? "no job matches" : "no waiting or running job matches");
    if (action == Action::requeue && !with_ended) chat("--failed or --all takes in ended jobs.");
  }
  // Youngest first, or each cancellation would make room for the next job on the list.
  if (action == Action::cancel || action == Action::hold) std::ranges::sort(ids, std::greater{});
  // Oldest first, so that a job finds the ones that it depends on already back in the queue.
  if (action == Action::requeue) std::ranges::sort(ids);

  std::vector<ControlReceipt> receipts;
  Exit exit = Exit::success;
  for (const TaskRef& id : ids) {
    auto receipt = client.post<ControlReceipt>(job_path(id, name_of(action)), options);
    if (receipt) {
      confirm(client, receipts.emplace_back(*std::move(receipt)));
    } else if (receipt.error().code == ErrorCode::unreachable) {
      return fail(receipt.error());
    } else if (!selected || receipt.error().code != ErrorCode::conflict) {
      // A selection may take in jobs to which the action does not apply; that is no error.
      exit = report(receipt.error());
    }
  }
  if (words.has("json")) print_json(receipts);
  return exit;
}

Command command(Action action, std::string_view summary, std::string_view about,
                std::vector<Option> options = {}) {
  if (action == Action::update || action == Action::requeue) {
    options.insert(options.end(), amend_options().begin(), amend_options().end());
  }
  return {.name = name_of(action),
          .summary = summary,
          .forms = {"[OPTIONS] ID...", "[OPTIONS] --name PATTERN | --user USER | --state STATE"},
          .about = about,
          .options = selection_options(options),
          .run = std::bind_front(control, action)};
}

Result<Exit> move(ParsedWords words) {
  if (words.operands.size() < 2)
    return fail(ErrorCode::usage, "give the ids of jobs, and then a site");
  words.options.push_back({"site", words.operands.back()});
  words.operands.pop_back();
  return control(Action::update, words);
}

}  // namespace

std::vector<Command> control_commands() {
  return {
      command(
          Action::cancel, "end jobs, or take them out of the queue",
          "Running tasks get SIGTERM, and SIGKILL if they have not gone after the grace period.\n"
          "Without ids or --user, only your own jobs are chosen.\n\n"
          "  sheaf cancel 12 13_4 '14_[1,5-9]'\n"
          "  sheaf cancel 12 --state pending     leaves the array's running tasks alone",
          {kForce}),
      command(Action::hold, "keep waiting jobs from starting",
              "Keeps a job, or an array's waiting tasks, in the queue until `sheaf release`."),
      command(Action::release, "let held jobs start",
              "Undoes `sheaf hold` or `sheaf submit --hold`. Only an administrator can release a "
              "job\nthat an administrator has held."),
      command(Action::suspend, "pause running jobs",
              "Freezes a job's processes until `sheaf resume`. It keeps its CPUs and memory, and "
              "the\npause does not count against its time limit. A suspended array starts no more "
              "tasks."),
      command(Action::resume, "continue suspended jobs", "Undoes `sheaf suspend`."),
      command(
          Action::signal, "send a signal to running jobs",
          "The signal goes to each process of the job that handles it or, if none does, to all\n"
          "but a script's shell.\n\n"
          "  sheaf signal 12 --signal USR1",
          {{"signal", 's', "SIG", "its name or number (default: TERM)"},
           {"batch", 'b', "", "send it only to the script's shell"}}),
      command(Action::requeue, "run jobs again, or only an array's failed tasks",
              "Stops a job if it is running, and queues it again under the same id. Of an array, "
              "the\ntasks that have completed are left as they are. The script, and a portable "
              "job's\ninputs, are those that were submitted.\n\n"
              "  sheaf requeue 12 --failed --mem 8G --time 4h",
              {{"failed", 0, "", "only the tasks that failed"},
               {"all", 0, "", "also the tasks that completed"},
               {"force", 0, "",
                "despite a node or site that is down, --no-requeue, or its dependencies"}}),
      command(Action::update, "change a job's request, throttle or time limit",
              "Changes apply to the tasks that have not started. A running job's time limit can "
              "be\nshortened by its owner, and extended by an administrator.\n\n"
              "  sheaf update 12 --mem 4G --throttle 20\n"
              "  sheaf update 12 --time +2h"),
      {.name = "move",
       .summary = "send waiting jobs to a site",
       .forms = {"[OPTIONS] ID... SITE"},
       .about = "Takes a job's waiting tasks back from wherever they are, and lets only that site "
                "run them.\n"
                "`sheaf update ID --site ''` frees it again, and `sheaf requeue ID --site SITE` "
                "restarts a\nrunning job there.",
       .run = move}};
}

}  // namespace sheaf::cli
