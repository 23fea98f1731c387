#include "cli/units.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/process.h"
#include "base/text.h"

namespace sheaf::cli {
namespace {

constexpr Duration kPatience = std::chrono::minutes{61};  // Longer than the units' own.

Result<std::string> systemctl(std::vector<std::string> words, Daemon daemon) {
  words.insert(words.begin(), "systemctl");
  words.push_back(fmt::format("sheaf-{}.service", name_of(daemon)));
  const Finished end = SHEAF_TRY(run_to_end({std::move(words)}, "", kPatience));
  if (!end.succeeded) return fail(ErrorCode::system, printable(trim(end.errors)));
  return std::string(trim(end.output));
}

}  // namespace

bool has_unit(const Home& home, Daemon daemon) {
  if (geteuid() != 0 || access("/run/systemd/system", F_OK) != 0) return false;
  const std::string command = fmt::format("{} {} --home {} ", sibling_program("sheafd"),
                                          name_of(daemon), home.root.string());
  return systemctl({"show", "--property=ExecStart"}, daemon).value_or("").find(command) !=
         std::string::npos;
}

Result<void> start_unit(Daemon daemon) {
  // Earlier failures would count towards systemd's limit on starts.
  std::ignore = systemctl({"reset-failed"}, daemon);
  const Result<std::string> started = systemctl({"enable", "--now", "--quiet"}, daemon);
  if (started) return {};
  const std::string why =
      systemctl({"show", "--value", "--property=StatusText"}, daemon).value_or("");
  SHEAF_TRY(stop_unit(daemon));
  return fail(ErrorCode::system, why.empty() ? started.error().message : why);
}

Result<void> stop_unit(Daemon daemon) {
  SHEAF_TRY(systemctl({"disable", "--now", "--quiet"}, daemon));
  return {};
}

}  // namespace sheaf::cli
