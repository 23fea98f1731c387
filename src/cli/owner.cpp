// `sheaf owner`.
#include "cli/owner.h"

#include <algorithm>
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

Result<OwnerView> ask_agent(const Home& home, const net::Request& request) {
  Result<Fd> socket = connect_unix(home.agent_socket());
  if (!socket) {
    return fail(ErrorCode::unreachable, "no agent is running in " + home.root.string(),
                "run this on the machine that is lent; `sheaf up` starts its agent");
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

void print_owner(const OwnerView& view) {
  fmt::print("{}\n", printable(fmt::format("node {} takes {}: {}", view.node,
                                           view.open ? "jobs" : "no jobs", view.why)));
  Table facts;
  facts.add({"Preset", std::string(name_of(view.preset))});
  facts.add({"Switch", view.setting});
  facts.add({"Lends", fmt::format("{}, {} of memory, {} of disk", counted(view.cpus, "CPU"),
                                  mib_in_words(view.memory_mib), mib_in_words(view.disk_mib))});
  if (const auto& it = view.hours)
    facts.add({"Hours", fmt::format("from {} to {}", local_time(it->from), local_time(it->until))});
  for (const auto& [name, value] : view.sensors) facts.add({name, value});
  facts.print("  ");
  print_jobs(view);
  fmt::print("\nGiven so far: {:.2f} CPU hours\n", view.cpu_hours);
  if (view.given.empty()) return;
  Table given({"TO", "ATTEMPTS", "CPU HOURS"});
  for (const Gift& gift : view.given)
    given.add({gift.user, std::to_string(gift.attempts), fmt::format("{:.2f}", gift.cpu_hours)});
  given.print("  ");
}

Result<Exit> owner(const ParsedWords& words) {
  const std::string setting = lower(join(words.operands, " "));
  if (!words.operands.empty() && setting != "here" && setting != "away" && setting != "auto")
    return fail(ErrorCode::usage, "say here, away or auto, not " + in_quotes(setting));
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

Command owner_command() {
  return {.name = "owner",
          .summary = "see what this machine is lent to, or take it back",
          .forms = {"[OPTIONS]", "here|away|auto"},
          .about =
              "Shows what runs on this machine, for whom and why, and the hours given. It needs no "
              "site.\n\n"
              "  here  freezes every job at once, and sends them away if you stay\n"
              "  away  lends the machine, whatever its sensors and its calendar say\n"
              "  auto  goes by those again",
          .run = owner};
}

}  // namespace sheaf::cli
