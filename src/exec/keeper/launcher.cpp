#include "exec/keeper/launcher.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <iterator>
#include <new>
#include <thread>
#include <tuple>
#include <unordered_set>

#include "base/json.h"
#include "base/process.h"
#include "exec/containers/container.h"
#include "exec/keeper/user_side.h"
#include "exec/ranks/usher.h"
#include "exec/words.h"
#include "model/execution.h"
#include "model/tes.h"

namespace sheaf::keeper {

// Memory shared with the child until it runs the program. Unlike a pipe, it costs no system call.
struct Launcher::Report {
  std::atomic<bool> detached = false;
  pid_t successor = 0;  // The sibling that the child left to go on in its place.
  std::optional<Reason> reason;
  std::size_t length = 0;
  std::array<char, 2048> message;
};

namespace {

constexpr int kUsherFd = kNotaryFd + 1;
constexpr int kStreamsFd = kUsherFd + 1;
static_assert(kTaskLogFd == kStreamsFd + 3);

Shipment shipment_of(const Start& start, const Places& places) {
  const std::optional<Sandbox>& sandbox = start.sandbox;
  const bool has_own_root = sandbox && sandbox->has_own_root();
  Shipment shipment{start.invocation.containers};
  shipment.keeper = keeper_place(sandbox);
  shipment.directory = sandbox ? sandbox->seen_directory() : start.invocation.directory;
  shipment.tmp = places.tmp;
  shipment.shared = {
      shipment.directory, places.tmp,
      places.script,      places.node_file,
      places.kit,         places.socket,
      shipment.keeper,    has_own_root ? std::string(kClientPlace) : sibling_program("sheaf")};
  shipment.is_portable = sandbox.has_value();
  shipment.gpus = start.tenancy.gpu_ids;
  return shipment;
}

// The exec functions take `char*`, but write nothing.
char* word_for_exec(const std::string& word) { return const_cast<char*>(word.c_str()); }

std::vector<char*> arguments_of(const Invocation& invocation, const std::string& script) {
  std::vector<char*> words;
  words.reserve(invocation.interpreter.size() + invocation.arguments.size() + 2);
  for (const std::string& word : invocation.interpreter) words.push_back(word_for_exec(word));
  if (!words.empty()) words.push_back(word_for_exec(script));
  for (const std::string& word : invocation.arguments) words.push_back(word_for_exec(word));
  words.push_back(nullptr);
  return words;
}

// Of the assignments to one name, the last in `own` wins, and one in `defaults` loses to any.
std::vector<char*> environment_of(const Payload& payload, const std::vector<std::string>& own,
                                  const std::vector<std::string>& defaults) {
  std::unordered_set<std::string_view> taken;
  std::vector<char*> entries;
  for (auto entry = own.rbegin(); entry != own.rend(); ++entry) {
    if (taken.insert(name_in(*entry)).second) entries.push_back(word_for_exec(*entry));
  }
  for (const std::string& entry : payload.environment) {
    if (!taken.contains(name_in(entry))) entries.push_back(word_for_exec(entry));
  }
  for (const std::string& entry : defaults) {
    if (std::ranges::count(entries, name_in(entry), name_in) == 0) {
      entries.push_back(word_for_exec(entry));
    }
  }
  entries.push_back(nullptr);
  return entries;
}

// The job's own PATH, with `tools` at its end.
std::string path_with(const std::string& tools, const std::vector<char*>& environment) {
  for (const char* entry : environment) {
    if (entry != nullptr && std::string_view(entry).starts_with("PATH="))
      return entry + (":" + tools);
  }
  return "PATH=" + std::string(kUsualPath) + ":" + tools;
}

}  // namespace

Launcher::Launcher(const Setup& setup, const std::string& keeper_name)
    : setup_(setup), marker_(marker_of(keeper_name)) {
  void* const page =
      mmap(nullptr, sizeof(Report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc();
  report_ = new (page) Report;
}

Launcher::~Launcher() { munmap(report_, sizeof(Report)); }

Result<pid_t> Launcher::launch(const Start& start, const Folder& folder, Cgroups& cgroups,
                               const Fittings& fittings) {
  const Invocation& invocation = start.invocation;
  const Places places = places_of(folder, start.sandbox);
  std::vector<std::string> own = {"TMPDIR=" + places.tmp, marker_};
  for (const std::string& name : invocation.node_file_variables) {
    own.push_back(name + "=" + places.node_file);
  }
  append(own, invocation.variables);
  std::vector<std::string> defaults;
  std::optional<Enclosure> enclosure;
  sandboxed_ = start.sandbox.has_value();
  if (start.sandbox) {
    defaults = enclosure.emplace(*start.sandbox, start, folder).default_variables();
    append(own, enclosure->final_variables());
    if (setup_.account && !guest_lock_) guest_lock_.emplace().use(setup_.account->uid);
    notary_ = SHEAF_TRY(enclosure->notary(setup_.account, to_notary_));
  }
  const auto& [rules, advice] = fittings.guidance;
  append(own, rules);
  append(defaults, advice);
  if (!fittings.tools.empty())
    own.push_back(path_with(fittings.tools, environment_of(setup_.payload, own, defaults)));
  Words wrapper = enclosure ? enclosure->cradle() : Words();
  if (!invocation.containers.images.empty()) {
    const Shipment shipment = shipment_of(start, places);
    wrapper = {shipment.keeper, "--container"};
    own.push_back(std::string(kShipmentVariable) + "=" + to_json(shipment));
  }
  task_log_ = invocation.containers.is_task ? SHEAF_TRY(file_in_memory("")) : Fd();
  std::vector<char*> arguments = arguments_of(invocation, places.script);
  std::ranges::transform(wrapper, std::inserter(arguments, arguments.begin()), word_for_exec);
  std::vector<char*> environment = environment_of(setup_.payload, own, defaults);

  report_->detached = false;
  report_->successor = 0;
  report_->reason.reset();
  const pid_t pid = cgroups.fork_inside();
  if (pid < 0) return os_error("cannot start a process");
  if (pid == 0)
    become_job(start, cgroups, fittings, enclosure, arguments.data(), environment.data());
  to_notary_ = Fd();
  return start.sandbox && start.sandbox->has_own_root() ? await_hand_over(pid) : pid;
}

// The child touches no path of the user's, so this is soon over. If it fails, it is left to be
// reaped as the job's first process.
pid_t Launcher::await_hand_over(pid_t child) const {
  siginfo_t info{};
  waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOWAIT);
  if (report_->successor == 0) return child;
  waitpid(child, nullptr, 0);
  return report_->successor;
}

void Launcher::become_job(const Start& start, const Cgroups& cgroups, const Fittings& fittings,
                          const std::optional<Enclosure>& enclosure, char** arguments,
                          char** environment) const {
  const Invocation& invocation = start.invocation;
  require(cgroups.join(), invocation, Reason::node_fault);
  static_assert(kNotaryFd == STDERR_FILENO + 1);
  const auto& [input, output, error_output] = fittings.streams;
  detach({to_notary_.get(), fittings.usher, input, output, error_output, task_log_.get()});
  report_->detached = true;
  if (setup_.is_lent) step_aside();
  require(pin_to(start.tenancy.cores), invocation, Reason::node_fault);
  if (enclosure) {
    enter_sandbox(*enclosure, invocation);
  } else {
    require(become(setup_.account), invocation, Reason::node_fault);
    umask(invocation.umask);
    const Result<void> opened = open_streams(invocation, setup_.account.has_value());
    if (invocation.streams != Streams::files) adopt_streams(kStreamsFd);
    require(opened, invocation, Reason::launch_failed);
  }
  if (invocation.seat.node > 0) serve_as_usher(Fd(kUsherFd), environment);
  if (fittings.usher >= 0)
    require(leave_usher(Fd(kUsherFd), environment), invocation, Reason::node_fault);
  const Error error = execute(arguments, environment);
  give_up(invocation, Reason::launch_failed, error, exit_code_for(error));
}

void Launcher::enter_sandbox(const Enclosure& enclosure, const Invocation& invocation) const {
  const Result<pid_t> successor = enclosure.hand_over();
  if (!successor) give_up(invocation, Reason::node_fault, successor.error(), 1);
  if (*successor != 0) {
    report_->successor = *successor;
    _exit(0);
  }
  if (setup_.is_lent) step_aside();  // It may have a new session.
  require(open_logs(invocation, setup_.account), invocation, Reason::node_fault);
  if (invocation.streams != Streams::files) adopt_streams(kStreamsFd);
  if (const Result<void> closed = enclosure.close(setup_.account); !closed) {
    // A folder that one piece of software lacks is no reason to drain the node.
    const bool missing = closed.error().code == ErrorCode::not_found;
    give_up(invocation, missing ? Reason::launch_failed : Reason::node_fault, closed.error(), 1);
  }
  umask(invocation.umask);
  require(enter_with_input(enclosure.directory(), invocation.input), invocation,
          Reason::launch_failed);
}

void Launcher::require(const Result<void>& step, const Invocation& invocation,
                       Reason otherwise) const {
  if (!step) give_up(invocation, otherwise, step.error(), 1);
}

void Launcher::give_up(const Invocation& invocation, Reason reason, const Error& error,
                       int exit_code) const {
  report_->length = error.message.copy(report_->message.data(), report_->message.size());
  report_->reason = reason;
  const std::string line =
      "sheaf: job " + invocation.label + " could not start: " + error.message + "\n";
  std::ignore = write_all(STDERR_FILENO, line, "the error output");
  _exit(exit_code);
}

void Launcher::await_detachment() const {
  for (int waits = 0; waits < 200 && !report_->detached; ++waits) {
    std::this_thread::sleep_for(Duration(1));
  }
}

std::optional<Cause> Launcher::failure() const {
  const std::optional<Reason> reason = report_->reason;
  if (!reason) return std::nullopt;
  const std::string_view room(report_->message.data(), report_->message.size());
  return Cause{*reason, std::string(room.substr(0, report_->length))};
}

std::string Launcher::task_log() const {
  if (!task_log_ || lseek(task_log_.get(), 0, SEEK_SET) != 0) return "";
  return read_all(task_log_.get(), "the task's log", tes::kLargestLog).value_or("");
}

pid_t Launcher::write_last_line(const Invocation& invocation, std::string_view line) const {
  const pid_t pid = fork();
  if (pid != 0) return pid;
  detach();
  umask(invocation.umask);
  if (sandboxed_ || become(setup_.account)) {
    append_line(invocation, sandboxed_ || setup_.account.has_value(), line);
  }
  _exit(0);
}

}  // namespace sheaf::keeper
