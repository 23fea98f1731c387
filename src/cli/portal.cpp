// `sheaf portal`.

#include <fmt/core.h>

#include "cli/client.h"
#include "cli/output.h"
#include "model/portal.h"

namespace sheaf::cli {
namespace {

Result<Exit> portal(const ParsedWords& words) {
  SHEAF_TRY(expect_no_operands(words));
  Client client;
  const auto link = SHEAF_TRY(
      client.call({.method = "POST", .path = "/v1/portal/link"}).and_then(from_json<PortalLink>));
  words.has("json") ? print_json(link) : fmt::print("{}\n", printable(link.url));
  std::ignore = std::fflush(stdout);
  chat(fmt::format("Open it in a browser by {}. It signs you in, once.",
                   local_time(link.expiry_time)));
  if (link.is_loopback) {
    const std::string_view port = split(split(link.url, '/').at(2), ':').back();
    chat(fmt::format(
        "From any machine but the site's own, first run: ssh -L {0}:127.0.0.1:{0} SITE", port));
  }
  return Exit::success;
}

}  // namespace

Command portal_command() {
  return {
      .name = "portal",
      .summary = "print a link that signs you in to the web portal",
      .forms = {"[OPTIONS]"},
      .about =
          "The link is good once, for five minutes, and gives your own rights. Unless the site's\n"
          "configuration says where the portal listens, this opens it on 127.0.0.1.",
      .run = portal};
}

}  // namespace sheaf::cli
