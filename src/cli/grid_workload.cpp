#include "cli/grid_workload.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/values.h"
#include "model/trust.h"

namespace sheaf::cli {
namespace {

constexpr std::size_t kMostSites = 256;
constexpr double kFurthestSpeed = 1000;

struct Naming {
  std::string name;
  std::string path;
  double speed = 1;
};

Result<Naming> naming_in(std::string_view text) {
  const auto wrong = [&](std::string_view why) {
    return fail(ErrorCode::usage, fmt::format("--site {}: {}", in_quotes(text), why),
                "write NAME=TRACE:SPEED, such as kth=kth.swf.gz:1.5");
  };
  auto [name, path] = cut(text, '=');
  if (path.empty()) return wrong("it names no trace");
  if (const auto plain = check_plain_name(name, "a site's name"); !plain)
    return wrong(plain.error().message);
  // A path may have colons too.
  const std::size_t colon = path.rfind(':');
  std::string_view rest = colon == std::string_view::npos ? "" : path.substr(colon + 1);
  if (colon == std::string_view::npos ||
      rest.find_first_not_of("0123456789.,-") != std::string_view::npos)
    return Naming{std::string(name), std::string(path)};
  const double speed = take_decimal(rest).value_or(0);
  if (!rest.empty() || speed < 1 / kFurthestSpeed || speed > kFurthestSpeed) {
    return wrong(
        fmt::format("a speed is a number from {} to {}", 1 / kFurthestSpeed, kFurthestSpeed));
  }
  return Naming{std::string(name), std::string(path.substr(0, colon)), speed};
}

Result<sim::GridSite> read_site(const Naming& naming, std::optional<int> days) {
  Trace trace = SHEAF_TRY(read_trace(naming.path, std::nullopt));
  if (!trace.cpus)
    return invalid(fmt::format("{} does not say how large its machine is", naming.path),
                   "add a line to its header: ; MaxProcs: 128");
  if (!trace.jobs.empty()) {
    const Duration shift =
        trace.epoch.value_or(
            std::ranges::min(trace.jobs, {}, &Trace::Job::submit_time).submit_time) -
        Instant{};
    for (Trace::Job& job : trace.jobs) job.submit_time -= shift;
  }
  if (days)
    std::erase_if(trace.jobs, [&](const Trace::Job& job) {
      return job.submit_time >= Instant{std::chrono::days{*days}};
    });
  sim::Machine machine = sim::Machine::of_cpus(*trace.cpus);
  machine.set_speed(naming.speed);
  return sim::GridSite{naming.name, std::move(trace), std::move(machine)};
}

}  // namespace

Result<std::vector<sim::GridSite>> read_grid(const std::vector<std::string>& sites,
                                             std::optional<int> days) {
  if (sites.size() > kMostSites)
    return fail(ErrorCode::usage, fmt::format("a replay can have {} sites", kMostSites));
  std::vector<Naming> namings;
  for (const std::string& text : sites) {
    Naming naming = SHEAF_TRY(naming_in(text));
    if (find_named(namings, naming.name) != nullptr)
      return fail(ErrorCode::usage, "two sites are called " + naming.name);
    namings.push_back(std::move(naming));
  }
  std::vector<sim::GridSite> grid;
  grid.reserve(namings.size());
  for (const Naming& naming : namings) grid.push_back(SHEAF_TRY(read_site(naming, days)));
  return grid;
}

}  // namespace sheaf::cli
