#include "exec/containers/container.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "base/json_codec.h"
#include "base/posix.h"
#include "base/process.h"
#include "exec/containers/task.h"
#include "exec/keeper/causes.h"
#include "exec/keeper/paths.h"
#include "exec/keeper/user_side.h"
#include "exec/ranks/own_layout.h"

namespace sheaf::keeper {
namespace {

// Inside every container.
constexpr const char* kKeeperInside = "/.sheaf-keeper";
constexpr const char* kEntranceInside = "/.sheaf-entrance";

Result<Shipment> own_shipment() {
  return from_json<Shipment>(environment_variable(kShipmentVariable));
}

// The entries of a list of folders that lie in the job's directory. The node's mean nothing inside.
std::string own_folders(const char* variable, const std::string& directory) {
  const std::string all = environment_variable(variable);
  Words own;
  for (const std::string_view folder : split(all, ':')) {
    if (folder == directory + "/bin" || folder == directory + "/lib") own.emplace_back(folder);
  }
  return join(own, ":");
}

Entrance entrance_for(const Shipment& shipment, std::span<const std::string> command) {
  std::error_code error;
  const std::string kit = own_kit();
  Entrance entrance{.command = {command.begin(), command.end()},
                    .directory = std::filesystem::current_path(error),
                    .last_on_path = kit.empty() ? "" : kit + "/bin"};
  if (shipment.is_portable) {
    entrance.first_on_path = own_folders("PATH", shipment.directory);
    entrance.libraries = own_folders("LD_LIBRARY_PATH", shipment.directory);
  }
  for (const std::string& variable : own_environment()) {
    const std::string name(name_in(variable));
    if (name != "PATH" && name != "LD_LIBRARY_PATH" && name != "LD_PRELOAD" &&
        name != kShipmentVariable)
      entrance.variables[name] = variable.substr(std::min(name.size() + 1, variable.size()));
  }
  return entrance;
}

void surround(const char* variable, const std::string& first, const std::string& last) {
  Words parts{first, environment_variable(variable), last};
  std::erase(parts, "");
  if (!parts.empty()) setenv(variable, join(parts, ":").c_str(), 1);
}

// The first process of a namespace gets no signal that it does not handle. Returns in a child.
void serve_as_init() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  const pid_t program = fork();
  while (program > 0) {
    const int number = sigwaitinfo(&all, nullptr);
    if (number > 0 && number != SIGCHLD) kill(program, number);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == program) _exit(exit_code_of(status));
    }
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

bool Boarding::has_entered() const {
  return access((scratch + "/entrance/order").c_str(), F_OK) != 0;
}

Result<Boarding> board(const Shipment& shipment, Container container, const Entrance& entrance) {
  container.scratch = shipment.tmp + "/.sheaf-" + random_token().substr(0, 8);
  const std::string folder = container.scratch + "/entrance";
  SHEAF_TRY(make_folder(folder, 0700));
  const Fd order = SHEAF_TRY(open_file(folder + "/order", O_WRONLY | O_CREAT | O_EXCL));
  SHEAF_TRY(write_all(order.get(), to_json(entrance), folder));
  container.mounts.insert(container.mounts.end(),
                          {{shipment.keeper, kKeeperInside}, {folder, kEntranceInside}});
  Words command = run_command(shipment, container);
  command.insert(command.end(), {kKeeperInside, "--enter"});
  // A portable job's variables are for its program, and not for the node's runtime.
  if (shipment.is_portable) {
    clearenv();
    for (const char* name : {"HOME", "TMPDIR"}) setenv(name, shipment.tmp.c_str(), 1);
  }
  // For the runtime's own helpers.
  setenv("PATH",
         (std::filesystem::path(shipment.runtime).parent_path().native() +
          ":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
             .c_str(),
         1);
  return Boarding{std::move(command), container.scratch};
}

Result<int> run_in_container(std::span<const std::string> command) {
  const Shipment shipment = SHEAF_TRY(own_shipment());
  if (shipment.is_task) return run_task(shipment, command.back());
  Container container{.image = shipment.images.at(0), .has_terminal = isatty(STDIN_FILENO) != 0};
  Words shared = shipment.shared;
  if (!shipment.is_portable) shared.push_back(environment_variable("HOME"));
  std::ranges::sort(shared);
  for (const std::string& path : shared) {
    const auto holds_it = [&](const Mount& it) { return part_within(it.place, path).has_value(); };
    if (path.size() > 1 && access(path.c_str(), F_OK) == 0 &&
        std::ranges::none_of(container.mounts, holds_it))
      container.mounts.push_back({path, path});
  }
  const Boarding boarding =
      SHEAF_TRY(board(shipment, std::move(container), entrance_for(shipment, command)));
  return fail(execute(words_for_exec(boarding.command).data(), environ));
}

Result<int> enter_container() {
  const std::string order = std::string(kEntranceInside) + "/order";
  const auto entrance = SHEAF_TRY(read_file(order).and_then(from_json<Entrance>));
  // A rank or a child that got these would try to mount this container's paths.
  for (const char* name : {"APPTAINER_BIND", "SINGULARITY_BIND"}) unsetenv(name);
  for (const auto& [name, value] : entrance.variables) setenv(name.c_str(), value.c_str(), 1);
  surround("PATH", entrance.first_on_path, entrance.last_on_path);
  surround("LD_LIBRARY_PATH", entrance.libraries, "");
  if (!entrance.directory.empty()) {
    std::ignore = make_folder(entrance.directory, 0755);
    if (chdir(entrance.directory.c_str()) != 0)
      return os_error("cannot enter " + printable(entrance.directory));
    setenv("PWD", entrance.directory.c_str(), 1);
  }
  unlink(order.c_str());
  if (getpid() == 1) serve_as_init();
  const Error error = execute(words_for_exec(entrance.command).data(), environ);
  fmt::print(stderr, "sheaf: in the container: {}\n", error.message);
  return exit_code_for(error);
}

Words contained(Words command) {
  if (const Result<Shipment> shipment = own_shipment())
    command.insert(command.begin(), {shipment->keeper, "--container"});
  return command;
}

}  // namespace sheaf::keeper
