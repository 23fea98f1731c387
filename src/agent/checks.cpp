#include "agent/checks.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <filesystem>

#include "base/log.h"
#include "base/posix.h"
#include "base/process.h"
#include "base/size.h"
#include "base/text.h"

namespace sheaf::agent {
namespace {

constexpr Seconds kPatience{30};
// The kernel keeps no more of a program's name.
constexpr std::size_t kLongestName = 15;
constexpr std::size_t kTrialBytes = 256 * kKiB;

std::string disk_trouble(const NodeCheck& check) {
  struct statvfs disk{};
  if (statvfs(check.disk.c_str(), &disk) != 0)
    return os_error("cannot look at " + printable(check.disk)).value().message;
  const auto size = [&](fsblkcnt_t blocks) {
    return static_cast<double>(blocks) * static_cast<double>(disk.f_frsize);
  };
  const double least = std::max(static_cast<double>(check.min_free_mib) * kMiB,
                                size(disk.f_blocks) * check.min_free_percent / 100);
  if (size(disk.f_bavail) >= least) return "";
  // Without the amount that is free, which would make news of every look.
  return fmt::format("{} has less than {} free", printable(check.disk),
                     bytes_in_words(static_cast<std::int64_t>(least)));
}

bool is_running(const std::string& program) {
  const std::string wanted = " (" + program.substr(0, kLongestName) + ") ";
  std::error_code error;
  for (std::filesystem::directory_iterator at("/proc", error), end; at != end;
       at.increment(error)) {
    if (!parse_integer<pid_t>(at->path().filename().string())) continue;
    const std::string status = read_file(at->path() / "stat").value_or("");
    const std::size_t name = status.find(' ');
    if (name != std::string::npos && status.compare(name, wanted.size(), wanted) == 0 &&
        status[name + wanted.size()] != 'Z')
      return true;
  }
  return false;
}

std::string write_trouble(const std::string& folder) {
  const std::string path = folder + "/.probe-" + random_token();
  const auto written = open_file(path, O_WRONLY | O_CREAT | O_EXCL).and_then([&](const Fd& file) {
    unlink(path.c_str());
    return write_all(file.get(), std::string(kTrialBytes, 'x'), "in " + folder);
  });
  return written ? "" : written.error().message;
}

std::string command_trouble(const std::string& subject, const std::string& command) {
  const Result<std::string> run = output_of_shell(command, kPatience);
  if (run) return "";
  const std::string& excuse = run.error().message;
  return fmt::format("{} has failed{}{}", subject, excuse.empty() ? "" : ": ", excuse);
}

std::string run_check(const NodeCheck& check) {
  if (!check.disk.empty()) return disk_trouble(check);
  if (!check.process.empty())
    return is_running(check.process) ? "" : printable(check.process) + " is not running";
  return command_trouble("the check " + in_quotes(check.name), check.command);
}

}  // namespace

std::string health_fault(const std::vector<std::string>& folders, const std::string& check) {
  for (const std::string& folder : folders) {
    if (std::string trouble = write_trouble(folder); !trouble.empty()) return trouble;
  }
  return check.empty() ? "" : command_trouble("its health check", check);
}

Checks::Checks(net::Loop& loop, const std::vector<NodeCheck>& checks, net::Task on_change)
    : on_change_(std::move(on_change)), crew_(loop, 1) {
  for (const NodeCheck& check : checks) run(runners_.emplace_back(loop, check));
}

void Checks::run(Runner& runner) {
  // A file system that hangs never answers at all.
  runner.timer.after(2 * kPatience, [this, &runner] {
    note(runner, fmt::format("the check {} hangs", in_quotes(runner.check.name)));
  });
  crew_.run(runner.check.name, std::bind_front(run_check, runner.check),
            [this, &runner](const std::string& trouble) {
              note(runner, trouble);
              runner.timer.after(runner.check.every, [this, &runner] { run(runner); });
            });
}

void Checks::note(Runner& runner, const std::string& trouble) {
  const std::optional<std::string> before = std::exchange(runner.trouble, trouble);
  if (before == trouble) return;
  if (!trouble.empty()) log::warn("{}", trouble);
  if (trouble.empty() && before)
    log::info("the check {} passes again", in_quotes(runner.check.name));
  on_change_();
}

Health Checks::added_to(Health health) const {
  for (const auto& [check, trouble, timer] : runners_) {
    if (trouble == "") continue;
    if (trouble) health.failing.push_back({check.name, *trouble, !check.disk.empty()});
    if (check.drain && health.fault.empty()) health.fault = trouble.value_or("it is being checked");
  }
  return health;
}

}  // namespace sheaf::agent
