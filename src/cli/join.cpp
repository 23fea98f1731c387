// `sheaf join`.

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/accounts.h"
#include "base/enum.h"
#include "base/process.h"
#include "cli/client.h"
#include "cli/daemons.h"
#include "cli/join.h"
#include "cli/output.h"
#include "cli/owner.h"
#include "cli/up_options.h"
#include "formats/token.h"
#include "model/grid_views.h"
#include "net/tunnel.h"

namespace sheaf::cli {
namespace {

constexpr std::int64_t kLongestPaste = 64 * kKiB;
constexpr Seconds kLinkPatience{15};
constexpr Duration kPause{20};
constexpr const char* kUseAnotherHome = "set SHEAF_HOME to another folder; the token is still good";

// A token that was wrapped, and pasted without quotes, comes as several words.
Result<Token> token_in(const ParsedWords& words) {
  if (words.operands.empty()) {
    return fail(ErrorCode::usage, "give the token that `sheaf invite` printed at the site");
  }
  if (words.operands != std::vector<std::string>{"-"})
    return Token::parse(join(words.operands, ""));
  return read_all(STDIN_FILENO, "the token", kLongestPaste).and_then(Token::parse);
}

// Gives the node that this installation already is, unless the site has removed it.
Result<std::optional<net::Membership>> present_node(const Home& home, const net::Endpoint& site) {
  auto node = SHEAF_TRY(net::Membership::recall(home.node()));
  if (!node) return node;
  if (node->site.authority != site.authority) {
    return fail(ErrorCode::conflict,
                fmt::format("{} is already a node of another site, {}", home.root.string(),
                            node->identity.site),
                fmt::format("`sheaf leave` that one, or {}", kUseAnotherHome));
  }
  // The site may have moved since.
  node->site.addresses = site.addresses;
  node->site.ssh = site.ssh;
  const auto renewed = node->renew();
  if (renewed) return node;
  const ErrorCode code = renewed.error().code;
  if (code == ErrorCode::forbidden || code == ErrorCode::invalid || code == ErrorCode::not_found) {
    return std::nullopt;
  }
  return fail(renewed.error());
}

Result<net::Membership> enrol(const std::string& path, const net::Endpoint& site,
                              const Application& application) {
  return net::Membership::join(path, site, application).map_error([](Error error) {
    if (error.code == ErrorCode::unreachable && error.hint.empty())
      error.hint =
          "run this again when the site is up and no firewall is in the way; the token is still "
          "good";
    return error;
  });
}

Result<Identity> join_as_node(const Token& token, const net::Endpoint& site, ParsedWords words) {
  const Home home = Home::own();
  Application application{
      .secret = token.secret, .name = words.last("name").value_or(""), .usual_name = host_name()};
  std::erase_if(words.options, [](const GivenOption& it) { return it.name == "name"; });
  // Whatever can go wrong here does so before the token is used.
  SHEAF_TRY(with_changes({}, words));
  if (access(home.database().c_str(), F_OK) == 0) {
    return fail(ErrorCode::conflict, home.root.string() + " holds a site of its own",
                fmt::format("if you want none of its jobs, `sheaf down --cancel` and remove that "
                            "folder; or {}",
                            kUseAnotherHome));
  }
  Daemons daemons = SHEAF_TRY(Daemons::take_charge(home));
  const UpOptions before = SHEAF_TRY(recall_options(home));
  UpOptions options = SHEAF_TRY(with_changes(before, words));
  options.agent = true;
  options.settings.site = {};
  SHEAF_TRY(try_out(before, options));
  if (application.name.empty()) application.name = options.settings.node.name;
  // One image may give all of a lab's machines the same host name.
  application.machine =
      application.name.empty() ? hardware_address() + " " + host_name() : lower(application.name);

  const auto present = SHEAF_TRY(present_node(home, site));
  if (present)
    warn(fmt::format("this is node {} already, so the token was not used", present->identity.name));
  const net::Membership node =
      present ? *present : SHEAF_TRY(enrol(home.node(), site, application));
  options.settings.node.name = node.identity.name;
  SHEAF_TRY(daemons.stop(Daemon::agent));
  SHEAF_TRY(daemons.apply(before, options));
  chat(fmt::format(
      "This machine is node {} of site {}. `sheaf down` and `sheaf up` stop and start it.",
      node.identity.name, node.identity.site));
  describe_lending(home, before.settings.node.owner);
  Identity identity = node.identity;
  identity.linked = true;
  return identity;
}

Result<PeerView> join_as_peer(const Token& token, const ParsedWords& words) {
  Client client;
  const Peering peering{token.text(), words.last("name").value_or(""),
                        words.last("peer-name").value_or(""), words.last("ssh").value_or("")};
  const auto made = client.post<PeerView>("/v1/sites", peering, {.patience = std::nullopt});
  if (!made && !client.has_connected())
    return fail(located("this token is for a peer, which is a site itself", made.error()));
  PeerView peer = SHEAF_TRY(made);
  const auto is_ready = [&] {
    return peer.state != PeerState::down && peer.link && peer.link->to_bytes_per_s > 0;
  };
  for (const auto deadline = std::chrono::steady_clock::now() + kLinkPatience;
       !is_ready() && std::chrono::steady_clock::now() < deadline;) {
    std::this_thread::sleep_for(kPause);
    peer = SHEAF_TRY(client.get<PeerView>("/v1/sites/" + peer.name));
  }
  if (peer.state == PeerState::down)
    warn("the link is not up yet, and this site keeps dialling: " +
         peer.message.value_or("it has not answered"));
  chat(fmt::format(
      "Site {} is a peer, and each now takes the other's portable jobs. See `sheaf sites`.",
      peer.name));
  return peer;
}

Result<void> check_options(const Token& token, const ParsedWords& words) {
  const auto misplaced = [&](std::string_view option, MemberKind kind) -> Result<void> {
    if (token.kind == kind || !words.has(option)) return {};
    return fail(ErrorCode::usage, fmt::format("--{} is for a {}, and this token is a {}'s", option,
                                              name_of(kind), name_of(token.kind)));
  };
  for (const Option& option : with_node_options({}))
    SHEAF_TRY(misplaced(option.name, MemberKind::node));
  return misplaced("peer-name", MemberKind::peer);
}

Result<net::Endpoint> site_in(const Token& token, const ParsedWords& words) {
  net::Endpoint site{.addresses = token.addresses,
                     .ssh = words.last("ssh").value_or(""),
                     .authority = token.authority};
  if (words.has("ssh")) SHEAF_TRY(net::check_ssh_host(site.ssh));
  return site;
}

Result<Exit> join_site(const ParsedWords& words) {
  const Token token = SHEAF_TRY(token_in(words));
  SHEAF_TRY(check_options(token, words));
  if (token.kind == MemberKind::peer) {
    const PeerView peer = SHEAF_TRY(join_as_peer(token, words));
    if (words.has("json")) print_json(peer);
    return Exit::success;
  }
  const net::Endpoint site = SHEAF_TRY(site_in(token, words));
  const Identity identity = SHEAF_TRY(
      token.kind == MemberKind::node ? join_as_node(token, site, words) : log_in(token, words));
  if (words.has("json")) print_json(identity);
  return Exit::success;
}

}  // namespace

Result<Identity> log_in(const Token& token, const ParsedWords& words) {
  const net::Endpoint site = SHEAF_TRY(site_in(token, words));
  const Home home = Home::own();
  const Daemons daemons = SHEAF_TRY(Daemons::take_charge(home));
  if (daemons.is_running(Daemon::site)) {
    return fail(ErrorCode::conflict,
                fmt::format("a site is running in {}, and commands go to that", home.root.string()),
                fmt::format("stop it with `sheaf down`, or {}", kUseAnotherHome));
  }
  const std::string wanted = words.last("name").value_or("");
  const Application application{
      .secret = token.secret, .name = wanted, .usual_name = login_of(geteuid()).name};
  Identity me = SHEAF_TRY(enrol(home.login(), site, application)).identity;
  // A site that crashed here would hide the login.
  unlink(home.socket().c_str());
  if (!wanted.empty() && wanted != me.name) warn("the token has named you " + me.name);
  chat(fmt::format("You are logged in to site {} as {}{}.", me.site, me.name,
                   me.guest ? ", a guest" : ""));
  return me;
}

Command join_command() {
  return {
      .name = "join",
      .summary = "join a site with a token, as a node, a peer or a user",
      .forms = {"[OPTIONS] TOKEN"},
      .about =
          "With a node's token, starts an agent that offers this machine to the site, and "
          "returns\nwhen it has joined. With a peer's, links the site that is up here to that one, "
          "both ways.\n"
          "With a user's, logs you in, so that commands here go to that site. In every case this\n"
          "machine only dials out, and its key never leaves it. The token '-' is read from "
          "standard\n"
          "input, where `ps` does not show it.",
      .options = with_node_options(
          {{"name", 0, "NAME", "what the site is to call this node, site or guest"},
           {"peer-name", 0, "NAME", "what this site is to call the peer; by default its own name"},
           {"ssh", 0, "[USER@]HOST", "reach the site through ssh to this host, from now on"}}),
      .run = join_site};
}

}  // namespace sheaf::cli
