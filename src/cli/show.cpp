// `sheaf show`.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/enum.h"
#include "base/posix.h"
#include "base/size.h"
#include "cli/output.h"
#include "cli/selection.h"
#include "cli/show.h"
#include "cli/workflow.h"
#include "formats/shell_text.h"
#include "model/policy.h"
#include "model/words.h"

namespace sheaf::cli {
namespace {

constexpr std::size_t kLongestTaskList = 60;

// For reading, and right if pasted into a shell.
std::string shell_words(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  for (const std::string& word : words) {
    const bool plain = !word.empty() && std::ranges::all_of(word, [](unsigned char c) {
      return std::isalnum(c) != 0 ||
             std::string_view("_-+=/.,:%@").find(static_cast<char>(c)) != std::string_view::npos;
    });
    quoted.push_back(plain ? word : shell_quoted(word));
  }
  return join(quoted, " ");
}

std::string in_words(const std::vector<NamedValue>& values) {
  std::vector<std::string> parts;
  parts.reserve(values.size());
  for (const auto& [name, value] : values) parts.push_back(name + "=" + shell_words({value}));
  return join(parts, " ");
}

std::string signal_name(int number) {
  const char* const name = sigabbrev_np(number);
  return name != nullptr ? name : std::to_string(number);
}

std::string against(const std::string& used, std::int64_t part, std::int64_t whole,
                    const std::string& asked) {
  if (whole <= 0) return used;
  return fmt::format("{} ({}% of {})", used, (100 * part + whole / 2) / whole, asked);
}

void add_usage(Table& table, const JobDetail& job, const Usage& usage) {
  const Request& asked = job.attempt_list.empty() ? job.request : job.attempt_list.back().request;
  const Duration limit = asked.time.value_or(Seconds{});
  const std::int64_t memory = asked.memory_mib.value_or(0);
  const std::int64_t peak = usage.peak_memory_kib * kKiB;
  const std::string scope = job.tasks ? ", for the task that took most" : "";
  table.add({"Run time", against(sheaf::in_words(usage.run_time), usage.run_time.count(),
                                 limit.count(), sheaf::in_words(limit)) +
                             scope});
  const int cpus = asked.cpus_per_node();
  table.add({"CPU time", job.tasks
                             ? sheaf::in_words(usage.cpu_time) + ", for all tasks"
                             : against(sheaf::in_words(usage.cpu_time), usage.cpu_time.count(),
                                       usage.run_time.count() * cpus, counted(cpus, "CPU"))});
  table.add({"Peak memory",
             against(bytes_in_words(peak), peak, memory * kMiB, mib_in_words(memory)) + scope});
}

void add_program(Table& table, const Program& program) {
  std::vector<std::string> command = program.arguments;
  if (!program.interpreter.empty()) command.insert(command.begin(), program.script_name);
  const bool plain = program.dialect == Dialect::none;
  table.add({program.interpreter.empty() ? "Command" : "Script",
             shell_words(command) + (plain ? "" : fmt::format(" ({})", name_of(program.dialect)))});
  if (!program.images.empty()) table.add({"Container", join(program.images, ", ")});
  table.add({"Directory", program.directory});
  if (!program.input.empty()) table.add({"Reads", program.input});
  table.add({"Output", program.output});
  if (!program.error.empty()) table.add({"Errors", program.error});
  if (!program.columns.empty()) table.add({"Columns", join(program.columns, ", ")});
  if (const auto& signal = program.signal) {
    table.add({"Signal", fmt::format("{}, {} before the time limit", signal_name(signal->number),
                                     sheaf::in_words(signal->before))});
  }
  if (!program.comment.empty()) table.add({"Comment", program.comment});
}

void add_wishes(Table& table, const Request& request) {
  if (request.portable) table.add({"Runs", "on any node, with the files that it carries"});
  if (const auto& it = request.checkpoint) {
    table.add(
        {"Checkpoints",
         fmt::format("{}, {}before it is moved, within {}",
                     it->transparent ? "transparently" : "at " + signal_name(it->signal),
                     it->every > Seconds{} ? "every " + sheaf::in_words(it->every) + " and " : "",
                     sheaf::in_words(it->grace))});
  }
  if (const auto& it = request.min_cpu_share)
    table.add({"Moves", fmt::format("if it gets under {}% of its CPUs for {}", it->percent,
                                    sheaf::in_words(it->over))});
  if (!request.pools.empty()) table.add({"Pools", join(request.pools, ", ")});
  if (!request.software.empty()) table.add({"Software", join(request.software, ", ")});
  if (!request.requirements.empty()) table.add({"Requirements", request.requirements});
  if (!request.rank.empty()) table.add({"Rank", request.rank});
  for (const auto& [title, names] : {std::pair("Only at", &SiteWishes::only),
                                     {"Not at", &SiteWishes::never},
                                     {"Prefers", &SiteWishes::preferred},
                                     {"Sealed to", &SiteWishes::sealed_to}}) {
    if (!(request.sites.*names).empty()) table.add({title, join(request.sites.*names, ", ")});
  }
  if (const auto& it = request.benchmark) {
    table.add(
        {"Benchmark", fmt::format("{}{}={:g}", it->time ? sheaf::in_words(*it->time) + " at " : "",
                                  it->name, it->score)});
  }
  for (const auto& [name, value] : request.attributes)
    table.add({"Attribute", fmt::format("{} = {}", name, value)});
}

void add_mail(Table& table, const JobDetail& job, const Mailing& mail) {
  std::vector<std::string> when;
  if (mail.on_begin) when.emplace_back("begins");
  if (mail.on_end) when.emplace_back("ends");
  if (mail.on_failure) when.emplace_back("fails");
  if (when.empty()) return;
  table.add({"Mail", fmt::format("to {}, when it {}", mail.to.empty() ? job.user : mail.to,
                                 join(when, " or "))});
}

void print_facts(const JobDetail& job) {
  Table table;
  table.add({"Name", job.name});
  table.add({"User", job.user});
  if (!job.group.empty() && job.group != kOtherUsers) table.add({"Group", job.group});
  if (!job.project.empty()) table.add({"Project", job.project});
  if (job.queue != kDefaultQueue) table.add({"Queue", job.queue});
  if (job.workflow) table.add({"Step of", "workflow " + job.workflow->text()});
  if (job.parent) table.add({"Child of", "job " + job.parent->text()});
  if (job.reservation) table.add({"Reservation", *job.reservation});
  if (job.program) add_program(table, *job.program);
  if (!job.input.empty()) table.add({"Input", in_words(job.input)});
  table.add({job.tasks ? "Each asks" : "Asks for", sheaf::in_words(job.request)});
  add_wishes(table, job.request);
  if (job.tasks && job.array) {
    table.add({"Array", shortened(job.array->text(), kLongestTaskList) +
                            (job.throttle > 0 ? fmt::format(", {} at once", job.throttle) : "")});
  }
  if (job.tasks) table.add({"Tasks", cli::in_words(*job.tasks)});
  if (job.retries > 0) table.add({"Retries", std::to_string(job.retries)});
  if (job.mail) add_mail(table, job, *job.mail);
  std::vector<std::string> after;
  after.reserve(job.dependencies.size());
  for (const Dependency& dependency : job.dependencies)
    after.push_back(sheaf::in_words(dependency));
  if (!after.empty()) table.add({"Depends on", join(after, " ")});
  if (job.begin_time) table.add({"Not before", local_time(*job.begin_time)});
  if (job.expected_start_time && job.reason != Reason::begin_time) {
    table.add({"Expected", local_time(*job.expected_start_time)});
  }
  if (const AttemptView* latest = job.attempt_list.empty() ? nullptr : &job.attempt_list.back();
      latest != nullptr && latest->offer && !is_waiting(job.state)) {
    table.add(
        {"Site", latest->site + (latest->site_job ? ", as its job " + *latest->site_job : "")});
  }
  if (job.engine) {
    const auto id = job.attempt_list.empty() || is_waiting(job.state)
                        ? std::nullopt
                        : job.attempt_list.back().engine_job;
    table.add({"Engine", *job.engine + (id ? ", as its job " + *id : "")});
  }
  if (!job.nodes.empty()) table.add({job.tasks ? "Latest node" : "Node", join(job.nodes, ", ")});
  if (const auto place =
          job.attempt_list.empty() ? std::nullopt : job.attempt_list.back().results) {
    table.add({"Results", place == ResultsPlace::directory
                              ? "in its directory"
                              : fmt::format("at the site, for `sheaf fetch {}`", job.id.text())});
  }
  if (job.usage) add_usage(table, job, *job.usage);
  table.print("  ");
}

void print_attempts(const JobDetail& job) {
  fmt::print("\nAttempts\n");
  Table table({"#", "NODE", "STARTED", "RUN TIME", "CPU TIME", "PEAK MEMORY", "OUTCOME"});
  for (const AttemptView& attempt : job.attempt_list) {
    const State state = attempt.end_time ? State::completed : job.state;
    const auto& usage = attempt.usage;
    table.add({std::to_string(attempt.number), join(attempt.nodes, ","),
               local_time(attempt.start_time), usage ? sheaf::in_words(usage->run_time) : "-",
               usage ? sheaf::in_words(usage->cpu_time) : "-",
               usage ? bytes_in_words(usage->peak_memory_kib * kKiB) : "-",
               attempt.message.value_or(std::string(name_of(state)))});
  }
  table.print("  ");
}

void print_offers(const JobDetail& job) {
  fmt::print("\nDelivery\n");
  Table table({"#", "SITE", "", "TOTAL", "STAGE-IN", "WAIT", "RUN", "STAGE-OUT"});
  for (const AttemptView& attempt : job.attempt_list) {
    for (const auto& [title, it] :
         {std::pair("offered", attempt.offer), {"took", attempt.actual}}) {
      if (!it) continue;
      table.add({std::to_string(attempt.number), attempt.site, title, roughly(it->total()),
                 roughly(it->stage_in), roughly(it->wait), roughly(it->run),
                 roughly(it->stage_out)});
    }
  }
  table.print("  ");
}

void print_failures(const JobDetail& job) {
  fmt::print("\nFailures\n");
  for (const FailureGroup& group : job.failures) {
    fmt::print("  {}: {}\n", counted(group.count, "task"), printable(group.message));
    Table table;
    if (!group.common.empty()) table.add({"all have", in_words(group.common)});
    for (const TaskInput& input : group.inputs) {
      table.add({TaskRef{job.id.job, input.task}.text(), in_words(input.values)});
    }
    if (std::ssize(group.inputs) < group.count) {
      const std::string ids = fmt::format("{}_[{}]", raw(job.id.job), group.tasks.text());
      table.add({"tasks", shortened(ids, kLongestTaskList)});
    }
    table.print("    ");
  }
}

// Once a task has started, its files have names in the place of patterns.
void name_output_files(Client& client, JobDetail& job) {
  if (!job.program || job.attempt_list.empty()) return;
  const auto files = client.get<std::vector<LogFiles>>(job_path(job.id, "logs"));
  if (!files || files->empty()) return;
  job.program->output = files->front().output;
  job.program->error = files->front().error;
}

Result<Exit> show(const ParsedWords& words) {
  const TaskRef id = SHEAF_TRY(the_one_id(words));
  Client client;
  auto job = SHEAF_TRY(client.get<JobDetail>(job_path(id)));
  if (words.has("json")) {
    print_json(job);
    return Exit::success;
  }
  fmt::print("{}\n", headline(job.id, job.state, job.message.value_or("")));
  name_output_files(client, job);
  print_detail(job);
  if (job.steps && job.steps->failed > 0) {
    chat("");
    chat(fmt::format("`sheaf requeue {}` reruns only what has not completed.", job.id.text()));
  }
  if (!job.failures.empty()) {
    chat("");
    chat(fmt::format(
        "`sheaf logs {0} --failed` prints their output, and `sheaf requeue {0} --failed` "
        "reruns them.",
        job.id.text()));
  }
  return Exit::success;
}

}  // namespace

void print_detail(const JobDetail& job) {
  if (job.step_list.empty()) {
    print_facts(job);
  } else {
    Table facts;
    facts.add({"Name", job.name});
    facts.add({"User", job.user});
    if (job.program) facts.add({"Directory", job.program->directory});
    facts.print("  ");
    print_steps(job);
  }
  if (!job.child_list.empty()) print_children(job);
  if (!job.failures.empty()) print_failures(job);
  if (!job.attempt_list.empty()) print_attempts(job);
  if (std::ranges::any_of(job.attempt_list,
                          [](const AttemptView& it) { return it.offer.has_value(); }))
    print_offers(job);
  if (job.events.empty()) return;
  fmt::print("\nEvents\n");
  Table table;
  for (const EventView& event : job.events) {
    const bool repeats = event.message.starts_with(event.kind + " ");
    table.add({local_time(event.time), event.kind,
               event.message.substr(repeats ? event.kind.size() + 1 : 0)});
  }
  table.print("  ", 1);
}

Command show_command() {
  return {.name = "show",
          .summary = "tell the story of a job or a task",
          .forms = {"[OPTIONS] ID"},
          .about =
              "Shows what a job asked for and used, its attempts and its events. For an "
              "array, groups\nthe failures by cause and input; `sheaf show 12_3` shows one "
              "task.",
          .run = show};
}

}  // namespace sheaf::cli
