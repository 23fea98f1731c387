// sheafd: runs a site or an agent in the foreground. `sheaf up` starts it.

#include <fmt/core.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <optional>

#include "agent/agent.h"
#include "agent/topology.h"
#include "base/json.h"
#include "base/log.h"
#include "base/pid_file.h"
#include "base/text.h"
#include "daemon/starter.h"
#include "formats/options.h"
#include "porter/porter.h"
#include "site/backup.h"
#include "site/deputy.h"
#include "site/drafter.h"
#include "site/passwords.h"
#include "site/site.h"

namespace sheaf {
namespace {

constexpr std::array kOptions{
    Option{"home", 0, "DIR", "the installation's state; as for sheaf, SHEAF_HOME by default"},
    Option{"ready-fd", 0, "FD", "write 'ready', or what went wrong, to this descriptor"},
    Option{"stopping", 0, "", "a site that starts no jobs"},
    Option{"version", 0, "", "print the version"}, Option{"help", 'h', "", "print this"}};

Result<void> serve(Daemon daemon, const ParsedWords& words, const net::Task& ready) {
  const auto chosen = words.last("home");
  const Home home = chosen ? Home{std::filesystem::absolute(*chosen)} : Home::own();
  SHEAF_TRY(make_folder(home.root, 0711));
  UpOptions options = SHEAF_TRY(recall_options(home));
  const Fd pid_file = SHEAF_TRY(claim_pid_file(home.pid_file(daemon)));
  if (chdir("/") != 0) return os_error("cannot go to the root directory");

  net::Loop loop;
  for (const int signal : {SIGTERM, SIGINT}) loop.on_signal(signal, [&loop] { loop.stop(); });
  log::info("{} {} is starting in {}", name_of(daemon), SHEAF_VERSION, home.root.string());
  if (daemon == Daemon::agent) return agent::run(loop, home, options.settings.node, ready);
  return site::run(loop, home, options.settings.site, std::move(options.settings.policy),
                   words.has("stopping"), ready);
}

int status_of(const Result<void>& done) {
  if (!done) log::error("{}", done.error().message);
  return done ? 0 : 1;
}

int answer(const Result<BackupLabel>& label) {
  fmt::print("{}", label ? to_json(*label) : to_json(label.error()));
  return label ? 0 : 1;
}

// Only Sheaf's own programs start these, so the help does not mention them.
std::optional<int> run_helper(const std::vector<std::string>& arguments) {
  const auto is = [&](std::string_view name, std::size_t operands = 0) {
    return arguments.size() == 1 + operands && arguments[0] == name;
  };
  if (is("porter")) return status_of(porter::run());
  if (is("deputy")) return status_of(site::run_deputy());
  if (is("draft")) return status_of(site::run_drafter());
  if (is("password")) return status_of(site::run_password_check());
  if (is("topology")) return status_of(agent::print_topology());
  if (is("pilot", 1)) return status_of(agent::run_pilot(arguments[1]));
  if (!is("backup", 2) && !is("restore", 2)) return std::nullopt;
  umask(077);
  return answer((is("backup", 2) ? site::back_up : site::restore)({arguments[1]}, arguments[2]));
}

int run(const std::vector<std::string>& arguments) {
  if (const std::optional<int> status = run_helper(arguments)) return *status;

  const auto words = parse_words(kOptions, arguments, Operands::anywhere);
  if (words && words->has("version")) {
    fmt::print("sheafd {}\n", SHEAF_VERSION);
    return 0;
  }
  const std::string role = words && words->operands.size() == 1 ? words->operands[0] : "";
  const bool help = words && words->has("help");
  if (help || (role != "site" && role != "agent")) {
    fmt::print(
        help ? stdout : stderr,
        "Usage: sheafd site|agent [OPTIONS]\n\n"
        "Runs in the foreground, with the settings that `sheaf up` last gave it.\n\nOptions:\n{}",
        options_help(kOptions));
    return help ? 0 : 2;
  }

  umask(077);
  // A closed connection or a file size limit is an error to handle, not a reason to die.
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGHUP}) std::ignore = std::signal(signal, SIG_IGN);

  Starter starter(Fd(parse_integer<int>(words->last("ready-fd").value_or("")).value_or(-1)));
  const auto served = serve(role == "site" ? Daemon::site : Daemon::agent, *words, [&] {
    malloc_trim(0);  // Reading the settings and the store has left much of the heap free.
    starter.tell({});
  });
  if (served) {
    log::info("stopped");
    return 0;
  }
  log::error("{}", served.error().message);
  starter.tell(served);
  return 1;
}

}  // namespace
}  // namespace sheaf

int main(int argc, char** argv) try {
  return sheaf::run({argv + 1, argv + argc});
} catch (const std::exception& surprise) {
  std::ignore = std::fprintf(stderr, "sheafd: %s\n", surprise.what());
  return 1;
}
