#include "engines/tes_steward.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.h"
#include "base/sha256.h"
#include "base/text.h"
#include "engines/tes_order.h"
#include "files/beneath.h"
#include "formats/values.h"
#include "model/limits.h"
#include "model/patterns.h"
#include "porter/departure.h"

namespace sheaf::engines {
namespace {

std::string inputs_file_in(const spool::Folder& folder) { return folder.path() + "/inputs"; }

// As a keeper would give it to a porter.
Result<std::unique_ptr<porter::Trip>> trip_for(const spool::Folder& folder, keeper::Start start,
                                               Outcome outcome = {}) {
  auto posting =
      SHEAF_TRY(from_json<porter::Posting>(start.setup.value_or(keeper::Setup{}).posting));
  start.setup.reset();
  start.sandbox = Sandbox{.isolation = Isolation::own_uid};
  const bool began = outcome.exit_code.has_value();
  return std::make_unique<porter::Trip>(keeper::Errand{.purpose = keeper::Purpose::bring_back,
                                                       .folder = folder.path(),
                                                       .start = std::move(start),
                                                       .outcome = std::move(outcome),
                                                       .began = began},
                                        std::move(posting), porter::RunStep());
}

bool is_unchanged(int directory, const Entry& input) {
  Sha256 hash;
  const auto take = [&](std::string_view block) {
    hash.add(block);
    return Result<void>();
  };
  const Result<Fd> file = files::open_regular(directory, input.path);
  return file && files::read_blocks(file->get(), input.path, 0, input.size_bytes, take) &&
         hash.hex() == input.sha256;
}

// All of the directory has come back, so only their bytes tell the inputs from the results.
Result<porter::Ticket> ticket_for(const porter::Trip& trip, const Tree& inputs) {
  const Fd directory = SHEAF_TRY(trip.open_directory());
  porter::Ticket ticket{trip.errand};
  for (const Entry& input : inputs.entries) {
    const auto stamp = input.kind == EntryKind::file ? porter::stamp_of(directory.get(), input.path)
                                                     : std::nullopt;
    if (stamp && stamp->size_bytes == input.size_bytes && is_unchanged(directory.get(), input))
      ticket.stamps.push_back(*stamp);
  }
  for (const WebFile& download : trip.luggage.downloads) {
    if (const auto stamp = porter::stamp_of(directory.get(), download.path))
      ticket.stamps.push_back(*stamp);
  }
  std::ranges::sort(ticket.stamps);
  return ticket;
}

Outcome after_exit(int code) {
  if (code == 0) return {.exit_code = 0};
  return {Reason::exit_code, fmt::format("exited with code {}", code), code};
}

Outcome after_trouble(const tes::Task& task, const tes::Log& log) {
  if (task.state == "CANCELED") return {Reason::cancelled, "cancelled"};
  if (task.state == "PREEMPTED") return {Reason::lost, "the service has preempted it"};
  std::string words = join(log.system_logs, "; ");
  if (!log.logs.empty()) words = std::string(trim(log.logs.back().stderr)) + " " + words;
  return {Reason::engine, fmt::format("the service ended it with {}: {}", task.state, trim(words))};
}

Result<Outcome> outcome_of(const spool::Folder& folder, const tes::Task& task, const Usage& usage) {
  const auto order = SHEAF_TRY(read_file(folder.order()).and_then(from_json<spool::Order>));
  const tes::Log log = task.logs.empty() ? tes::Log{} : task.logs.back();
  Outcome outcome = after_trouble(task, log);
  if (order.start.invocation.containers.is_task) {
    if (task.state == "COMPLETE") outcome = after_exit(0);
    if (task.state == "EXECUTOR_ERROR" && tes::has_failed(task, log))
      outcome = after_exit(log.logs.back().exit_code);
    outcome.task_log = tes::abridged(log);
  } else if (task.state == "COMPLETE") {
    const porter::Berth berth(folder.path(), order.start.tenancy.attempt);
    const std::string status =
        spool::read(berth.path() + std::string(kTesStatus), kKiB).value_or("");
    const auto code = parse_integer<int>(trim(status));
    outcome = code ? after_exit(*code)
                   : Outcome{Reason::stage_out,
                             "the service has completed it, but its files are not in the spool; is "
                             "the engine's `storage` right?"};
  }
  outcome.end_time = wall_clock();
  outcome.usage = usage;
  if (order.start.invocation.containers.is_task || !outcome.exit_code) return outcome;
  const auto trip = SHEAF_TRY(trip_for(folder, order.start, std::move(outcome)));
  if (!trip->berth.outcome()) {
    const auto inputs = SHEAF_TRY(read_file(inputs_file_in(folder)).and_then(from_json<Tree>));
    const porter::Ticket ticket = SHEAF_TRY(ticket_for(*trip, inputs));
    SHEAF_TRY(trip->berth.leave(ticket));
  }
  return porter::bring_back(*trip);
}

// Without a login, a default port or capitals.
std::string server_of(const std::string& url) {
  std::string server = lower(cut(url, '/').second);
  server = server.substr(0, server.find_first_of("/?#", 1));
  server.erase(0, server.find_last_of("/@") + 1);
  for (const std::string_view port : {":80", ":443"}) {
    if (server.ends_with(port)) server.resize(server.size() - port.size());
  }
  return server;
}

// The service fetches with the site's rights, and the spool holds everybody's files.
Result<void> check_reach(const std::string& url, const TesService& service) {
  SHEAF_TRY(check_url(url));
  if (server_of(url) != server_of(service.storage)) return {};
  return invalid("a job may not name the server that holds the engine's spool");
}

bool has_begun(const tes::Task& task) {
  return std::ranges::any_of(
      task.logs, [](const tes::Log& log) { return !log.start_time.empty() || !log.logs.empty(); });
}

}  // namespace

Result<void> prepare_task(const spool::Folder& folder, const spool::Order& order, Tree inputs,
                          const TesService& service) {
  const std::string script = order.start.setup.value_or(keeper::Setup{}).payload.script;
  if (order.start.invocation.containers.is_task) {
    auto task = SHEAF_TRY(tes::read<tes::Task>(script));
    for (const std::string& url : tes::urls_in(task)) SHEAF_TRY(check_reach(url, service));
    task.logs.clear();
    return replace_file(task_file_in(folder.path()), tes::text_of(task));
  }
  const auto trip = SHEAF_TRY(trip_for(folder, order.start));
  for (const WebFile& file : trip->luggage.downloads) SHEAF_TRY(check_reach(file.url, service));
  std::erase_if(inputs.entries,
                [&](const Entry& it) { return it.tasks && !it.tasks->contains(trip->job.task); });
  const TesOrder own = tes_order_for(*trip, inputs, service);
  SHEAF_TRY(trip->berth.make(std::nullopt));
  SHEAF_TRY(replace_file(inputs_file_in(folder), to_json(inputs)));
  SHEAF_TRY(replace_file(folder.path() + std::string(kTesScript), script));
  SHEAF_TRY(replace_file(folder.path() + std::string(kTesRun), own.run));
  return replace_file(task_file_in(folder.path()), tes::text_of(own.task));
}

Result<void> follow_task(const spool::Folder& folder, TesClient& client, const Handle& task,
                         bool has_ended) {
  std::ignore = folder.claim(spool::Claimant::keeper);
  if (SHEAF_TRY(folder.claimant()) != spool::Claimant::keeper) return {};
  const Instant now = wall_clock();
  spool::Report report =
      read_file(folder.report())
          .and_then(from_json<spool::Report>)
          .value_or(
              spool::Report{.nodes = {std::string(kTesNode)}, .start_time = now, .began = true});
  if (report.outcome) return {};
  ++report.beat;
  report.usage.run_time = now - report.start_time;
  const auto steering =
      SHEAF_TRY(read_file(folder.steering()).and_then(from_json<spool::Steering>));
  report.snapshot = steering.snapshot;
  report.peek = {Reason::stage_out, "a TES service gives no results before a task has ended"};
  if (has_ended) {
    const std::optional<tes::Task> whole = SHEAF_TRY(client.find(task, "FULL"));
    if (whole) report.outcome = SHEAF_TRY(outcome_of(folder, *whole, report.usage));
  } else if (steering.orders.stop ||
             report.usage.run_time > steering.orders.time_limit.value_or(kMaxTime)) {
    std::ignore = client.cancel(task.id);
  }
  return replace_file(folder.report(), to_json(report));
}

Result<void> withdraw_task(const spool::Folder& folder, TesClient& client, const Handle& task) {
  if (folder.claimant() != spool::Claimant::nobody) return {};
  std::optional<tes::Task> found = SHEAF_TRY(client.find(task, "BASIC"));
  if (found && phase_of(*found) == Phase::waiting) {
    SHEAF_TRY(client.cancel(found->id));
    found = SHEAF_TRY(client.find({found->id, task.tag}, "BASIC"));
    if (found && !has_begun(*found)) return {};
  }
  if (found && (found->state != "CANCELED" || has_begun(*found)))
    SHEAF_TRY(folder.claim(spool::Claimant::keeper));
  return {};
}

}  // namespace sheaf::engines
