#include "site/site.h"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include <algorithm>

#include "base/accounts.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "site/commands.h"
#include "site/nodes.h"
#include "site/route.h"
#include "site/waiters.h"

namespace sheaf::site {
namespace {

constexpr NodeId kLocalNode{1};
constexpr std::int64_t kMostConnections = 65536;

// Gives the text in the place of "{id}" or "{name}", or an empty one, if the path fits the pattern.
std::optional<std::string_view> match(std::string_view pattern, std::string_view path) {
  const auto wanted = split(pattern, '/');
  const auto given = split(path, '/');
  if (wanted.size() != given.size()) return std::nullopt;
  std::string_view id;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i].starts_with('{') && !given[i].empty()) {
      id = given[i];
    } else if (wanted[i] != given[i]) {
      return std::nullopt;
    }
  }
  return id;
}

struct Parts {
  store::Store store;
  store::Archive loop_archive;
  store::Archive reader_archive;
  std::string agent_key;
};

// Joins the site's parts together, and decides who is calling and which part answers.
class Site {
 public:
  Site(net::Loop& loop, SiteSettings settings, Parts parts)
      : settings_(std::move(settings)),
        agent_key_(std::move(parts.agent_key)),
        archive_(std::move(parts.loop_archive)),
        driver_(loop, std::move(parts.store), settings_.node_timeout,
                {.prepare = [this](core::Message it) { return agents_.prepare(std::move(it)); },
                 .changed = [this](JobId job) { waiters_.job_changed(job); },
                 .reset = [this] { agents_.drop_all(); }}),
        agents_(loop, driver_, archive_, settings_.name),
        queries_(loop, driver_, agents_, std::move(parts.reader_archive), settings_.name),
        waiters_(loop, driver_, queries_),
        commands_(driver_, archive_, queries_, settings_.name),
        routes_(routes()) {}

  [[nodiscard]] Driver& driver() { return driver_; }

  void serve(std::shared_ptr<net::Exchange> exchange) {
    Call call{.exchange = std::move(exchange)};
    if (const auto taken = dispatch(call); !taken) call.refuse(taken.error());
  }

 private:
  std::vector<Route> routes() {
    std::vector<Route> all{
        {"GET", "/v1/site", {Role::user}, [this](const Call& call) { return describe(call); }},
        {"POST",
         "/v1/site/wind-down",
         {Role::user},
         std::bind_front(&Commands::wind_down, &commands_)},
        {"POST", "/v1/jobs", {Role::user}, std::bind_front(&Commands::submit, &commands_)},
        {"GET", "/v1/jobs", {Role::user}, std::bind_front(&Queries::list, &queries_)},
        {"GET", "/v1/jobs/{id}", {Role::user}, std::bind_front(&Queries::show, &queries_)},
        {"GET", "/v1/jobs/{id}/tasks", {Role::user}, std::bind_front(&Queries::tasks, &queries_)},
        {"GET", "/v1/jobs/{id}/logs", {Role::user}, std::bind_front(&Queries::logs, &queries_)},
        {"GET", "/v1/jobs/{id}/why", {Role::user}, std::bind_front(&Queries::why, &queries_)},
        {"GET", "/v1/jobs/{id}/wait", {Role::user}, std::bind_front(&Waiters::add, &waiters_)},
        {"GET", std::string(link::kPath), {Role::node}, [this](const Call& call) {
           return admit_agent(call);
         }}};
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<Action>>([&](auto action) {
      all.push_back(
          {"POST",
           fmt::format("/v1/jobs/{{id}}/{}", action.name),
           {Role::user},
           [this, action](const Call& call) { return commands_.control(call, action.value); }});
    });
    std::ranges::move(nodes_.routes(), std::back_inserter(all));
    return all;
  }

  Result<void> dispatch(Call& call) {
    const net::Request& request = call.exchange->request;
    call.actor = SHEAF_TRY(identify(*call.exchange));
    for (const Route& route : routes_) {
      if (route.method != request.method) continue;
      const auto id = match(route.path, request.path);
      if (!id) continue;
      call.word = *id;
      if (route.path.find("{id}") != std::string::npos) {
        const TaskRef given = SHEAF_TRY(TaskRef::parse(*id));
        call.ref = SHEAF_TRY(commands_.resolve(given));
      }
      if (std::ranges::count(route.roles, Role::node) > 0 && has_agent_key(request)) {
        call.node = kLocalNode;
      } else if (std::ranges::count(route.roles, Role::user) == 0 &&
                 !(call.actor.admin && std::ranges::count(route.roles, Role::administrator) > 0)) {
        return fail(ErrorCode::forbidden, "you may not use this route");
      }
      return route.handle(call);
    }
    return fail(ErrorCode::not_found,
                fmt::format("there is no route {} {}", request.method, in_quotes(request.path)));
  }

  Result<Actor> identify(const net::Exchange& exchange) {
    if (owner_ != 0 && exchange.uid != owner_) {
      return fail(ErrorCode::forbidden, "this site serves only " + name_of(owner_),
                  "start your own with `sheaf up`, or have root start one for everybody");
    }
    User user{driver_.site_id(), name_of(exchange.uid), exchange.uid, exchange.gid};
    const bool admin = user.uid == owner_ || std::ranges::count(settings_.admins, user.name) > 0;
    return Actor{.user = std::move(user), .admin = admin};
  }

  // A directory service can be slow, so a name is kept for a while.
  std::string name_of(std::uint32_t uid) {
    constexpr std::chrono::minutes kFresh{1};
    const auto now = std::chrono::steady_clock::now();
    auto& [name, asked] = names_[uid];
    if (name.empty() || now - asked > kFresh)
      std::tie(name, asked) = std::pair(login_of(uid).name, now);
    return name;
  }

  Result<void> describe(const Call& call) {
    call.answer<SiteView>(SiteView{.name = settings_.name,
                                   .id = driver_.site_id(),
                                   .version = SHEAF_VERSION,
                                   .owner = name_of(owner_),
                                   .shared = owner_ == 0,
                                   .writable = driver_.writable(),
                                   .lsf_memory_unit_bytes = settings_.lsf_memory_unit_bytes,
                                   .notices = driver_.notices()});
    return {};
  }

  // No uid is enough to be a node, because a node is told every user's environment.
  [[nodiscard]] bool has_agent_key(const net::Request& request) const {
    const std::string& key = request.bearer;
    return !key.empty() && key.size() == agent_key_.size() &&
           CRYPTO_memcmp(key.data(), agent_key_.data(), key.size()) == 0;
  }

  Result<void> admit_agent(const Call& call) {
    if (!call.exchange->request.upgrade)
      return invalid(fmt::format("upgrade to {}", net::kUpgradeProtocol));
    call.exchange->upgrade([this](net::Channel channel) {
      agents_.admit(kLocalNode,
                    {.pool = std::string(kDefaultPool),
                     .domain = std::string(kSiteDomain),
                     .owner = name_of(owner_)},
                    std::move(channel));
    });
    return {};
  }

  const std::uint32_t owner_ = geteuid();
  SiteSettings settings_;
  std::string agent_key_;
  std::map<std::uint32_t, std::pair<std::string, std::chrono::steady_clock::time_point>> names_;
  store::Archive archive_;
  Driver driver_;
  Agents agents_;
  Queries queries_;
  Waiters waiters_;
  Commands commands_;
  Nodes nodes_{driver_, agents_, [](NodeId /*the site's own*/) { return Result<void>(); }};
  std::vector<Route> routes_;
};

Result<Parts> open_parts(const Home& home) {
  SHEAF_TRY(make_folder(home.folder(Daemon::site), 0700));
  store::Store store = SHEAF_TRY(store::Store::open(home.database()));
  store::Archive for_loop = SHEAF_TRY(store::Archive::open(home.database()));
  store::Archive for_reader = SHEAF_TRY(store::Archive::open(home.database()));
  std::string key = SHEAF_TRY(lasting_token(home.agent_key()));
  return Parts{std::move(store), std::move(for_loop), std::move(for_reader), std::move(key)};
}

}  // namespace

Result<void> run(net::Loop& loop, const Home& home, SiteSettings settings, bool stopping,
                 const net::Task& ready) {
  if (settings.name.empty()) settings.name = host_name();
  allow_open_files(kMostConnections);
  Parts parts = SHEAF_TRY(open_parts(home));
  Site site(loop, std::move(settings), std::move(parts));
  SHEAF_TRY(site.driver().load(stopping));

  Fd listener = SHEAF_TRY(listen_unix(home.socket(), geteuid() == 0 ? 0666 : 0600));
  const net::HttpServer server(loop, std::move(listener), std::bind_front(&Site::serve, &site));
  log::info("serving {} jobs that have not ended", site.driver().state().jobs.size());
  ready();
  loop.run();
  unlink(home.socket().c_str());
  if (const auto& fatal = site.driver().fatal()) return fail(*fatal);
  return {};
}

}  // namespace sheaf::site
