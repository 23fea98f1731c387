// `sheaf login`. The portal's certificate vouches for the site, so that no password goes to a
// stranger; the token that comes back is then used as `sheaf join` would.

#include <fmt/core.h>
#include <unistd.h>

#include "base/accounts.h"
#include "cli/client.h"
#include "cli/join.h"
#include "cli/output.h"
#include "formats/destinations.h"
#include "formats/values.h"
#include "model/portal.h"
#include "net/http_client.h"
#include "net/tcp.h"
#include "net/tls.h"

namespace sheaf::cli {
namespace {

constexpr Seconds kPatience{30};
constexpr std::int64_t kLongestPassword = 4 * kKiB;

Result<std::string> read_password(const std::string& user) {
  if (isatty(STDIN_FILENO) != 0) {
    const char* const typed = getpass(fmt::format("Password of {}: ", printable(user)).c_str());
    if (typed == nullptr) return os_error("cannot read the password");
    return typed;
  }
  const std::string text = SHEAF_TRY(read_all(STDIN_FILENO, "the password", kLongestPassword));
  return text.substr(0, text.find_first_of("\r\n"));
}

template <class T>
Result<T> ask_portal(std::string_view url, net::Request request) {
  const bool is_plain = lower(url).starts_with("http://");
  if (const std::size_t scheme = url.find("://"); scheme != std::string_view::npos)
    url.remove_prefix(scheme + 3);
  request.host = cut(url, '/').first;
  if (is_plain && !names_loopback(request.host))
    return fail(ErrorCode::usage, "a password is sent to another machine only by https://");
  const auto address = SHEAF_TRY(net::Address::parse_or_host(request.host, is_plain ? 80 : 443));
  net::Channel channel(SHEAF_TRY(net::connect_tcp(address, kPatience)));
  if (!is_plain) {
    const auto context = SHEAF_TRY(net::TlsContext::for_portals_caller(address.host));
    SHEAF_TRY(channel.secure(context)
                  .and_then([&] { return channel.handshake(); })
                  .map_error(std::bind_front(located, address.text())));
  }
  const net::Response response = SHEAF_TRY(net::round_trip(channel, request));
  if (response.status != 200) return fail(net::error_in(response));
  return from_json<T>(response.body);
}

Result<Exit> login(const ParsedWords& words) {
  if (words.operands.size() != 1)
    return fail(ErrorCode::usage, "give the address of the site's portal");
  const std::string& url = words.operands.front();
  const auto ways = SHEAF_TRY(ask_portal<SignInWays>(url, {.path = "/v1/sign-in"}));
  if (!ways.passwords)
    return fail(ErrorCode::forbidden, fmt::format("site {} takes no passwords", ways.site),
                "ask its administrator for a token, and use `sheaf join`");
  SignIn given{.user = words.last("user").value_or(login_of(geteuid()).name)};
  given.password = SHEAF_TRY(read_password(given.user));
  const auto invitation = SHEAF_TRY(ask_portal<InvitationView>(
      url, {.method = "POST", .path = "/v1/login", .body = to_json(given)}));
  const Token token = SHEAF_TRY(Token::parse(invitation.token.value_or("")));
  const Identity me = SHEAF_TRY(log_in(token, words));
  if (words.has("json")) print_json(me);
  return Exit::success;
}

}  // namespace

Command login_command() {
  return {
      .name = "login",
      .summary = "log in to a site with your password there",
      .forms = {"[OPTIONS] https://PORTAL"},
      .about =
          "For a site that has enabled passwords. Commands here then go to that site, as after\n"
          "`sheaf join`. Without a terminal, the password is read from standard input.",
      .options = {{"user", 'u', "NAME", "your account at the site, if it is not your name here"},
                  {"ssh", 0, "[USER@]HOST",
                   "from then on, reach the site through ssh to this host"}},
      .run = login};
}

}  // namespace sheaf::cli
