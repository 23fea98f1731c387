// `sheaf reserve`.

#include <algorithm>

#include "base/enum.h"
#include "base/posix.h"
#include "cli/client.h"
#include "cli/output.h"
#include "formats/reservation_draft.h"
#include "formats/values.h"
#include "model/words.h"

namespace sheaf::cli {
namespace {

constexpr std::string_view kPath = "/v1/reservations";
// Talks may take three tries, each waiting for an engine.
constexpr Persistence kForTalks{.patience = Seconds{180}};
constexpr std::size_t kLongestList = 60;

Result<std::string> path_of(const std::string& name) {
  if (name.empty() || name.find('/') != std::string::npos)
    return fail(ErrorCode::usage, in_quotes(name) + " is not a reservation's number or name");
  return fmt::format("{}/{}", kPath, name);
}

std::string size_of(const SlotView& grant) {
  const int nodes = grant.request.nodes;
  return sheaf::in_words(grant.each) +
         (nodes > 1 ? fmt::format(" on each of {} nodes", nodes) : "");
}

std::string remarks_on(const SlotView& grant) {
  std::vector<std::string> remarks;
  if (grant.times > 1) remarks.push_back(fmt::format("{} times", grant.times));
  if (grant.engine) {
    remarks.push_back("in engine " + *grant.engine +
                      (grant.engine_reservation ? " as " + *grant.engine_reservation : ""));
  }
  if (grant.request.portable) remarks.emplace_back("for portable jobs");
  if (grant.trouble) remarks.push_back(*grant.trouble);
  return join(remarks, "; ");
}

std::string in_words(const std::vector<SlotView>& grants) {
  std::vector<std::string> parts;
  parts.reserve(grants.size());
  for (const SlotView& it : grants) {
    parts.push_back(fmt::format("from {} to {} at site {}", local_time(it.start_time),
                                local_time(it.end_time), it.site));
  }
  return join(parts, ", and ");
}

void print_grants(const char* title, const std::vector<SlotView>& grants) {
  if (grants.empty()) return;
  fmt::print("\n{}\n", title);
  Table table({"PART", "SITE", "START", "END", "NODES", "HAS", "DETAIL"});
  for (const SlotView& it : grants) {
    table.add({std::to_string(it.part), it.site, local_time(it.start_time), local_time(it.end_time),
               it.nodes.empty() ? "-" : shortened(join(it.nodes, ","), kLongestList), size_of(it),
               remarks_on(it)});
  }
  table.print("  ");
}

void print_one(const ReservationView& view) {
  fmt::print("{}\n", printable(fmt::format("reservation {}: {}{}", view.id, name_of(view.state),
                                           view.message ? "; " + *view.message : "")));
  Table facts;
  if (!view.name.empty()) facts.add({"Name", view.name});
  facts.add({"User", view.user});
  if (view.kind == ReservationKind::maintenance) facts.add({"For", "maintenance"});
  if (!view.users.empty()) facts.add({"For", join(view.users, ", ")});
  if (view.parts.size() > 1) facts.add({"Parts", view.in_turn ? "one after another" : "together"});
  if (view.lapse_time) facts.add({"Lapses", local_time(*view.lapse_time)});
  std::vector<std::string> jobs;
  jobs.reserve(view.jobs.size());
  for (const TaskRef& job : view.jobs) jobs.push_back(job.text());
  if (!jobs.empty()) facts.add({"Jobs", shortened(join(jobs, " "), kLongestList)});
  for (const std::string& objection : view.objections) facts.add({"No offer", objection});
  facts.print("  ");
  print_grants("Slots", view.parts);
  print_grants("Offers", view.offers);
}

Result<Exit> list(Client& client, const ParsedWords& words) {
  const auto views = SHEAF_TRY(client.get<std::vector<ReservationView>>(
      std::string(kPath), {{"all", words.has("all") ? "true" : "false"}}));
  if (words.has("json")) {
    print_json(views);
    return Exit::success;
  }
  Table table({"ID", "NAME", "USER", "STATE", "SITE", "START", "END", "HAS", "DETAIL"});
  for (const ReservationView& view : views) {
    const std::vector<SlotView>& grants = view.parts.empty() ? view.offers : view.parts;
    for (const SlotView& it : grants) {
      std::vector<std::string> remarks{remarks_on(it)};
      if (view.kind == ReservationKind::maintenance) remarks.emplace_back("maintenance");
      if (!view.users.empty())
        remarks.push_back("for " + shortened(join(view.users, ","), kLongestList));
      if (has_ended(view.state)) remarks = {view.message.value_or("")};
      std::erase(remarks, "");
      table.add({view.id + (grants.back().part > 1 ? fmt::format(".{}", it.part) : ""),
                 view.name.empty() ? "-" : view.name, view.user, std::string(name_of(view.state)),
                 it.site, local_time(it.start_time), local_time(it.end_time), size_of(it),
                 join(remarks, "; ")});
    }
  }
  table.print();
  if (views.empty()) chat("There are none. `sheaf reserve -c 4 -t 2h --start 14:00` asks for one.");
  return Exit::success;
}

Result<Exit> conclude(const Result<ReservationView>& answer, const Client& client, bool json) {
  if (!answer) {
    Error error = answer.error();
    if (error.code == ErrorCode::unreachable && client.has_connected())
      error.hint = "it may have been made: look in `sheaf reserve list` before you ask again";
    return fail(std::move(error));
  }
  const ReservationView& view = *answer;
  if (json) print_json(view);
  if (has_ended(view.state)) {
    std::vector<std::string> more = view.objections;
    if (!view.nearest.empty())
      more.insert(more.begin(), "the nearest slot is " + in_words(view.nearest));
    return fail(ErrorCode::conflict, "no reservation: " + view.message.value_or(""),
                join(more, "; "));
  }
  if (view.state == ReservationState::offered) {
    if (!json) print_one(view);
    chat(fmt::format("`sheaf reserve accept {}` takes the first, and --site another.", view.id));
    return Exit::success;
  }
  if (!json) fmt::print("{}\n", view.id);
  std::ignore = std::fflush(stdout);
  chat(printable(fmt::format("Reserved {}. `sheaf submit --reservation {}` uses it.",
                             in_words(view.parts), view.id)));
  return Exit::success;
}

Result<Exit> ask(Client& client, const ParsedWords& words) {
  const ReservationRequest request = SHEAF_TRY(draft_reservation(words, wall_clock()));
  const auto answer = client.post<ReservationView>(std::string(kPath), request, kForTalks);
  for (const SlotView& it : answer ? answer->parts : std::vector<SlotView>()) {
    const Request& asked = request.parts.at(it.part - 1).terms.request;
    if (!it.request.portable || asked.portable || !asked.sites.only.empty()) continue;
    warn(fmt::format(
        "its nodes at site {} run only portable jobs of yours; --in-place asks for others",
        it.site));
  }
  return conclude(answer, client, words.has("json"));
}

Result<Exit> cancel(Client& client, const ParsedWords& words) {
  std::vector<ReservationView> views;
  Exit exit = Exit::success;
  for (const std::string& name : std::span(words.operands).subspan(1)) {
    const std::string path = SHEAF_TRY(path_of(name));
    const auto view = client.call({.method = "POST", .path = path + "/cancel"})
                          .and_then(from_json<ReservationView>);
    if (!view && view.error().code == ErrorCode::unreachable) return fail(view.error());
    if (!view) {
      exit = report(view.error());
      continue;
    }
    chat(fmt::format("Cancelled reservation {}.", view->id));
    views.push_back(*view);
  }
  if (words.has("json")) print_json(views);
  return exit;
}

Result<void> check_usage(const ParsedWords& words, std::string_view verb) {
  if (!is_one_of(verb, "list show accept cancel")) {
    return fail(ErrorCode::usage, "unexpected word " + in_quotes(verb),
                "use list, show, accept or cancel, or only options to ask for one");
  }
  for (const GivenOption& given : words.options) {
    const bool fits = given.name == "json" || (given.name == "all" && verb == "list") ||
                      (given.name == "site" && verb == "accept");
    if (!fits)
      return fail(ErrorCode::usage, fmt::format("--{} does not go with {}", given.name, verb));
  }
  const std::size_t names = std::max<std::size_t>(words.operands.size(), 1) - 1;
  if (verb == "list" ? names == 0 : names == 1 || (verb == "cancel" && names > 1)) return {};
  return fail(ErrorCode::usage, verb == "list" ? "list takes no names"
                                               : fmt::format("name one reservation to {}", verb));
}

Result<Exit> reserve(const ParsedWords& words) {
  Client client;
  const auto describes = [](const GivenOption& it) { return !is_one_of(it.name, "json all"); };
  if (words.operands.empty() && !words.has("all") && std::ranges::any_of(words.options, describes))
    return ask(client, words);
  const std::string verb = words.operands.empty() ? "list" : words.operands.front();
  SHEAF_TRY(check_usage(words, verb));
  if (verb == "list") return list(client, words);
  if (verb == "cancel") return cancel(client, words);
  const std::string path = SHEAF_TRY(path_of(words.operands[1]));
  if (verb == "accept") {
    const net::Request request{.method = "POST",
                               .path = path + "/accept",
                               .query = {{"site", words.last("site").value_or("")}}};
    return conclude(client.call(request, kForTalks).and_then(from_json<ReservationView>), client,
                    words.has("json"));
  }
  const auto view = SHEAF_TRY(client.get<ReservationView>(path));
  words.has("json") ? print_json(view) : print_one(view);
  return Exit::success;
}

}  // namespace

Command reserve_command() {
  std::vector<Option> options = reserve_options();
  options.push_back({"all", 0, "", "with list: those that have ended too"});
  return {.name = "reserve",
          .summary = "book nodes ahead, here or at other sites",
          .forms = {"-t TIME [OPTIONS] [--and|--then OPTIONS]...", "[list [--all]]",
                    "show|accept|cancel ID"},
          .about =
              "Asks this site and its peers for a slot, accepts the first, and prints the "
              "reservation's id.\nIf there is none in time, names the nearest and exits with 1. "
              "`sheaf submit --reservation ID`\nuses it, with one job for each part.\n\n"
              "  sheaf reserve -c 8 -t 2h --start 'Fri 14:00'\n"
              "  sheaf reserve -N 4 -t 1h --begin 09:00 --deadline 17:00 --offers\n"
              "  sheaf reserve -t 1h -N 2 --site physics --and -N 4 --site chemistry\n"
              "  sheaf reserve -t 6h -c 32 --then -t 20m --gpus 1 --transfer 40G\n"
              "  sheaf reserve --maintenance --pool lab --start 'Sat 08:00' --end 12:00\n"
              "  sheaf reserve -J hpc101 --users @students -N 4 --exclusive -t 2h \\\n"
              "      --start 'Tue 10:00' --repeat weekly --until 2027-03-26",
          .options = std::move(options),
          .run = reserve};
}

}  // namespace sheaf::cli
