// `sheaf run`.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/process.h"
#include "cli/attachment.h"
#include "cli/become.h"
#include "cli/drafting.h"
#include "cli/output.h"
#include "cli/show.h"
#include "cli/submit.h"
#include "cli/transfers.h"
#include "cli/wait.h"
#include "net/tcp.h"

namespace sheaf::cli {
namespace {

// They concern a job's files or its repetitions.
constexpr auto kForBatchJobs =
    std::to_array<std::string_view>({"output", "error", "input", "open-mode", "array", "each",
                                     "throttle", "retries", "wait", "requeue"});

std::vector<Option> run_options() {
  std::vector<Option> options{
      {"pty", 0, "", "give the command a terminal, for a shell or an editor"},
      {"forward", 0, "[HERE:]PORT",
       "lead a port of this machine to one of the job's; may be repeated"},
      {"label", 'l', "", "inside a job: begin each line with its rank"},
      {"span", 0, "", "inside a job: run once, on the nodes of all parts"}};
  for (Option option : submit_options()) {
    if (std::ranges::count(kForBatchJobs, option.name) > 0) option.help = "";
    options.push_back(option);
  }
  return options;
}

Result<Forward> forward_for(const std::string& text) {
  const auto parts = split(text, ':');
  const auto here = parse_integer<std::uint16_t>(parts.front());
  const auto there = parse_integer<std::uint16_t>(parts.back());
  if (parts.size() > 2 || !here || !there || *there == 0) {
    return fail(ErrorCode::usage, fmt::format("--forward: {} is not a port", in_quotes(text)),
                "write 8888, or 9000:8888 to have it at 9000 here");
  }
  Fd listener = SHEAF_TRY(net::listen_tcp({"127.0.0.1", *here}).map_error([&](Error error) {
    error.hint = fmt::format("--forward 0:{} takes any free port here", *there);
    return error;
  }));
  fcntl(listener.get(), F_SETFL, O_NONBLOCK);
  return Forward{std::move(listener), *there};
}

Result<Draft> draft_run(Client& client, ParsedWords words, const Submitter& submitter) {
  for (const GivenOption& given : words.options) {
    if (given.name == "label" || given.name == "span")
      return fail(ErrorCode::usage, fmt::format("--{} works only inside a job", given.name));
    if (std::ranges::count(kForBatchJobs, given.name) > 0)
      return fail(ErrorCode::usage, fmt::format("--{} is for `sheaf submit`", given.name),
                  "an interactive job runs once, with this command's own streams");
  }
  if (words.operands.empty() && !words.has("wrap"))
    return fail(ErrorCode::usage, "there is nothing to run",
                "for a shell: sheaf run --pty -- bash");
  words.after_dashes = true;
  words.options.insert(words.options.end(), {{"output", "/dev/null"}, {"error", "/dev/null"}});
  Draft draft = SHEAF_TRY(draft_for(client, words, submitter));
  Submission& job = draft.submission;
  job.terms.request.interactive = true;
  job.terms.requeue = false;
  job.program.input.clear();
  if (!words.has("pty")) return draft;
  // A program that crashes must not take the user's shell with it.
  job.program.terminal = job.program.no_kill = true;
  const std::string kind = environment_variable("TERM");
  std::erase_if(job.environment, [](const std::string& it) { return it.starts_with("TERM="); });
  if (!kind.empty()) job.environment.push_back("TERM=" + kind);
  return draft;
}

// Says nothing that the command's own exit status and output have not.
Exit status_of(const Parting& parting) {
  const JobView& job = parting.job;
  if (parting.signal != 0) return static_cast<Exit>(128 + parting.signal);
  const bool is_the_commands = job.reason == Reason::exit_code ||
                               job.reason == Reason::launch_failed ||
                               (job.reason == Reason::signal && job.request.ranks == 1);
  if (job.state == State::completed) return Exit::success;
  if (!is_the_commands || !job.exit_code) std::ignore = verdict_on(job);
  return job.exit_code > 0 ? static_cast<Exit>(job.exit_code.value_or(0)) : Exit::failure;
}

// Only so does a shell see that the key was not dealt with, and leave its loop.
void die_of_interruption() {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, SIGINT);
  std::ignore = std::raise(SIGINT);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
}

Result<Exit> run(const ParsedWords& words) {
  if (is_in_a_job()) return become_ranks(words);
  // A closed stream's number would be given to a socket.
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }

  Client client;
  const Submitter submitter = SHEAF_TRY(this_submitter(client));
  Draft draft = SHEAF_TRY(draft_run(client, words, submitter));
  std::vector<Forward> forwards;
  for (const GivenOption& given : words.options) {
    if (given.name == "forward") forwards.push_back(SHEAF_TRY(forward_for(given.value)));
  }
  const JobDetail job = SHEAF_TRY(queue_draft(client, draft, submitter));
  if (draft.submission.dry_run) {
    words.has("json") ? print_json(job) : print_detail(job);
    return Exit::success;
  }
  for (const Forward& forward : forwards) {
    fmt::print(stderr, "sheaf: localhost:{} leads to port {} of job {}\n",
               net::port_of(forward.listener), forward.port, job.id.text());
  }

  const Parting parting = SHEAF_TRY(attach(client, job, words.has("pty"), std::move(forwards)));
  const Exit exit = status_of(parting);
  if (parting.was_interrupted && raw(exit) == 128 + SIGINT) die_of_interruption();
  const std::optional<Luggage>& luggage = draft.submission.program.luggage;
  if (client.is_remote() && luggage && parting.job.exit_code &&
      (!luggage->returns.empty() || !luggage->new_files_to.empty())) {
    const auto fetched = fetch_results(client, job.id, draft.submission.program.directory);
    if (!fetched && !luggage->returns.empty() && exit == Exit::success)
      return fail(fetched.error());
  }
  return exit;
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "run a command on a node as if it ran here",
          .forms = {"[OPTIONS] -- COMMAND [ARGUMENTS]"},
          .about =
              "The command gets this one's input, output and signals, and its exit status is this\n"
              "one's. It runs once, with room for the ranks that -n and -N ask for. Inside a job,\n"
              "`sheaf run` starts those ranks.\n\n"
              "  sort big.txt | sheaf run --mem 8G -- ./count | head\n"
              "  sheaf run --pty -c 4 -t 1h -- bash\n"
              "  sheaf run --gpus 1 --forward 8888 -- jupyter lab --no-browser\n"
              "  sheaf run -N 2 -n 16 -- mpirun ./solve",
          .options = run_options(),
          .run = run,
          .operands = Operands::end_options};
}

}  // namespace sheaf::cli
