// `sheaf owner`.
#include "cli/owner.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/enum.h"
#include "base/size.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/output.h"
#include "formats/home.h"
#include "model/owner.h"
#include "net/channel.h"
#include "net/http_client.h"

namespace sheaf::cli {
namespace {

constexpr Seconds kPatience{10};
// Longer than most take to save. The others' keepers see to their notice.
constexpr Seconds kLeavingPatience{90};

constexpr auto kSensorMeanings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"KeyboardIdle", "seconds since a key or the mouse was used"},
    {"OwnerLoad", "CPUs that your own programs are using"},
    {"MemoryAvailable", "MiB"},
    {"MemoryPressure", "per cent of the time that programs wait for memory"},
});

Result<OwnerView> ask_agent(const Home& home, const net::Request& request) {
  Result<Fd> socket = connect_unix(home.agent_socket());
  if (!socket) {
    return fail(ErrorCode::unreachable, "no agent is running in " + home.root.string(),
                access(home.options().c_str(), F_OK) == 0 || errno != ENOENT
                    ? "`sheaf up` starts it"
                    : "to lend this machine, `sheaf join` with a token from the site");
  }
  net::Channel channel(*std::move(socket));
  channel.patience = kPatience;
  const net::Response response = SHEAF_TRY(net::round_trip(channel, request));
  if (response.status != 200) return fail(net::error_in(response));
  return from_json<OwnerView>(response.body);
}

void print_jobs(const OwnerView& view) {
  if (view.jobs.empty()) return fmt::print("\nNo job is here.\n");
  fmt::print("\nJobs\n");
  Table table({"JOB", "FOR", "STATE", "CPUS", "MEMORY", "RUN TIME", "WHY"});
  for (const GuestView& job : view.jobs) {
    table.add({job.id, job.user, std::string(name_of(job.state)),
               fmt::format("{:.1f}/{}", job.cpus_used, job.cpus), mib_in_words(job.memory_mib),
               stopwatch(job.run_time), job.why});
  }
  table.print("  ", 2);
}

std::string amounts_of(const OwnerView& view) {
  return fmt::format("{}, {} of memory, {} of disk", counted(view.cpus, "CPU"),
                     mib_in_words(view.memory_mib), mib_in_words(view.disk_mib));
}

std::string sandbox_of(const OwnerView& view) {
  return fmt::format("{}, {}", view.isolation == Isolation::none ? "none" : name_of(view.isolation),
                     view.network == Network::none      ? "with no network"
                     : view.network == Network::staging ? "with the network for their URLs alone"
                                                        : "with this machine's network");
}

void print_sensors(const OwnerView& view) {
  if (view.sensors.empty()) return;
  fmt::print("\nSensors{}\n", view.setting == "auto" ? "" : ", as the switch overrules them");
  Table table;
  for (const auto& [name, value] : view.sensors) {
    const auto* const known =
        std::ranges::find(kSensorMeanings, name, [](auto& it) { return it.first; });
    table.add({name, value, std::string(known == kSensorMeanings.end() ? "" : known->second)});
  }
  table.print("  ");
}

void print_owner(const OwnerView& view) {
  fmt::print("{}\n", printable(fmt::format("node {} takes {}: {}", view.node,
                                           view.open ? "jobs" : "no jobs", view.why)));
  Table facts;
  facts.add({"Site",
             view.linked ? "in touch" : "out of touch, so no job comes; `sheaf doctor` says why"});
  facts.add({"Preset", std::string(name_of(view.preset))});
  facts.add({"Switch", view.setting});
  facts.add({"Lends", amounts_of(view)});
  if (!view.calendar.empty()) facts.add({"Calendar", join(view.calendar, ", ")});
  if (const auto& it = view.hours) {
    facts.add({"Jobs may run", fmt::format("{}until {}",
                                           it->from > wall_clock()
                                               ? "from " + format_local(it->from, "%a %F %R") + " "
                                               : "",
                                           format_local(it->until, "%a %F %R"))});
  }
  facts.add({"Sandbox", sandbox_of(view)});
  facts.print("  ");
  print_sensors(view);
  print_jobs(view);
  fmt::print("\nGiven so far: {:.2f} CPU hours\n", view.cpu_hours);
  if (view.given.empty()) return;
  const auto when = [](std::optional<Instant> time) { return time ? local_time(*time) : "-"; };
  Table given({"TO", "ATTEMPTS", "CPU HOURS", "FIRST", "LATEST"});
  for (const Gift& gift : view.given) {
    given.add({gift.user, std::to_string(gift.attempts), fmt::format("{:.2f}", gift.cpu_hours),
               when(gift.first_time), when(gift.latest_time)});
  }
  given.print("  ");
}

Result<Exit> owner(const ParsedWords& words) {
  const std::string setting = lower(join(words.operands, " "));
  if (!words.operands.empty() && setting != "here" && setting != "away" && setting != "auto")
    return fail(ErrorCode::usage, "say here, away or auto, not " + in_quotes(setting),
                "`here` pauses lending, `auto` resumes it, and `away` lends even while you work");
  const OwnerView view = SHEAF_TRY(ask_agent(
      Home::with_agent(), setting.empty()
                              ? net::Request{.path = "/v1/owner"}
                              : net::Request{.method = "POST", .path = "/v1/owner/" + setting}));
  if (words.has("json")) {
    print_json(view);
  } else if (setting.empty()) {
    print_owner(view);
  } else {
    chat(fmt::format("This machine takes {}: {}.", view.open ? "jobs" : "no jobs", view.why));
  }
  return Exit::success;
}

}  // namespace

void send_guests_away(const Home& home) {
  const auto leaving = [&] {
    const net::Request request{.method = "POST", .path = "/v1/owner/down"};
    return std::ranges::count(ask_agent(home, request).value_or(OwnerView{}).jobs, true,
                              &GuestView::leaving);
  };
  auto count = leaving();
  if (count == 0) return;
  chat(fmt::format("Waiting for {} to leave.", counted(count, "job")));
  const auto deadline = std::chrono::steady_clock::now() + kLeavingPatience;
  for (; count > 0 && std::chrono::steady_clock::now() < deadline; count = leaving())
    std::this_thread::sleep_for(Duration{50});
  if (count > 0)
    warn(counted(count, "job") + " will go on saving, until the node's notice is over");
}

void describe_lending(const Home& home, const OwnerPolicy& before) {
  const Result<OwnerView> view = ask_agent(home, {.path = "/v1/owner"});
  if (!view) return;
  chat(fmt::format("It gives {}{}; `sheaf owner` says more.", amounts_of(*view),
                   view->calendar.empty() ? "" : ", " + join(view->calendar, ", ")));
  if (view->yields) return;
  const char* const news =
      "jobs run even while somebody uses this machine; `preset = \"desktop\"` under [owner] stops "
      "that";
  before.suspend != OwnerPolicy{}.suspend ? warn(news) : chat(fmt::format("Its {}.", news));
}

Command owner_command() {
  return {.name = "owner",
          .summary = "see what this machine is lent to, or take it back",
          .forms = {"[OPTIONS]", "here|away|auto"},
          .about =
              "Shows what runs on this machine, for whom and why, and the hours given. It needs no "
              "site.\n\n"
              "  here  freezes every job at once, and sends them away if you stay\n"
              "  away  lends the machine, whatever its sensors and its calendar say\n"
              "  auto  goes by those again; until then either lasts, even over a restart",
          .run = owner};
}

}  // namespace sheaf::cli
