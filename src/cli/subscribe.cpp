// `sheaf subscribe`.

#include <fmt/core.h>

#include "base/enum.h"
#include "cli/client.h"
#include "cli/output.h"
#include "formats/values.h"
#include "model/monitoring.h"

namespace sheaf::cli {
namespace {

Result<std::vector<Topic>> events_in(const std::vector<std::string>& words) {
  std::vector<Topic> events;
  for (std::string word : comma_list(lower(join(words, ",")))) {
    std::ranges::replace(word, '-', '_');
    const auto event = named<Topic>(word);
    if (!event) return fail(ErrorCode::usage, "there is no event " + in_quotes(word));
    events.push_back(*event);
  }
  return events;
}

void print_all(const std::vector<SubscriptionView>& all) {
  Table table({"ID", "USER", "TO", "EVENTS"});
  for (const SubscriptionView& it : all) {
    std::vector<std::string> events;
    events.reserve(it.events.size());
    for (const Topic event : it.events) events.emplace_back(name_of(event));
    table.add({std::to_string(it.id), it.user, it.mail + it.webhook, join(events, ",")});
  }
  table.print();
  if (all.empty()) chat("There are none. `sheaf subscribe job_failed` makes one.");
}

Result<Exit> subscribe(const ParsedWords& words) {
  Client client;
  const std::vector<std::string>& operands = words.operands;
  const bool removes = !operands.empty() && operands.front() == "remove";
  if ((operands.empty() || removes) && (words.has("mail") || words.has("webhook")))
    return fail(ErrorCode::usage, "name the events that are to go there");
  if (operands.empty()) {
    const auto all = SHEAF_TRY(client.get<std::vector<SubscriptionView>>("/v1/subscriptions"));
    words.has("json") ? print_json(all) : print_all(all);
    return Exit::success;
  }
  if (removes && (operands.size() != 2 || !parse_integer<std::int64_t>(operands[1])))
    return fail(ErrorCode::usage, "give the number of one subscription");
  Subscription asked{.mail = words.last("mail").value_or(""),
                     .webhook = words.last("webhook").value_or("")};
  if (!removes) asked.events = SHEAF_TRY(events_in(operands));
  const auto view = SHEAF_TRY(client.post<SubscriptionView>(
      removes ? "/v1/subscriptions/" + operands[1] + "/remove" : "/v1/subscriptions", asked));
  if (words.has("json")) {
    print_json(view);
  } else if (!removes) {
    fmt::print("{}\n", view.id);
  }
  chat(fmt::format("{} go to {}.", removes ? "They no longer" : "Notices of that",
                   view.mail + view.webhook));
  return Exit::success;
}

}  // namespace

Command subscribe_command() {
  return {.name = "subscribe",
          .summary = "hear of events by mail or at a webhook",
          .forms = {"[OPTIONS] [EVENT...]", "remove ID"},
          .about =
              "With no words, lists your subscriptions. Notices that come close together share a "
              "message.\n\n"
              "  job_began, job_ended, job_failed   your jobs; an array counts as one\n"
              "  node_down, peer_down               also when they are back\n"
              "  disk_filling                       the site's, or one that a node checks\n"
              "  allocation_low                     one of your projects has under a tenth left",
          .options = {{"mail", 0, "ADDRESS", "by default, your account at the site"},
                      {"webhook", 0, "URL", "post JSON there, if the site allows it"}},
          .run = subscribe};
}

}  // namespace sheaf::cli
